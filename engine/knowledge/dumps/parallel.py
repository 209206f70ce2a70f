"""Parsing a dump file on several cores."""

from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

from engine.errors import InputError
from engine.knowledge.dumps.pages import Rows, parse_chunk
from engine.knowledge.dumps.xml_dump import Site, read_chunks
from engine.processes import ordered_map

PARALLEL_FROM_BYTES = 2_000_000
"""Below this, starting processes costs more than it saves."""


def parsed_chunks(file: Path, site: Site, sample_share: float, processes: int) -> Iterator[tuple[Rows, int]]:
    """In order, each with the number of the file's bytes that it took up."""
    try:
        processes = 1 if file.stat().st_size < PARALLEL_FROM_BYTES else processes
        yield from ordered_map(partial(_parser, site, sample_share), read_chunks(file), processes)
    except ValueError as error:
        raise InputError(f"{file} is not a valid dump: {error}.") from error
    except BrokenProcessPool as error:
        raise InputError(f"A process that was reading {file} was killed, perhaps for want of memory.") from error


def _parser(site: Site, sample_share: float) -> Callable[[tuple[bytes, int]], tuple[Rows, int]]:
    return lambda sized: (parse_chunk(sized[0], site, sample_share), sized[1])
