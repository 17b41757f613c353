"""Scores of distributions, coverage within bins, and their figures."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import plausibly
from plausibly import InputError, calibrate_regression, plot
from plausibly.evaluate import conditional_coverage, distribution_scores, pinball_loss


def drawn(seed, rows=400, spread=1.0):
    rng = np.random.default_rng(seed)
    calibration = calibrate_regression(np.zeros(200), rng.normal(size=200))
    center = rng.normal(size=rows)
    return calibration.predict(center), center + spread * rng.normal(size=rows)


def test_crps_is_twice_the_mean_pinball_loss_of_the_atoms():
    prediction, y = drawn(0)
    scores = distribution_scores(prediction, y, levels=(np.arange(200) + 0.5) / 201)
    atoms = prediction.distribution.quantile(np.array([scores.levels])).upper.T
    losses = [pinball_loss(atom, y, (k + 0.5) / 200).mean() for k, atom in enumerate(atoms)]
    assert scores.crps == pytest.approx(2 * np.mean(losses))
    assert scores.pit.sum() == pytest.approx(1)
    assert json.loads(json.dumps(scores.to_dict(), allow_nan=False))["rows"] == 400


def test_chance_raises_few_alarms_and_a_change_raises_them():
    cases = [drawn(seed) for seed in range(150)]
    assert sum(not distribution_scores(*case).flat for case in cases) <= 4
    assert sum(bool(conditional_coverage(*case, 0.1).bins.undercovered) for case in cases) <= 3
    assert not distribution_scores(*drawn(0, spread=2.5)).flat


def test_bins_of_numbers_texts_dates_and_missing_values():
    rows = np.arange(100)
    features = pd.DataFrame(
        {
            "age": np.where(rows < 20, np.nan, rows),
            "flag": rows >= 90,
            "town": np.where(rows % 2, "Ely", [f"town {row}" for row in rows]),
            "day": pd.date_range("2024-01-01", periods=100),
        }
    )
    prediction = calibrate_regression(np.zeros(99), np.arange(1, 100)).predict(np.zeros(100))
    result = conditional_coverage(prediction, rows + 1, 0.1, features=features, bins=4)
    found = dict(zip(result.bins.names, result.bins.coverage, strict=True))
    assert (result.worst, result.worst_bin) == (0, "flag: 1")
    assert found["age: missing"] == found["age: 20 to 39"] == found["flag: 0"] == 1
    assert found["age: 80 to 99"] == 0.5
    assert found["town: Ely"] == found["town: any other"] == found["the prediction: 0"] == 0.9
    assert found["day: 2024-03-16 to 2024-04-09"] == 0.6
    with pytest.raises(InputError, match="features has 5 rows"):
        conditional_coverage(prediction, rows, 0.1, features=features[:5])


def test_sets_of_classes_are_binned_too():
    probs = np.tile([0.9, 0.1], (40, 1))
    prediction = plausibly.calibrate(probs, np.zeros(40, int)).predict(probs)
    labels = np.arange(40) // 30
    assert conditional_coverage(prediction, labels, 0.1, features=labels).worst == 0
    with pytest.raises(InputError, match="nothing to bin"):
        conditional_coverage(prediction, labels, 0.1)


def test_a_fan_is_drawn_between_quantiles():
    prediction = calibrate_regression(np.zeros(19), np.arange(1, 20) ** 2).predict([0, 5])
    ax = plot.fan(prediction, alpha=0.2, ax=Figure().add_subplot())
    assert ax.lines[0].get_ydata().tolist() == [100, 105]
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {4, 9, 324, 329}


def test_the_report_judges_the_distribution_and_the_features():
    prediction, y = drawn(0, spread=2.5)
    page = plot.report(prediction, y, 0.1, features=pd.DataFrame({"<b>": abs(y)}))
    assert "are not spread over their distributions" in page
    assert "&lt;b&gt;: " in page
    assert "Coverage falls short in" in page


def test_pixels_that_err_together_raise_no_alarm():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(2, 40, 1)) + rng.normal(size=(2, 40, 200)) / 20
    center = rng.normal(size=(40, 1)) + np.zeros(200)
    prediction = calibrate_regression(0 * old, old, joint=False).predict(center)
    y, apart = center + new, np.arange(8000).reshape(40, 200)
    assert distribution_scores(prediction, y).flat
    assert not distribution_scores(prediction, y, clusters=apart).flat
    assert not conditional_coverage(prediction, y, 0.1).bins.undercovered
    assert "evenly spaced rows" in plot.report(prediction, y, 0.1)
