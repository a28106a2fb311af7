PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test test-live lint format

demo: $(READY)
	$(BIN)/tagctl demo

test: $(READY)
	$(BIN)/pytest -n auto

test-live: $(READY)
	$(BIN)/pytest -m live

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/tagctl lint --strict

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/tagctl schema > taxonomy/registry.schema.json

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tagctl needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,embeddings]'
	touch $@
