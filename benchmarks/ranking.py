"""The quality and running time of `quartile rank` on the replay sets, as the shared judge scores it.

`--peer svm` also runs that peer, which takes minutes and needs scikit-learn in `--peer-python`.
"""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.entity_sets import KNOWLEDGE, QUARTILE, SHARED, print_table

REPLAY = SHARED / "data/replay"
MEASURES = {"ndcg@10": "nDCG@10", "recall@10": "Recall@10", "discovery_ndcg@10": "Discovery"}


def rank_command(folder: Path, method: str, knowledge: Path) -> list[str | Path]:
    files = {name: folder / f"{name}.jsonl.gz" for name in ("history", "candidates", "ratings")}
    files["readers"] = folder / "readers.txt"
    options = [f"--{name}={file}" for name, file in files.items() if file.exists()]
    return [QUARTILE, "rank", *options, f"--method={method}", f"--knowledge={knowledge}"]


def run(folder: Path, name: str, command: Sequence[str | Path]) -> list[str | float]:
    with TemporaryDirectory() as scratch, (Path(scratch) / "ranked.jsonl").open("wb") as ranked:
        began = time.perf_counter()
        subprocess.run(command, stdout=ranked, check=True)
        seconds = time.perf_counter() - began
        judged = subprocess.check_output([sys.executable, SHARED / "tools/score.py", "ranking", folder, ranked.name])
    return [folder.name, name, *(json.loads(judged)[measure] for measure in MEASURES), f"{seconds:.1f}"]


def main(
    replay: Annotated[list[str], typer.Option()] = ["congress", "conferences", "hackernews", "topics"],  # noqa: B006
    method: Annotated[list[str], typer.Option()] = ["learned"],  # noqa: B006
    peer: Annotated[list[str], typer.Option()] = [],  # noqa: B006
    peer_python: Path = Path(sys.executable),
    knowledge: Path = KNOWLEDGE,
) -> None:
    runs = []
    for folder in (REPLAY / name for name in replay):
        runs += [(folder, name, rank_command(folder, name, knowledge)) for name in method]
        runs += [(folder, f"peer {name}", [peer_python, SHARED / "tools/peers.py", name, folder]) for name in peer]
    print_table(["Set", "Method", *MEASURES.values(), "Seconds"], (run(*one) for one in runs))


if __name__ == "__main__":
    typer.run(main)
