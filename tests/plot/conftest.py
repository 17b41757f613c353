import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    return Figure(figsize=(6.4, 4), layout="constrained").add_subplot()


@pytest.fixture(autouse=True)
def _close_figures():
    pyplot.close("all")  # Examples in docstrings and in the manual leave theirs open.
    yield
    pyplot.close("all")
