"""Test accuracy after a fixed number of labels, chosen by each measure.

``python -m experiments.active_learning DATA_FOLDER``
"""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from experiments import datasets
from experiments.measures import (
    BASELINES,
    IMPRECISION,
    SET_SIZES,
    command_line,
    print_comparisons,
    split,
)
from plausibly.estimators import ActiveLearner, simulate_labelling

CALIBRATION_ROWS = 100
BATCHES = 10
MOST_POOL_ROWS, MOST_TEST_ROWS = 6000, 4000
# The random rows that train at first, and the rows in a batch.
PLANS = {"digits": (50, 15), "optdigits": (50, 15), "pendigits": (50, 15), "letter": (200, 70)}


def with_random_ties(measure, seed):
    """Leave no tie for the raw scores to break, by adding less than 1 to a whole number."""
    generator = np.random.default_rng(seed)
    return lambda prediction: measure(prediction) + generator.random(len(prediction))


def one_seed(X, y, initial_size, batch_size, seed):
    """Return the final accuracy of each way of asking. All start from the same random rows."""
    test, pool, _ = split(len(y), seed, min(len(y) // 3, MOST_TEST_ROWS), MOST_POOL_ROWS)
    trees = ExtraTreesClassifier(30, random_state=seed)
    start = initial_size + CALIBRATION_ROWS
    budget = start + BATCHES * batch_size

    def final_accuracy(measure, **options):
        learner = ActiveLearner(trees, X[pool], measure=measure, random_state=seed, **options)
        rows = learner.ask(start)
        learner.tell(rows, y[pool][rows])
        steps = {"budget": budget, "batch_size": batch_size, "test_every": BATCHES}
        return simulate_labelling(learner, y[pool], X[test], y[test], **steps).accuracy[-1]

    conformal = {"initial_size": initial_size, "calibration_size": CALIBRATION_ROWS}
    # The baselines read no p-value, so they train on every label and calibrate on a dummy row.
    plain = {"calibration": (X[pool[:1]], y[pool[:1]])}
    untied = {f"{name}, random ties": with_random_ties(f, seed) for name, f in SET_SIZES.items()}
    return {
        name: final_accuracy(measure, **options)
        for measures, options in [
            (IMPRECISION | SET_SIZES | untied, conformal),
            (BASELINES | {"random choice": "random"}, plain),
        ]
        for name, measure in measures.items()
    }


def main():
    folder, seeds = command_line(__doc__)
    results = {}
    for name, plan in PLANS.items():
        X, y = datasets.table(folder, name)
        results[name] = [one_seed(X, y, *plan, seed) for seed in seeds]
    print_comparisons(results, "`uncertainty`")


if __name__ == "__main__":
    main()
