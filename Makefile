PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-browser lint

demo: .venv/.product
	$(BIN)/corpus-assets build demo

test: .venv/.development
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

# Needs Chromium on PATH.
test-browser: .venv/.development
	$(BIN)/pytest -m browser

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,cluster]"
	touch $@

# Adds PyTorch, so that `make test` also runs the tests of model inference.
.PHONY: with-models
with-models: .venv/.development
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[quality]"
