"""The speed of `quartile annotate` on distinct congress posts, beside spaCy's entity recogniser."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from benchmarks.entity_sets import CONGRESS, KNOWLEDGE, QUARTILE, SHARED, print_table, read, write


class Run(NamedTuple):
    seconds: float
    first_result: float
    megabytes: float


def main(
    spacy_python: Annotated[Path | None, typer.Option(help="A Python with spaCy and en_core_web_sm.")] = None,
    knowledge: Path = KNOWLEDGE,
    posts: int = 20_000,
) -> None:
    """Our times include start-up, reading and writing; spaCy's is its tagging alone."""
    texts = list(dict.fromkeys(row["text"] for row in read(CONGRESS)))[:posts]
    with tempfile.TemporaryDirectory() as folder:
        file = write(Path(folder, "posts.jsonl"), ({"id": str(n), "text": text} for n, text in enumerate(texts)))
        peer = _spacy_rate(spacy_python, file) if spacy_python else None
        rows = [["spaCy `en_core_web_sm`", f"{peer:,.0f}", "1.00", "", ""]] if peer else []
        for options in ("--threads 1", "--threads 2", "--method segment"):
            run = _run([QUARTILE, "annotate", file, "--knowledge", knowledge, *options.split()])
            rate = len(texts) / run.seconds
            ratio = f"{rate / peer:.2f}" if peer else ""
            rows.append([f"`{options}`", f"{rate:,.0f}", ratio, f"{run.first_result:.2f}", f"{run.megabytes:.0f}"])
    print_table(["Run", "Posts a second", "Times spaCy", "First result, s", "Largest process, MB"], rows)


def _run(command: list[str | Path]) -> Run:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        first_result = time.perf_counter() - started
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Run(time.perf_counter() - started, first_result, usage.ru_maxrss / 1024)


def _spacy_rate(python: Path, file: Path) -> float:
    command: list[str | Path] = [python, SHARED / "tools/entity_peers.py", "spacy", file]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return float(re.findall(r"(\d+) posts/s", report)[-1])


if __name__ == "__main__":
    typer.run(main)
