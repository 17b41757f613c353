import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plausibly import InputError
from plausibly._inputs.groups import Groups
from plausibly.reference import Reference


@pytest.mark.parametrize("form", ["plain", "sides", "parts"])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_an_update_equals_calibrating_afresh(form, grouped, weighted, rng):
    scores = rng.normal(size=(60, 2) if form == "sides" else 60)
    names = np.r_[rng.choice(["b", "d"], 40), rng.choice(["a", "b"], 20)]
    weights, parts = rng.uniform(1, 2, 60), rng.integers(0, 3, 60)

    def rows(chosen):
        groups = Groups.read(names[chosen], names[chosen].shape) if grouped else None
        part = parts[chosen] if form == "parts" else None
        return scores[chosen], groups, weights[chosen] if weighted else None, part

    count = 3 if form == "parts" else 1
    first, whole = Reference.of(*rows(slice(40)), count), Reference.of(*rows(slice(60)), count)
    updated = first.updated(*rows(slice(40, 60)))
    assert (first.size, updated.size, updated.group_names) == (40, 60, whole.group_names)
    assert_array_equal(updated.knots, whole.knots)
    assert_array_equal(updated.starts, whole.starts)
    assert_allclose(updated.tail_mass, whole.tail_mass)


def test_an_update_needs_what_the_reference_had():
    with pytest.raises(InputError, match="weights"):
        Reference.of(np.ones(3), weights=np.ones(3)).updated(np.ones(2))
