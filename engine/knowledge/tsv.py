"""Reading the documented tab-separated tables, with errors that name the line."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from io import TextIOWrapper
from operator import itemgetter
from pathlib import Path

from engine.errors import InputError
from engine.knowledge.compression import READ_ERRORS, decompressing
from engine.knowledge.keys import ENGLISH, LANGUAGE_CODE
from engine.knowledge.values import TYPES

LONGEST_LINE = 65_536
LARGEST_COUNT = 10**15
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_UNDECODED = re.compile("[\udc80-\udcff]")


def _key(cell: str) -> str:
    if cell.startswith("#"):
        raise ValueError("a title, which cannot start with #")
    return " ".join(cell.replace("_", " ").split())


def _count(cell: str) -> str:
    if cell and not (cell.isascii() and cell.isdigit() and int(cell[:20]) <= LARGEST_COUNT):
        raise ValueError("a whole number, 0 or more")
    return cell


def _amount(cell: str) -> str:
    try:
        amount = float(cell or 0)
    except ValueError:
        amount = math.nan
    if not 0 <= amount <= LARGEST_COUNT:
        raise ValueError("a number, 0 or more")
    return str(amount)


@cache
def _type(cell: str) -> str:
    name = cell.capitalize().replace("Organisation", "Organization")
    if name and name not in TYPES:
        raise ValueError(f"one of {', '.join(TYPES)}")
    return name


@cache
def _language(cell: str) -> str:
    if cell and not re.fullmatch(LANGUAGE_CODE, cell.lower()):
        raise ValueError("a language code such as en or tr")
    return cell.lower() or ENGLISH


_CHECKS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("key", "target", "title"), _key),
    **dict.fromkeys(("count", "links", "occurrences", "inner", "capitalised", "upper"), _count),
    "popularity": _amount,
    "type": _type,
    "lang": _language,
}


def check_row(names: Sequence[str], cells: Iterable[str], required: int) -> list[str]:
    """The cells in their standard spelling. The first `required` of them may not be empty."""
    row: list[str] = []
    try:
        for name, cell in zip(names, cells, strict=True):
            cell = cell.strip()
            row.append(_CHECKS[name](cell) if name in _CHECKS else cell)
    except ValueError as error:
        raise InputError(f"The {name} {cell[:40]!r} must be {error}.") from None
    if "" in row[:required]:
        raise InputError(f"The {names[row.index('')]} is empty.")
    return row


def read_rows(file: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> Iterator[list[str]]:
    """Each row's checked cells: the required ones, then the optional ones."""
    names, lines = required + optional, _lines(file)
    number, line = next(lines, (0, "\t".join(names)))
    quotes_all = line.startswith('"')
    header = [_unquoted(cell, quotes_all).strip().lower() for cell in line.rstrip().split("\t")]
    _check_header(f"{file}, line {number}", header, required, names)
    width = len(header)
    # A column that the file lacks reads the padding.
    pick, padding = itemgetter(*(header.index(name) if name in header else -1 for name in names)), [""] * width
    for number, line in lines:
        cells = line.split("\t")
        if '"' in line:
            cells = [_unquoted(cell, quotes_all) for cell in cells]
        if len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(f"{file}, line {number}: There are {len(cells)} cells, but the header has {width}.")
        try:
            yield check_row(names, pick(cells + padding), len(required))
        except InputError as error:
            raise InputError(f"{file}, line {number}: {error}") from None


def _unquoted(cell: str, quotes_all: bool) -> str:
    """Spreadsheets quote cells that have a comma or a quote. Other quotes belong to the text, as in "Heroes"."""
    quoted = _QUOTED.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted and (quotes_all or '"' in quoted[1] or "," in cell) else cell


def _check_header(where: str, header: list[str], required: tuple[str, ...], names: tuple[str, ...]) -> None:
    for name in required:
        if name not in header:
            raise InputError(f"{where}: The header has no column {name!r} (columns are separated by tabs).")
    for name in header:
        # Other columns are ignored, but a misspelt one would be lost unnoticed.
        if header.count(name) > 1 if name in names else get_close_matches(name, set(names) - set(header), cutoff=0.75):
            raise InputError(f"{where}: The column {name[:40]!r} is repeated or misspelt.")


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open("rb") as raw, TextIOWrapper(decompressing(raw, file), "utf-8-sig", "surrogateescape") as text:
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise InputError(f"{file}, line {number}: It is longer than {LONGEST_LINE:,} characters.")
                if "\0" in line or (not line.isascii() and _UNDECODED.search(line)):
                    raise InputError(f"{file}, line {number}: It is not UTF-8 text.")
                if not line.isspace():
                    yield number, line
    except READ_ERRORS as error:
        raise InputError(f"{file} cannot be read ({error}).") from error
