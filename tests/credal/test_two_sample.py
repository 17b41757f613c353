import numpy as np
import pytest

from plausibly import InputError, credal

MEANS = np.array([[0.0, 0], [3, 0], [0, 3], [4, 4]])
FIRST, SECOND, THIRD, OUTSIDE = np.eye(4)
INSIDE = np.array([0.5, 0.3, 0.2, 0])
CORNERS = [FIRST, SECOND, THIRD]


def samples(rng, mixtures, size=120):
    return [MEANS[rng.choice(4, size, p=p)] + rng.normal(size=(size, 2)) for p in mixtures]


def specification_test(x, y, **options):
    return credal.specification_test(x[0], y, **options)


@pytest.mark.parametrize(
    ("test", "null", "alternative"),
    [
        (specification_test, [INSIDE], [OUTSIDE]),
        (credal.inclusion_test, [INSIDE, FIRST], [INSIDE, OUTSIDE]),
        (credal.equality_test, CORNERS[::-1], [FIRST, SECOND]),
        (credal.plausibility_test, [INSIDE, OUTSIDE], [OUTSIDE, (OUTSIDE + FIRST / 9) * 0.9]),
    ],
)
def test_size_and_power(rng, test, null, alternative):
    def rejections(x, runs):
        pairs = [(samples(rng, x), samples(rng, CORNERS)) for _ in range(runs)]
        return sum(test(*pair, draws=99, rng=rng).p_value <= 0.1 for pair in pairs)

    # A size of 0.1 fails this with a probability of 0.002, and one of 0.2 passes with 0.0003.
    assert rejections(null, 500) <= 70
    assert rejections(alternative, 5) == 5


def test_weights_are_recovered_and_results_repeat(rng):
    x, y = samples(rng, [INSIDE], 1000)[0], samples(rng, CORNERS, 700)
    result = credal.specification_test(x, y)
    assert result.weights[1] == pytest.approx(INSIDE[:3], abs=0.06)
    assert result == credal.specification_test(x, y)
    assert result.held_out == 73


def test_identical_points_are_never_rejected():
    assert credal.equality_test([np.ones(30)], [np.ones(30), np.ones(40)]).p_value == 1


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.zeros((30, 2)), {}, "list of samples"),
        ([], {}, "list of samples"),
        ([np.zeros((30, 3))], {}, r"\(points, 2\)"),
        ([np.zeros((5, 2))], {}, "at least 20"),
        ([np.full((30, 2), np.nan)], {}, "Row 0 of sample 0 of y"),
        ([np.zeros((30, 2))], {"exponent": 1}, "exponent"),
        ([np.zeros((30, 2))], {"draws": 0}, "draws"),
        ([np.zeros((30, 2))], {"bandwidth": 0}, "bandwidth"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(InputError, match=message):
        credal.specification_test(np.zeros((30, 2)), y, **options)
