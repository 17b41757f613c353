import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from plausibly import InputError, bayes
from plausibly.plot.three_regions import TRACKS, three_regions


def draw(regions, *row):
    ax = three_regions(regions, *row, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


def track(ax, name, marker="|"):
    lines = [line for line in ax.lines if line.get_marker() == marker]
    return [line.get_xdata() for line in lines if line.get_ydata()[0] == TRACKS[name][0]]


def test_each_track_shows_its_region(rng):
    model = bayes.LinearRegression(noise=0.3).fit(rng.normal(size=30), rng.normal(size=30))
    regions = bayes.compare(model, [0.0, 2.0], alpha=0.2)
    ax = draw(regions, -1)
    for name, region in zip(
        TRACKS, (regions.bayes, regions.conformal, regions.credal), strict=True
    ):
        np.testing.assert_allclose(track(ax, name), region.pieces(1))
    with pytest.raises(InputError, match="not one row"):
        draw(regions, 2)
    with pytest.raises(InputError, match=r"bayes\.compare"):
        draw(regions.prediction)


@pytest.mark.filterwarnings("ignore:alpha=0.1 needs")
def test_an_unbounded_end_is_an_arrow():
    ax = draw(bayes.compare(bayes.Normal().fit([1, 2, 4]), alpha=0.1))
    assert (len(track(ax, "conformal", ">")), len(track(ax, "Bayesian", ">"))) == (1, 0)


def test_counts_are_drawn_at_whole_numbers(rng):
    model = bayes.Conformal(
        rng.gamma(90, 1 / 30, 500), lambda rates, X, y: stats.poisson.logpmf(y, rates[:, None])
    )
    ax = draw(bayes.compare(model.fit(rng.poisson(3, 30)), alpha=0.2))
    dotted = [line.get_xdata() for line in ax.lines if line.get_marker() == "o"]
    assert len(dotted) == 2
    assert (np.diff(dotted) == 1).all()


def test_classes_are_drawn_by_name():
    model = bayes.DirichletCategorical().fit(["$a$"] * 2 + ["b"] * 7)
    ax = draw(bayes.compare(model, alpha=0.35))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["b", r"\$a\$"]
    assert [bar.get_height() for bar in ax.patches[:2]] == [1, 0.3]
