"""Conformal prediction from a Bayesian model, and Bayes' rule for sets of priors."""

from plausibly.bayes.conformal import Conformal
from plausibly.bayes.conjugate import DirichletCategorical, LinearRegression, Normal
from plausibly.bayes.continuous_priors import ContaminatedPosteriors, ReweightedPosteriors
from plausibly.bayes.linear_likelihoods import GaussianLinear, Logistic
from plausibly.bayes.model import Model
from plausibly.bayes.priors import Posteriors
from plausibly.bayes.region_comparison import ThreeRegions, compare

__all__ = [
    "Conformal",
    "ContaminatedPosteriors",
    "DirichletCategorical",
    "GaussianLinear",
    "LinearRegression",
    "Logistic",
    "Model",
    "Normal",
    "Posteriors",
    "ReweightedPosteriors",
    "ThreeRegions",
    "compare",
]
