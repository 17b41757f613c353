"""Leaving a hospital out at each level of risk, and how learnt credal sets rank their errors.

``python -m experiments.learning DATA_FOLDER``
"""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from experiments import datasets
from experiments.measures import areas, command_line, print_comparisons, print_table, split
from plausibly import credal
from plausibly.estimators import ImpreciseLogistic, NaiveCredal, RelativeLikelihood, likely_members

LEVELS = (0, 0.25, 0.5, 1)
MEMBERS = 20


def prepared(X, training):
    """Fill in the medians of the training rows, and standardise by them."""
    steps = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return steps.fit(X[training]).transform(X)


def left_out(X, y, sites, site):
    """Return each model's log loss and accuracy at this site, and its worst loss at the others."""
    seen = sites != site
    X = prepared(X, seen)
    model = ImpreciseLogistic().fit(X[seen], y[seen], domains=sites[seen])
    outputs = {"pooled": LogisticRegression().fit(X[seen], y[seen]).predict_proba(X)}
    outputs |= {f"level {level}": model.predict_proba(X, level=level) for level in LEVELS}

    def cell(probs):
        losses = {name: log_loss(y[sites == name], probs[sites == name]) for name in set(sites)}
        accuracy = np.mean(probs[~seen].argmax(axis=1) == y[~seen])
        return f"{losses.pop(site):.3f}, {accuracy:.0%} ({max(losses.values()):.3f})"

    return {name: cell(probs) for name, probs in outputs.items()}


# Each learner returns the credal sets of the new rows, and its one best guess of their chances.
def profile_likelihood(X, y, new):
    model = RelativeLikelihood().fit(X, y)
    return model.predict_bounds(new), model.predict_proba(new)


def naive_credal(X, y, new):
    """With two classes, the least odds of each against the other give its lower probability."""
    bins = KBinsDiscretizer(4, encode="ordinal", strategy="uniform")
    model = make_pipeline(bins, NaiveCredal()).fit(X, y)
    odds = model[-1].predict_least_odds(bins.transform(new))[:, [0, 1], [1, 0]]
    lower = odds / (1 + odds)
    return credal.ProbabilityIntervals(lower, 1 - lower[:, ::-1]), model.predict_proba(new)


def tree_leaves(X, y, new):
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5, random_state=0).fit(X, y)
    probs = tree.predict_proba(new)
    counts = probs * tree.tree_.n_node_samples[tree.apply(new), None]
    return credal.Contamination.from_counts(counts), (counts + 0.1) / (counts + 0.1).sum(1)[:, None]


def likely_ensemble(X, y, new):
    """Refit with random weights on the rows, at the level that keeps the likelier half."""
    weights = np.random.default_rng(0).exponential(size=(MEMBERS, len(y)))
    models = [LogisticRegression(tol=1e-3).fit(X, y, sample_weight=w) for w in weights]
    logs = np.array([-log_loss(y, model.predict_proba(X), normalize=False) for model in models])
    members = np.stack([model.predict_proba(new) for model in models])
    hull = likely_members(members, logs, level=np.exp(np.median(logs) - logs.max()), member_axis=0)
    return hull, hull.members.mean(axis=1)


def one_seed(learner, X, y, seed):
    test, training = split(len(y), seed, len(y) // 3)
    X = prepared(X, training)
    sets, probs = learner(X[training], y[training], X[test])
    entropy = credal.decompose(sets)
    doubts = {
        "MMI": credal.mmi(sets),
        "Hartley": credal.hartley(sets),
        "entropy difference": entropy.epistemic,
        "upper entropy": entropy.total,
        "largest probability": -probs.max(axis=1),
        "random order (accuracy)": np.zeros(len(test)),
    }
    # Rounding noise must not order the rows that a measure ties.
    doubts = {name: doubt.round(12) for name, doubt in doubts.items()}
    return areas(doubts, probs.argmax(axis=1) == y[test])


def main():
    folder, seeds = command_line(__doc__)
    X, y, sites = datasets.heart_disease(folder)
    columns = {site: left_out(X, y, sites, site) for site in np.unique(sites)}
    names = next(iter(columns.values()))
    print_table(["model", *columns], [[n, *(c[n] for c in columns.values())] for n in names])
    digits = datasets.table(folder, "digits")
    trials = {
        "relative likelihood, heart": (profile_likelihood, X, y),
        "naive credal, heart": (naive_credal, X, y),
        "Dirichlet leaves, digits": (tree_leaves, *digits),
        "likely members, digits": (likely_ensemble, *digits),
    }
    results = {name: [one_seed(*trial, seed) for seed in seeds] for name, trial in trials.items()}
    print_comparisons(results, "MMI")


if __name__ == "__main__":
    main()
