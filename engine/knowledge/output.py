"""Writing staged tables as the files that `engine.knowledge.files` maps."""

from pathlib import Path

import marisa_trie
import msgspec
import numpy as np

from engine.knowledge.files import Code
from engine.knowledge.staging import Staging

SHARD_KEYS = 1_000_000
NUMBER_ROWS = 4_000_000


class Output:
    def __init__(self, staging: Staging, folder: Path) -> None:
        self._staging, self._folder = staging, folder

    def array(self, name: str, code: Code, table: str, *columns: str) -> None:
        """The columns, interleaved, in the table's order."""
        with (self._folder / name).open("wb") as file:
            for batch in self._staging.batches(table, *columns, rows=NUMBER_ROWS // len(columns)):
                file.write(np.column_stack(batch).astype(code).data)

    def lists(self, name: str, table: str, row: str, *columns: str) -> None:
        """For each value of `row`, by which the table is sorted, the interleaved columns."""
        self.array(f"{name}.values", "I", table, *columns)
        with (self._folder / f"{name}.starts").open("wb") as file:
            next_row = done = 0
            for (rows,) in self._staging.batches(table, row, rows=NUMBER_ROWS):
                starts = done + rows.searchsorted(np.arange(next_row, rows[-1] + 1, dtype=rows.dtype))
                file.write((starts * len(columns)).astype("I").data)
                next_row, done = int(rows[-1]) + 1, done + len(rows)
            file.write(np.uint32(done * len(columns)).tobytes())

    def texts(self, name: str, table: str, column: str) -> None:
        """One text for each row of the table, as lists of bytes."""
        with (
            (self._folder / f"{name}.starts").open("wb") as starts,
            (self._folder / f"{name}.values").open("wb") as out,
        ):
            starts.write(bytes(4))
            for texts, sizes in self._staging.batches(table, column, f"strlen({column})"):
                starts.write((out.tell() + sizes.cumsum()).astype("I").data)
                out.write("".join(texts).encode())

    def lexicon(self, name: str, table: str, column: str) -> None:
        """The column's strings, which are distinct and sorted, numbered by their rows."""
        batches = self._staging.batches(table, column, rows=SHARD_KEYS)
        firsts = [self._shard(name, shard, texts.tolist()) for shard, (texts,) in enumerate(batches)]
        (self._folder / f"{name}.shards").write_bytes(msgspec.json.encode(firsts))

    def _shard(self, name: str, shard: int, texts: list[str]) -> str:
        trie = marisa_trie.Trie(texts, num_tries=2)
        (self._folder / f"{name}.{shard}.trie").write_bytes(trie.tobytes())
        slots = np.fromiter(map(trie.key_id, texts), "I", len(texts))
        with (self._folder / f"{name}.slots").open("ab") as file:
            offset = file.tell() // 4
            file.write(slots.data)
        numbers = np.empty_like(slots)
        numbers[slots] = np.arange(offset, offset + len(slots))
        with (self._folder / f"{name}.numbers").open("ab") as file:
            file.write(numbers.data)
        return texts[0]
