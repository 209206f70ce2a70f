"""Parsing a dump file on several cores."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from engine.errors import InputError
from engine.knowledge.dumps.pages import Rows, parse_chunk
from engine.knowledge.dumps.xml_dump import Site, read_chunks

PARALLEL_FROM_BYTES = 2_000_000
"""Below this, starting processes costs more than it saves."""


def parsed_chunks(file: Path, site: Site, sample_share: float, processes: int) -> Iterator[tuple[Rows, int]]:
    """In order, each with the number of the file's bytes that it took up."""
    try:
        if processes == 1 or file.stat().st_size < PARALLEL_FROM_BYTES:
            for chunk, size in read_chunks(file):
                yield parse_chunk(chunk, site, sample_share), size
            return
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
            running: deque[tuple[Future[Rows], int]] = deque()
            for chunk, size in read_chunks(file):
                running.append((pool.submit(parse_chunk, chunk, site, sample_share), size))
                if len(running) > 2 * processes:
                    oldest, size = running.popleft()
                    yield oldest.result(), size
            for future, size in running:
                yield future.result(), size
    except ValueError as error:
        raise InputError(f"{file} is not a valid dump: {error}.") from error
    except BrokenProcessPool as error:
        raise InputError(f"A process that was reading {file} was killed, perhaps for want of memory.") from error


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
