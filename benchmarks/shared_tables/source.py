"""Reading the development tables and writing the importable ones."""

import lzma
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from engine.knowledge.keys import alias_keys


class Source:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.tsv.xz"

    def rows(self, table: str) -> Iterator[list[str]]:
        with lzma.open(self.path(table), "rt", encoding="utf-8", newline="\n") as lines:
            next(lines)
            for line in lines:
                yield line[:-1].split("\t")

    def keyed(self, table: str) -> Iterator[tuple[str, list[str]]]:
        """Rows, each with the alias key of its first cell."""
        rows = list(self.rows(table))
        return zip(alias_keys([row[0] for row in rows]), rows, strict=True)


def write(file: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    with file.open("w", encoding="utf-8", newline="\n") as out:
        out.write(header.replace(" ", "\t") + "\n")
        out.writelines("\t".join(map(str, row)) + "\n" for row in rows)
