"""Reading the documented tab-separated tables, with errors that name the line."""

import math
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from io import TextIOWrapper
from itertools import compress, count, islice
from operator import itemgetter
from pathlib import Path

from engine.errors import InputError
from engine.knowledge.compression import READ_ERRORS, decompressing
from engine.knowledge.keys import ENGLISH, LANGUAGE_CODE
from engine.knowledge.values import TYPES

LONGEST_LINE = 65_536
LARGEST_COUNT = 10**15
MOST_LINES_IN_A_CELL = 50
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_OPEN_QUOTE = re.compile(r'(?:^|\t)"(?:[^"\t]++|"")*+$')
_CLOSING_QUOTE = re.compile(r'(?:[^"\t]++|"")*+"(?:\t|$)')
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_WHOLE_AS_FLOAT = re.compile(r"\d+(?:\.00?|\.0{4,}|(?:\.\d+)?[eE]\+?\d+)")
_TOTALS = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|(?:genel )?toplam):?(?: [\d.,]+)+")
_TOTALS_ROW = "It looks like a row of totals: delete it, or move it up if it is not one."
_UNDECODED = re.compile("[\udc80-\udcff]")


def _key(cell: str) -> str:
    if cell.startswith("#"):
        raise ValueError("a title, which cannot start with #")
    return " ".join(cell.replace("_", " ").split())


def _count(cell: str) -> str:
    # Data frames write 100 as 100.0, and spreadsheets as 1.00E+02.
    if _WHOLE_AS_FLOAT.fullmatch(cell) and float(cell).is_integer():
        cell = str(int(float(cell)))
    if cell and not (cell.isascii() and cell.isdigit() and int(cell[:20]) <= LARGEST_COUNT):
        raise ValueError("a whole number, 0 or more, with no separator between thousands")
    return cell


def _amount(cell: str) -> str:
    try:
        amount = float(cell or 0)
    except ValueError:
        amount = math.nan
    if not 0 <= amount <= LARGEST_COUNT:
        raise ValueError("a number, 0 or more, with no separator between thousands")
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
            # Wikipedia's titles are composed, and macOS often writes İ as two characters.
            cell = " ".join(unicodedata.normalize("NFC", cell).split())
            row.append(_CHECKS[name](cell) if name in _CHECKS else cell)
    except ValueError as error:
        raise InputError(f"The {name} {cell[:40]!r} must be {error}.") from None
    if "" in row[:required]:
        raise InputError(f"The {names[row.index('')]} is empty.")
    return row


def read_rows(file: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> Iterator[list[str]]:
    """Each row's checked cells: the required ones, then the optional ones."""
    names, lines = required + optional, _whole_rows(_lines(file))
    number, line = next(lines, (0, "\t".join(names)))
    quotes_all = line.startswith('"')
    header = [_unquoted(cell, quotes_all).strip().lower() for cell in line.rstrip().split("\t")]
    _check_header(f"{file}, line {number}", header, required, names)
    width = len(header)
    # A column that the file lacks reads the padding.
    pick, padding = itemgetter(*(header.index(name) if name in header else -1 for name in names)), [""] * width
    points = _Points(header.index("popularity")) if "popularity" in header and "popularity" in names else None
    for number, line in lines:
        cells = line.split("\t")
        if '"' in line:
            cells = [_unquoted(cell, quotes_all) for cell in cells]
        if len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(f"{file}, line {number}: There are {len(cells)} cells, but the header has {width}.")
        try:
            yield check_row(names, pick(cells + padding), len(required))
        except InputError as error:
            cause = _TOTALS_ROW if _is_totals(line) else error
            raise InputError(f"{file}, line {number}: {cause}") from None
        if points:
            points.see(number, cells)
    if _is_totals(line):
        raise InputError(f"{file}, line {number}: {_TOTALS_ROW}")
    if points and points.in_doubt:
        raise InputError(f"{file}, {points.in_doubt}")


def _is_totals(line: str) -> bool:
    return _TOTALS.fullmatch(" ".join(line.replace('"', "").split())) is not None


class _Points:
    """Whether a column's 3.000 is three or three thousand. Only a number such as 0.5 or 1234.567 in it settles that."""

    def __init__(self, column: int) -> None:
        self._column, self._are_decimal, self.in_doubt = column, False, ""

    def see(self, number: int, cells: list[str]) -> None:
        if self._are_decimal or self._column >= len(cells) or "." not in (cell := cells[self._column].strip()):
            return
        if not _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            self._are_decimal, self.in_doubt = True, ""
        elif not self.in_doubt:
            readings = f"write {cell.replace('.', '')} or {cell}0"
            self.in_doubt = f"line {number}: The point in {cell} may mark thousands or decimals: {readings}."


def _whole_rows(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Joins the lines of a quoted cell. A quote that no later line closes belongs to the text."""
    ahead: deque[tuple[int, str]] = deque()
    while first := ahead.popleft() if ahead else next(lines, None):
        number, line = first
        while '"' in line and len(line) < LONGEST_LINE and _OPEN_QUOTE.search(line):
            ahead.extend(islice(lines, MOST_LINES_IN_A_CELL - len(ahead)))
            ends = ("\t" in later or '"' in later.replace('""', "") for _, later in ahead)
            last = next(compress(count(), ends), -1)
            if last < 0 or not _CLOSING_QUOTE.match(ahead[last][1]):
                break
            line += "".join(ahead.popleft()[1] for _ in range(last + 1))
        yield number, line


def _unquoted(cell: str, quotes_all: bool) -> str:
    """Spreadsheets quote cells that have a comma, a quote or a line break. Other quotes are text, as in "Heroes"."""
    quoted = _QUOTED.fullmatch(cell.strip())
    if not quoted or not (quotes_all or any(mark in quoted[1] for mark in '",\n')):
        return cell
    return quoted[1].replace('""', '"')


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
