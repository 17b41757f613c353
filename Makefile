# Each target sets up what it needs in .venv; only Python 3.11+ and make must be there.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint unit wheel docs bench

demo: .venv/base
	$(BIN)/plausibly demo

test: lint docs wheel unit

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

unit: .venv/test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

docs: .venv/test
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The built wheel must run the demo with no extras, away from the checkout.
wheel: .venv/base
	rm -rf dist
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/python -m zipfile --list dist/*.whl | grep py.typed
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	  $(PYTHON) -m venv --without-pip "$$folder" && \
	  $(BIN)/python -m pip --python "$$folder" install --quiet --no-compile dist/*.whl && \
	  cd "$$folder" && bin/plausibly demo > /dev/null

# `make bench ONLY=classification` runs one table.
bench: .venv/bench
	$(BIN)/python -m benchmarks $(ONLY)

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --editable .
	touch $@

.venv/test .venv/bench: .venv/%: .venv/base
	$(INSTALL) --editable ".[privacy,dask]" --group $*
	touch $@
