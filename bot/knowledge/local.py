"""Building a knowledge base from dump files that the operator has."""

import re
from collections.abc import Sequence
from pathlib import Path

from bot.knowledge.resources import check_room
from engine.errors import InputError
from engine.knowledge.dumps.builder import build
from engine.knowledge.staging import Report
from engine.knowledge.writer import Summary

_DATED_NAME = re.compile(r"[a-z_]+-(?:\d{8}|latest)-")


def build_files(files: Sequence[Path], out: Path, report: Report, threads: int) -> Summary:
    files = with_tables(files)
    check_room(out, {str(file): file.stat().st_size for file in files})
    return build(files, out, report, threads)


def with_tables(files: Sequence[Path]) -> list[Path]:
    """The files, and the `langlinks` and `page_props` dumps of the same wiki and date that lie beside them."""
    found = {}
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} is neither a file nor the name of a Wikipedia, such as simplewiki or trwiki.")
        found[file.resolve()] = file
        if dated := _DATED_NAME.match(file.name):
            for table in ("langlinks", "page_props"):
                for beside in file.parent.glob(f"{dated[0]}{table}.sql*"):
                    if beside.suffix in (".sql", ".gz"):
                        found.setdefault(beside.resolve(), beside)
    return list(found.values())
