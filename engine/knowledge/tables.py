"""Importing a folder of the documented tables."""

import re
from contextlib import closing
from pathlib import Path

from engine.errors import InputError
from engine.knowledge.staging import TABLES, Report, Staging
from engine.knowledge.tsv import read_rows
from engine.knowledge.versions import scratch_space
from engine.knowledge.writer import Summary, write

_TABLE_FILE = re.compile(r"([^.]+)(?:\..+)?\.tsv(?:\.(?:gz|xz|bz2))?")


def import_tables(tables: Path, out: Path, report: Report = lambda step, done: None, threads: int = 1) -> Summary:
    """Make the tables in one folder the next version of the knowledge base in another."""
    files = _table_files(tables)
    with scratch_space(out) as scratch, closing(Staging(scratch, threads)) as staging:
        total, done = sum(file.stat().st_size for file in files) or 1, 0
        for file, name in files.items():
            report("Reading tables", done / total)
            staging.add(name, map("\t".join, read_rows(file, *TABLES[name])))
            done += file.stat().st_size
        report("Reading tables", 1.0)
        if not any(staging.size(name) for name in ("entities", "names", "ngrams")):
            raise InputError(f"The tables in {tables} have no entities, names or n-grams.")
        return write(staging, out, report)


def _table_files(folder: Path) -> dict[Path, str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of tables.")
    files = {file: found[1] for file in sorted(folder.iterdir()) if (found := _TABLE_FILE.fullmatch(file.name.lower()))}
    for file, name in files.items():
        if name not in TABLES and name != "own":
            raise InputError(f"{file} is not one of the tables {', '.join(TABLES)}.")
        if name in TABLES and not file.stat().st_size:
            raise InputError(f"{file} is empty: a table starts with a header.")
    if not files:
        raise InputError(f"{folder} has no tables, such as entities.tsv.")
    return {file: name for file, name in files.items() if name in TABLES}
