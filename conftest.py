"""Fixtures for the tests and for the examples in docstrings."""

import os

import numpy as np
import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    import plausibly

    doctest_namespace.update(np=np, plausibly=plausibly)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["numpy", "torch", "jax", "torch-gpu", "jax-gpu"])
def asarray(request):
    """Convert to each array library in turn. JAX keeps its default, float32."""
    library, _, gpu = request.param.partition("-")
    if library == "numpy":
        return np.asarray
    module = pytest.importorskip(library)
    if library == "torch":
        if gpu and not module.cuda.is_available():
            pytest.skip("no GPU")
        return lambda values: module.as_tensor(np.array(values), device="cuda" if gpu else "cpu")
    if gpu and module.default_backend() != "gpu":
        pytest.skip("no GPU")
    device = module.devices("gpu" if gpu else "cpu")[0]
    return lambda values: module.device_put(np.array(values), device)


@pytest.fixture
def compiled(monkeypatch):
    """Send inputs of every size to the kernels."""
    monkeypatch.setattr("plausibly._arrays.compiler.LARGE_JOB_CELLS", 0)


@pytest.fixture
def saved_bytes(tmp_path):
    """Return all that a calibration saves, by which two are compared."""

    def saved(calibration):
        calibration.save(tmp_path / "compared")
        return (tmp_path / "compared").read_bytes()

    return saved


@pytest.fixture
def outputs(rng):
    """Draw ``(probs, labels)`` from a model whose probabilities are right."""

    def draw(rows, classes=4):
        probs = rng.dirichlet(np.full(classes, 0.5), rows)
        return probs, (probs.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)

    return draw
