"""The rules of docs/architecture.md that import-linter cannot check."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def modules(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.py") if path.name != "__init__.py"]


def test_no_folder_has_more_than_twenty_modules():
    sizes = Counter(path.parent for path in modules("bot", "engine", "storage", "benchmarks", "training", "tests"))
    assert sizes
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}


def test_the_bot_builds_no_sql():
    sources = "".join(path.read_text(encoding="utf-8") for path in modules("bot"))
    assert "from sqlalchemy" not in sources
    # It may name the types that it hands to storage, and catch the database's errors.
    assert set(re.findall(r"\bsa\.(\w+)", sources)) <= {"ColumnElement", "Connection", "Engine", "exc"}
    assert not re.findall(r"\.(?:execute|exec_driver_sql|scalars?)\(|\w\.c\.\w+", sources)
