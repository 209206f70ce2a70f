"""The tables that a knowledge base is written from, held in DuckDB so that they spill to disk."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from numpy.typing import NDArray

from engine.knowledge.keys import ENGLISH, LANGUAGE_CODE, alias_keys
from engine.knowledge.takeovers import Takeovers
from engine.knowledge.values import TYPES

MEMORY_LIMIT_MB = 900
"""DuckDB's share. Parsing, tries and Python need the rest of 2 GB."""
MOST_THREADS = 4
"""Each needs a few hundred megabytes to sort and join in."""
BATCH_ROWS = 250_000

Report = Callable[[str, float], None]
"""Told the name of the current step and the part of it that is done, 0 to 1."""


class Table(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


TABLES = {
    "entities": Table(("key",), ("type", "popularity", "description")),
    "titles": Table(("key", "lang", "title")),
    "redirects": Table(("title", "target")),
    "disambiguations": Table(("title",), ("target",)),
    "aliases": Table(("alias", "key"), ("count", "lang")),
    "names": Table(("name",), ("lang", "type", "links", "occurrences")),
    "categories": Table(("key", "category")),
    "links": Table(("key", "target")),
    "ngrams": Table(("ngram", "count"), ("lang", "inner", "capitalised", "upper")),
}
_COLUMN_TYPES = {
    **dict.fromkeys(("count", "links", "occurrences", "inner", "capitalised", "upper", "id", "kinds"), "BIGINT"),
    **dict.fromkeys(("ambiguous", "former", "latest"), "BOOLEAN"),
    "popularity": "DOUBLE",
}
_MACROS = f"""
CREATE MACRO unscoped(key) AS if(contains(key, '#'), regexp_replace(key, '^[a-z]+#', ''), key);
CREATE MACRO prefix_of(key) AS if(contains(key, ':'), regexp_extract(key, '^({LANGUAGE_CODE}):.', 1), '');
CREATE MACRO lang_of(key) AS coalesce(nullif(prefix_of(key), ''), '{ENGLISH}');
CREATE MACRO title_of(key) AS if(prefix_of(key) = '', key, key[length(prefix_of(key)) + 2:]);
CREATE MACRO key_of(title, lang) AS if(lang = '{ENGLISH}', title, lang || ':' || title);
CREATE MACRO bare(title) AS if(suffix(title, ')'), regexp_replace(title, ' \\([^()]*\\)$', ''), title);
CREATE MACRO type_code(type) AS list_position({list(TYPES)}, type);
CREATE MACRO capped(count) AS least(coalesce(count, 0), 4294967295)::UINTEGER;
"""


class Staging:
    def __init__(self, scratch: Path, threads: int = 1) -> None:
        self.scratch = scratch
        self.sample_shares: dict[str, float] = {}
        """For a language whose `ngrams` and `aliases` come from the same articles, the part that the n-grams cover."""
        self.db = duckdb.connect(
            config={
                "memory_limit": f"{MEMORY_LIMIT_MB}MB",
                "temp_directory": str(scratch / "spill"),
                "threads": min(threads, MOST_THREADS),
                "autoinstall_known_extensions": False,
            }
        )
        self.run("SET enable_progress_bar = false")
        self.run(_MACROS)
        for name, table in TABLES.items():
            self.create(name, *table.required, *table.optional)
        # The keys that each wiki's page ids have and had. `latest` marks those of the version being replaced.
        self.create("history", "wiki", "id", "key", "former", "latest")
        self.replaced_version = ""
        self.takeovers: list[Takeovers] = []

    def close(self) -> None:
        self.db.close()

    def run(self, sql: str, *parameters: object) -> None:
        try:
            self.db.execute(sql, parameters)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            # It reports a full disk as either.
            raise OSError(str(error).partition("\n")[0]) from error

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.db.execute(sql, parameters).fetchall()

    def size(self, table: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM {table}")[0][0])

    def create(self, table: str, *columns: str) -> None:
        definitions = ", ".join(f'"{column}" {_COLUMN_TYPES.get(column, "VARCHAR")}' for column in columns)
        self.run(f"CREATE OR REPLACE TABLE {table} ({definitions})")

    def drop(self, *tables: str) -> None:
        self.run(";".join(f"DROP TABLE {table}" for table in tables))

    def add(self, table: str, lines: Iterable[str]) -> None:
        """Append tab-separated rows. An empty cell is NULL."""
        file, lines = self.scratch / "batch.tsv", iter(lines)
        while batch := list(islice(lines, BATCH_ROWS)):
            file.write_bytes("\n".join(batch).encode())
            self.load(table, file)

    def load(self, table: str, file: Path) -> None:
        """Append the rows of a tab-separated file without a header, and delete it."""
        self.run(
            f"COPY {table} FROM ? (FORMAT csv, DELIMITER '\t', QUOTE '', ESCAPE '', NEW_LINE '\\n', HEADER false,"
            " AUTO_DETECT false, BUFFER_SIZE 4000000)",
            str(file),
        )
        file.unlink()

    def batches(self, table: str, *columns: str, rows: int = BATCH_ROWS) -> Iterator[list[NDArray[Any]]]:
        """Columns, which may be expressions, in the table's order. None may be NULL."""
        selection = ", ".join(f"{column} AS c{place}" for place, column in enumerate(columns))
        for start in range(0, self.size(table), rows):
            query = f"SELECT {selection} FROM {table} WHERE rowid >= {start} AND rowid < {start + rows}"
            yield list(self.db.execute(query).fetchnumpy().values())

    def keyed(self, table: str, column: str) -> str:
        """A FROM clause, good until the next call, for the table with the alias key of a column as `phrase`."""
        self.create("phrases", "phrase")
        for (texts,) in self.batches(table, column):
            self.run("INSERT INTO phrases SELECT unnest(string_split(?, chr(10)))", "\n".join(alias_keys(list(texts))))
        return f"(FROM {table} POSITIONAL JOIN phrases WHERE phrase <> '')"
