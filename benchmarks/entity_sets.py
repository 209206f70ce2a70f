"""The labelled entity sets, and the judge that scores predictions against them."""

import gzip
import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

SHARED = Path(__file__).parents[2] / "shared"
KNOWLEDGE = Path("build/knowledge")
QUARTILE = Path(sys.executable).with_name("quartile")
CONGRESS = SHARED / "data/replay/congress/history.jsonl.gz"

Row = dict[str, Any]


def labelled(name: str) -> Path:
    return SHARED / f"data/entities/{name}.jsonl.gz"


def read(file: Path) -> list[Row]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write(file: Path, rows: Iterable[Row]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return file


def score(gold: Path, predicted: Path) -> dict[str, float]:
    judged = subprocess.check_output([sys.executable, SHARED / "tools/score.py", "entities", gold, predicted])
    return dict(json.loads(judged))


def print_table(header: Iterable[str], rows: Iterable[Iterable[str | float]]) -> None:
    columns = list(header)
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:.3f}' for cell in row)} |", flush=True)
