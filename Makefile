PYTHON ?= python3
BIN := .venv/bin
SHARED := ../shared
BENCH := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks
SPACY_PYTHON ?= build/spacy/bin/python
PEER_PYTHON ?= build/peers/bin/python

.PHONY: demo test install knowledge bench figures

demo: install
	@$(BIN)/quartile demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 4 --dist worksteal

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -m bot.platforms
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

knowledge: install
	$(BIN)/python -m benchmarks.shared_tables $(SHARED)/data/knowledge build/tables
	$(BIN)/quartile knowledge import build/tables --out build/knowledge

# The peers have environments of their own.
build/peers/bin/python:
	$(PYTHON) -m venv build/peers
	$@ -m pip install --quiet gensim scikit-learn onnxruntime 'tokenizers<1' huggingface_hub || { rm $@; false; }

build/spacy/bin/python:
	$(PYTHON) -m venv build/spacy
	$@ -m pip install --quiet spacy && $@ -m spacy download en_core_web_sm || { rm $@; false; }

bench: knowledge $(PEER_PYTHON) $(SPACY_PYTHON)
	$(if $(TEST_POSTGRES_URL),,.ci/with-postgres) $(MAKE) figures

figures:
	$(BENCH).shared_tables $(SHARED)/data/knowledge build/tables-simple --simple
	$(BIN)/quartile knowledge import build/tables-simple --out build/knowledge-simple
	$(BENCH).entities
	$(BENCH).entities_speed --spacy-python $(SPACY_PYTHON)
	$(BENCH).segmentation
	$(BENCH).ranking --peer affinity --peer embedding --peer svm --peer-python $(PEER_PYTHON)
	$(BIN)/python $(SHARED)/tools/newsstand.py $(SHARED)/data/newsstand $(abspath $(BIN)/quartile build/knowledge)
	$(BENCH).encoder
	$(BENCH).interests
	$(BENCH).stories quality $(SHARED)/data/newsstand --knowledge build/knowledge
	$(BENCH).stories speed $(SHARED)/data/replay --knowledge build/knowledge
	$(BENCH).ranking_signals
	$(BENCH).ranking_thesis
	$(BENCH).learning_curve
	$(BENCH).page_speed
	$(BENCH).cold_page
	$(BENCH).keeping.search_speed sqlite:///build/search.db
	$(BENCH).keeping.watch_quality
	$(BENCH).keeping.watch_load
	$(BENCH).keeping.poll_cost
	$(BENCH).knowledge.build --megabytes 100 --gensim $(PEER_PYTHON)
	$(BENCH).knowledge.build --megabytes 1000 --gensim $(PEER_PYTHON)
	$(BENCH).knowledge.scale
	$(BENCH).sources $(SHARED)/contracts/samples/feeds $(SHARED)/data/archives/twitter-2024-alrocar.zip
	$(BENCH).first_digest $(SHARED)/data/replay/congress/history.jsonl.gz
	$(BENCH).first_digest $(SHARED)/data/newsstand/entries.jsonl.gz --knowledge build/knowledge --interests "cooking, formula 1, Taylor Swift"
	$(BENCH).directory build/knowledge
	$(BENCH).x_cost --split history --days 7 --daily inf 0.25 0.1
	$(BENCH).x_cost --daily inf 0.1
	$(BENCH).conversation
	$(BENCH).runtime sending latency --knowledge build/knowledge
	$(BENCH).runtime latency --postgres --knowledge build/knowledge
	$(BENCH).memory
	$(BENCH).hostile --knowledge build/knowledge
	$(BENCH).load
