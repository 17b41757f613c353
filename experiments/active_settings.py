"""Active learning with other models, batches, scores and starting sizes.

``python -m experiments.active_settings DATA_FOLDER``
"""

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from experiments import datasets
from experiments.active_learning import CALIBRATION_ROWS, with_random_ties
from experiments.measures import (
    IMPRECISION,
    command_line,
    margin,
    print_comparisons,
    set_size,
    split,
)
from plausibly.estimators import ActiveLearner, simulate_labelling

MODELS = {
    "linear": lambda seed: LogisticRegression(tol=1e-3),
    "forest": lambda seed: RandomForestClassifier(10, random_state=seed),
}
# The score, the labels at first, the rows in a batch, and the labels in the end.
PLANS = {
    "one at a time": ("lac", 40, 1, 70),
    "tens": ("lac", 40, 10, 100),
    "tens, APS": ("aps", 40, 10, 100),
    "late start": ("lac", 300, 20, 400),
}


def one_seed(X, y, model, plan, seed):
    """Return the final accuracy of each way of asking. All start from the same random rows."""
    test, held_out, pool = split(len(y), seed, len(y) // 3, CALIBRATION_ROWS)
    score, initial_size, batch_size, budget = plan

    def final_accuracy(measure, score):
        learner = ActiveLearner(
            model(seed),
            X[pool],
            measure=measure,
            score=score,
            initial_size=initial_size,
            calibration=(X[held_out], y[held_out]),
            random_state=seed,
        )
        steps = {"budget": budget, "batch_size": batch_size, "test_every": budget}
        return simulate_labelling(learner, y[pool], X[test], y[test], **steps).accuracy[-1]

    sizes = {f"set size at {a}": with_random_ties(set_size(a), seed) for a in (0.01, 0.1, 0.3)}
    return {
        **{name: final_accuracy(measure, score) for name, measure in (IMPRECISION | sizes).items()},
        "margin": final_accuracy(margin, "lac"),
        "random choice": final_accuracy("random", "lac"),
    }


def late_start(folder, name, seeds):
    X, y = datasets.table(folder, name)
    return [one_seed(X / X.max(), y, MODELS["linear"], PLANS["late start"], seed) for seed in seeds]


def main():
    folder, seeds = command_line(__doc__)
    X, y = datasets.table(folder, "digits")
    for name, model in MODELS.items():
        results = {
            f"{name}: {title}": [one_seed(X / 16, y, model, plan, seed) for seed in seeds]
            for title, plan in PLANS.items()
        }
        print_comparisons(results, "`mmi_pi`")
    others = ("optdigits", "pendigits", "letter")
    print_comparisons({name: late_start(folder, name, seeds) for name in others}, "`mmi_pi`")


if __name__ == "__main__":
    main()
