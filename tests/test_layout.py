"""The rules of docs/architecture.md that import-linter cannot check."""

from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def modules(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.py") if path.name != "__init__.py"]


def test_no_folder_has_more_than_twenty_modules():
    sizes = Counter(path.parent for path in modules("bot", "engine", "storage", "benchmarks", "training", "tests"))
    assert sizes
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}
