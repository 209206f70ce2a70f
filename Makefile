PYTHON ?= python3
BIN := .venv/bin
SHARED ?= ../shared

.PHONY: demo test install knowledge bench

demo: install
	@$(BIN)/quartile demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Quartile needs Python 3.11 or later; name one with make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

knowledge: install
	$(BIN)/python -m benchmarks.shared_tables $(SHARED)/data/knowledge build/tables
	$(BIN)/quartile knowledge import build/tables --out build/knowledge
