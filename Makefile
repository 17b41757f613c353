# Each target sets up what it needs in .venv; only Python 3.11+ and make must be there.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint unit wheel docs bench lowest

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

# Every dependency at its lower bound, in a venv of its own, without PyTorch, JAX or the extras.
# The two tests left out meet faults in scikit-learn 1.7.0: in its ColumnTransformer on Polars,
# and in an estimator check that subtracts a float from integer categories in place.
TESTS ?= tests/estimators tests/cli tests/full tests/evaluate tests/split/test_frames.py \
  tests/distribution tests/online tests/probabilities tests/reference tests/risk \
  --deselect "tests/estimators/test_imprecise.py::test_scikit_learn_checks[NaiveCredal]" \
  --deselect "tests/full/test_refit.py::test_a_text_column_reaches_the_pipeline[DataFrame1]"
lowest: .venv/lowest/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/lowest/bin/pytest -q $(TESTS)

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

# The second step adds the tools at their newest, and leaves what the first installed as it is.
.venv/lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet uv
	$(@D)/bin/uv pip install --quiet --python $(@D) --resolution lowest-direct --editable .
	$(@D)/bin/uv pip install --quiet --python $(@D) --editable . --group light
	touch $@
