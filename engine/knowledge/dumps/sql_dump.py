"""Chosen rows of a MediaWiki table's SQL dump."""

import re
from collections.abc import Iterator
from pathlib import Path

from engine.errors import InputError
from engine.knowledge.compression import READ_ERRORS, decompressing

LONGEST_STATEMENT = 50_000_000
_COLUMN = re.compile(rb"\s*`(\w+)` ")
_FIELD = rb"'(?:[^'\\]++|\\.)*+'|[^,()']++"
_ESCAPE = re.compile(r"\\(.)")


def read_table(file: Path, columns: tuple[str, ...], where: str, values: tuple[str, ...]) -> Iterator[list[str]]:
    """The columns of the rows in which column `where` has one of the values. Column order varies between years."""
    names: list[str] = []
    row = None
    try:
        with file.open("rb") as raw, decompressing(raw, file) as stream:
            for line in iter(lambda: stream.readline(LONGEST_STATEMENT), b""):
                if row is None:
                    if column := _COLUMN.match(line):
                        names.append(column[1].decode())
                    elif line.startswith(b")") and {*columns, where} <= set(names):
                        row = _row_pattern(names, where, values)
                        groups = [names.index(name) for name in columns]
                else:
                    for fields in row.findall(line):
                        yield [_text(fields[group]) for group in groups]
    except READ_ERRORS as error:
        raise InputError(f"{file} is damaged or cut off ({error}).") from error
    if row is None:
        raise InputError(f"{file} is not an SQL dump of a table with the columns {', '.join(columns)}.")


def _row_pattern(names: list[str], where: str, values: tuple[str, ...]) -> re.Pattern[bytes]:
    # Quotes inside strings are escaped, so the chosen value can only match as a whole field.
    chosen = "|".join(f"'{value}'" for value in values).encode()
    return re.compile(rb"\(%b\)" % b",".join(b"(%b)" % (chosen if name == where else _FIELD) for name in names))


def _text(field: bytes) -> str:
    text = field.decode(errors="replace")
    return " ".join(_ESCAPE.sub(lambda escape: escape[1], text[1:-1]).split()) if text[0] == "'" else text
