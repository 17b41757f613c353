from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import plausibly
from plausibly import InputError, PlausiblyWarning, risk
from plausibly.evaluate import discovery_rates


def test_the_worked_examples(asarray):
    p_values = risk.outlier_p_values(asarray(np.arange(1, 20)), asarray([25, 19, 18.5, 10, 3]))
    assert type(p_values) is type(risk.discoveries(p_values)) is type(asarray([1]))
    assert p_values.tolist() == pytest.approx([1 / 20, 1 / 10, 1 / 10, 11 / 20, 9 / 10])
    assert risk.discoveries(p_values, rate=0.2).tolist() == [1, 1, 1, 0, 0]
    assert not risk.discoveries(p_values, rate=0.1).any()
    good = np.isin(np.arange(1, 10), [4, 6, 8, 9])
    p_values = risk.selection_p_values(
        asarray(np.arange(1, 10)), asarray(good), asarray([8.5, 7.5, 6, 2.5])
    )
    assert p_values.tolist() == pytest.approx([0.1, 0.1, 0.2, 0.4])
    assert risk.discoveries(p_values, rate=0.3).tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_discoveries_on_the_boundary_are_those_of_exact_fractions(rng, dtype):
    for _ in range(400):
        rows, rate = int(rng.integers(1, 11)), Fraction(int(rng.integers(1, 8)), 10)
        exact = [Fraction(int(count), 10 * rows) for count in rng.integers(1, 4 * rows, rows)]
        passing = [p for k, p in enumerate(sorted(exact), 1) if p <= rate * k / rows]
        found = risk.discoveries(np.array(exact, dtype), float(rate))
        assert found.tolist() == [p <= max(passing, default=0) for p in exact]


def test_the_false_discovery_rate_over_every_split():
    inliers, false_shares = np.arange(12.0), []
    for new in map(list, combinations(range(12), 3)):
        p_values = risk.outlier_p_values(np.delete(inliers, new), [*inliers[new], 10.5, 20])
        found = risk.discoveries(p_values, 0.5)
        false_shares.append(found[:3].sum() / max(1, found.sum()))
    # With (n + 1) rate / m whole, the bound is attained.
    assert np.mean(false_shares) == pytest.approx(0.5 * 3 / 5)


def test_the_false_selection_rate_over_every_split():
    predictions, good = np.arange(12.0), np.array([0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 0], bool)
    false_shares = []
    for new in map(list, combinations(range(12), 3)):
        screen = risk.calibrate_selection(np.delete(predictions, new), np.delete(good, new))
        found = screen.predict(predictions[new], 0.4)
        false_shares.append((found & ~good[new]).sum() / max(1, found.sum()))
    assert 0.25 < np.mean(false_shares) <= 0.4


def test_pandas_masks_and_precisions():
    scores = pd.Series([0.1, 0.7], index=["x", "y"])
    p_values = risk.outlier_p_values(np.full(9, 0.1), scores.astype(np.float32))
    assert p_values.to_dict() == {"x": 1, "y": 0.1}
    assert risk.discoveries(p_values, 0.2).to_dict() == {"x": False, "y": True}
    good = np.ma.array([0, 1, 7], mask=[0, 0, 1])
    assert risk.selection_p_values([1, 2, 3], good, [0.5]).tolist() == [2 / 3]
    assert risk.discoveries([]).shape == (0,)
    for call in [
        lambda: risk.outlier_p_values([1, np.nan], [1]),
        lambda: risk.outlier_p_values([1], [1, np.inf]),
        lambda: risk.selection_p_values([1, 2], [0, 2], [1]),
        lambda: risk.discoveries([0.5, 1.5]),
    ]:
        with pytest.raises(InputError, match="Row 1 of"):
            call()


def test_too_few_clean_rows_draw_a_warning():
    new = np.append(np.zeros(990), np.full(10, 1e6))
    with pytest.warns(PlausiblyWarning, match="would need 1,000 calibration rows"):
        assert not risk.calibrate_outliers(np.arange(500)).predict(new).any()
    assert risk.calibrate_outliers(np.arange(1000)).predict(new).sum() == 10


@pytest.mark.parametrize("detector", ["Prototype", "KernelDensity"])
def test_the_detectors_of_full_give_scores(rng, detector):
    train, clean, new = rng.normal(size=(3, 200, 2))
    new[:20] += 8
    fitted = getattr(plausibly.full, detector)().fit(train)
    found = risk.calibrate_outliers(fitted.outlier_scores(clean)).predict(
        fitted.outlier_scores(new)
    )
    assert found[:20].all()
    assert found[20:].sum() < 10
    assert fitted.outlier_scores(new[:1]) == pytest.approx(fitted.outlier_scores(new)[:1])


def test_saving_and_the_metrics(rng, tmp_path):
    risk.calibrate_outliers(rng.normal(size=500)).save(tmp_path / "screen")
    screen, outlier = plausibly.load(tmp_path / "screen"), np.arange(400) < 80
    scores = rng.normal(size=400) + 3 * outlier
    rates, found = discovery_rates(screen, scores, outlier), screen.predict(scores)
    assert (rates.recall, rates.precision) == (found[outlier].mean(), outlier[found].mean())
    assert rates.held
    assert not discovery_rates(screen, scores + 1, outlier).held
