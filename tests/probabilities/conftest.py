import numpy as np
import pytest


@pytest.fixture(scope="session")
def biased():
    """Outputs of four classes that are too sure and favour some classes, with their labels."""
    rng = np.random.default_rng(0)
    logits = 2.5 * rng.standard_normal((9000, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    masses = np.exp(1.5 * logits + [3, 0, -3, 0])
    return masses / masses.sum(axis=1, keepdims=True), labels
