"""E-admissibility with many actions, against one linear program for each."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.optimize import linprog

from plausibly import credal

COUNT = 12


def best_somewhere(loss, matrix, limits):
    """Whether each action is best under some distribution with ``matrix @ p <= limits``."""
    programs = (
        linprog(
            own * 0, np.r_[own - loss, matrix], np.r_[np.zeros(len(loss)), limits], [own * 0 + 1], 1
        )
        for own in loss
    )
    return [program.status == 0 for program in programs]


@pytest.mark.parametrize("kind", ["errors", "errors or abstain", "random", "one for each row"])
def test_actions_are_those_of_a_linear_program(kind, rng):
    contours = rng.random((8, COUNT)) ** rng.integers(1, 6, (8, 1))
    contours[::2] = contours[::2].round(1)  # Ties, and cases on the very edge.
    contours[:, 3] = 1
    loss = {
        "errors": 5 - 2 * np.eye(COUNT),
        "errors or abstain": np.r_[1 - np.eye(COUNT), np.full((1, COUNT), 0.8)],
        "random": rng.random((15, COUNT))[[0, *range(15)]] + 1e3,
        "one for each row": rng.random((8, 15, COUNT)),
    }[kind]
    losses = np.broadcast_to(loss, (8, *loss.shape[-2:]))
    expected = [
        best_somewhere(table, contour <= contour[:, None], contour)
        for table, contour in zip(losses, contours, strict=True)
    ]
    assert 0 < np.mean(expected) < 1
    assert_array_equal(credal.e_admissibility(credal.Possibility(contours), loss), expected)
