"""Reads the line-by-line files that commands take: plain or gzipped, or `-` for standard input."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from bot.json_repair import mended
from engine.errors import InputError

T = TypeVar("T")
LONGEST_LINE = 4_000_000
_GZIP_MAGIC = b"\x1f\x8b"


def name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, trimmed, with their numbers."""
    name = name_of(path)
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            binary = stack.enter_context(gzip.open(raw)) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
            text = io.TextIOWrapper(binary, "utf-8-sig")
            stack.callback(text.detach)
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise InputError(f"{name}, line {number}: longer than {LONGEST_LINE:,} characters.")
                if line := line.strip():
                    yield number, line
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text; save it as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{name} is a damaged or cut-off gzip file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None


def read_records(path: Path, parse: Callable[[dict[str, Any]], T]) -> Iterator[T]:
    """Each JSON Lines object through `parse`, whose ValueError is reported with the line number."""
    name = name_of(path)
    for number, line in read_lines(path):
        try:
            if line.startswith("[") and number == 1:
                raise ValueError("expected one JSON object a line, not an array; `jq -c '.[]'` converts one")
            record = json.loads(mended(line.encode()).decode())
            if not isinstance(record, dict):
                raise ValueError("expected one JSON object a line")
            parsed = parse(record)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise InputError(f"{name}, line {number}: not one JSON object ({cause}).") from None
        except RecursionError:
            raise InputError(f"{name}, line {number}: the JSON is nested too deeply.") from None
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {str(error).rstrip('.')}.") from None
        yield parsed
