"""Coverage is exact: leave each row out in turn, and count the misses."""

import crepes
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import plausibly
from plausibly._inputs.groups import Groups
from plausibly.reference import Reference
from plausibly.scores import APS, RAPS, SAPS

pytestmark = pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")

ROWS = 40
SCORES = ["lac", "aps", "raps", "saps", "margin", "precomputed", lambda probs: -(probs**2)]
SCORES += [kind(randomized=True) for kind in (APS, RAPS, SAPS)]
MODES = ["plain", "by_class", "groups", "weights", "by_class groups weights"]


class Draws(np.random.Generator):
    """A generator that hands each row its own draws, wherever the row is put."""

    def __init__(self, draws):
        super().__init__(np.random.PCG64(0))
        self.draws = draws

    def random(self, size):
        return self.draws.reshape(size)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("score", SCORES, ids=lambda s: getattr(s, "__name__", str(s)))
def test_leaving_each_row_out(score, mode, smooth, outputs, rng):
    probs, labels = outputs(ROWS, 3)
    probs[:8] = probs[8:16]
    groups = rng.integers(2, size=ROWS) if "groups" in mode else np.zeros(ROWS, int)
    weights = rng.integers(1, 5, ROWS) if "weights" in mode else np.ones(ROWS)
    draws = rng.random((ROWS, 2))

    def extras(rows, u=None):
        given = {"groups": groups[rows], "weights": weights[rows]}
        own = draws[rows] if u is None else np.array([draws[rows, 0], u])
        return {name: given[name] for name in given if name in mode} | {"rng": Draws(own)}

    low, high, scores = np.empty((3, ROWS))
    alphas = [0.1, 0.25, 0.5]
    for i, label in enumerate(labels):
        rest = np.arange(ROWS) != i
        options = {"score": score, "by_class": "by_class" in mode, "smooth": smooth}
        calibration = plausibly.calibrate(probs[rest], labels[rest], **options, **extras(rest))
        least, most = (calibration.predict(probs[i], **extras(i, u)) for u in (0.0, 1.0))
        low[i], high[i], scores[i] = least.p_values[label], most.p_values[label], most.scores[label]
        for alpha in alphas:
            raw = most.region(alpha, allow_empty=True)
            np.testing.assert_array_equal(raw, most.p_values > alpha + 1e-12)
            np.testing.assert_array_equal(most.region(alpha), most.contour > alpha + 1e-12)
            assert (most.region(alpha) >= raw).all()

    strata = 3 * groups + (labels if "by_class" in mode else 0)
    for stratum in np.unique(strata):
        inside = strata == stratum
        share = weights[inside] / weights[inside].sum()
        np.testing.assert_allclose(high[inside], (scores[inside] >= scores[inside, None]) @ share)
        for alpha in alphas:
            if smooth and inside.sum() > 1:
                # A smoothed p-value is uniform between its values at u = 0 and u = 1.
                missed = np.clip((alpha - low[inside]) / (high - low)[inside], 0, 1)
                assert missed @ share == pytest.approx(alpha)
            else:
                assert (high[inside] <= alpha + 1e-12) @ share <= alpha + 1e-12


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("score", ["lac", "aps", "margin"])
def test_p_values_equal_those_of_crepes(score, by_class, outputs):
    probs, labels = outputs(300)
    calibration = plausibly.calibrate(probs, labels, score=score, by_class=by_class)
    known = calibration.predict(probs).scores[np.arange(300), labels]
    prediction = calibration.predict(np.vstack([probs[:20], outputs(20)[0]]))
    peer = crepes.ConformalClassifier().fit(known, bins=labels if by_class else None)
    for column in range(4):
        bins = np.full(40, column) if by_class else None
        expected = peer.predict_p(np.array(prediction.scores), bins=bins, smoothing=False)
        np.testing.assert_array_equal(prediction.p_values[:, column], expected[:, column])


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(0, 1)), min_size=1),
    st.integers(0, 6),
    st.integers(1, 19),
)
def test_the_threshold_is_the_last_score_inside(rows, new_weight, twentieths):
    scores, weights, strata = np.array(rows).T
    assume(weights.any())
    reference = Reference.of(scores, Groups((0, 1), strata), weights)
    candidates = np.tile(np.arange(-1, 7, 0.5), (3, 1))
    which, weight = np.arange(3)[:, None], np.full((3, 1), float(new_weight))
    inside = reference.p_values(candidates, which, weight) > twentieths / 20 + 1e-12
    threshold = reference.threshold(twentieths / 20, which, weight)
    np.testing.assert_array_equal(candidates <= threshold, inside)


def test_one_seed_gives_calibration_and_prediction_different_draws(outputs):
    probs, labels = outputs(50)
    calibration = plausibly.calibrate(probs, labels, score=APS(randomized=True), rng=0)
    first, again = (calibration.predict(probs, rng=0) for _ in range(2))
    np.testing.assert_array_equal(first.p_values, again.p_values)
    assert not np.isin(first.scores, calibration.reference.knots).any()
    with pytest.raises(plausibly.InputError, match="Pass rng="):
        calibration.predict(probs)
