import numpy as np
import pytest

from plausibly import bayes


def test_conformal_and_bayesian_regions_differ():
    model = bayes.Normal(prior_scale=1, noise=1).fit([-1, 0, 0.5, 2])
    regions = bayes.compare(model, alpha=0.25)
    np.testing.assert_allclose(regions.conformal.pieces(0), [(-2.25, 2.25)])
    np.testing.assert_allclose(regions.bayes.pieces(0), [(-0.96014, 1.56014)], atol=1e-5)
    assert regions.credal.pieces(0) == regions.conformal.pieces(0)
    assert regions.bayes_only.empty
    assert regions.bayes_gap == pytest.approx(4.5 - 2.52028, abs=1e-4)
    assert regions.credal_gap == 0
    assert "bayes_gap=1.98" in repr(regions)


def test_the_gap_shrinks_like_the_root_of_n_when_the_model_is_right(rng):
    def mean_gap(n):
        models = (bayes.Normal(noise=1).fit(rng.normal(size=n)) for _ in range(60))
        return np.mean([bayes.compare(model, alpha=0.2).bayes_gap for model in models])

    assert 6 < mean_gap(50) / mean_gap(5000) < 16


def test_differences_of_unbounded_and_broken_regions(rng):
    X, y = rng.standard_cauchy(8), rng.normal(size=8)
    model = bayes.LinearRegression(noise=0.3).fit(X, y)
    regions = bayes.compare(model, np.geomspace(0.1, 300, 30), alpha=0.25)
    grid = np.sinh(rng.normal(size=(1, 500)) * 4)
    conformal, bayesian = regions.conformal.contains(grid), regions.bayes.contains(grid)
    assert np.isinf(regions.conformal.size).any()
    assert (regions.conformal_only.contains(grid) == conformal & ~bayesian).all()
    assert (regions.bayes_only.contains(grid) == bayesian & ~conformal).all()


def test_classes_are_compared_as_masks():
    model = bayes.DirichletCategorical(concentration=20, classes="abc").fit(list("aaaaaaabb"))
    regions = bayes.compare(model, alpha=0.2)
    assert regions.bayes_only.tolist() == [[False, False, True]]
    assert (regions.bayes_gap, regions.credal_gap) == (1, 0)
