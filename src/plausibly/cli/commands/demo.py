"""``plausibly demo``."""

import numpy as np

import plausibly
from plausibly.cli.terminal import show
from plausibly.evaluate import coverage, is_correct

LEVELS = (0.1, 0.05, 0.02, 0.01)
SHOWN_LEVEL = 0.05


def demo() -> None:
    """Train a small model on handwritten digits, calibrate it, and show what that buys."""
    from sklearn.datasets import load_digits
    from sklearn.linear_model import LogisticRegression

    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(digits))
    training, held_out, new = np.split(order, [100, 900])
    model = LogisticRegression(max_iter=1000).fit(images[training] / 16, digits[training])
    probs = model.predict_proba(images / 16)

    calibration = plausibly.calibrate(probs[held_out], digits[held_out])
    prediction = calibration.predict(probs[new])

    correct = is_correct(prediction, digits[new])
    show(
        f"A logistic regression, trained on {len(training)} of scikit-learn's digits, is right on "
        f"{correct.mean():.1%} of {len(new)} new ones.\nCalibrated on {len(held_out)} others, it "
        "gives sets that hold the true digit at the rate you ask for:\n"
    )
    show("  alpha  promised  coverage  chance allows   mean set size")
    for alpha in LEVELS:
        result = coverage(prediction, digits[new], alpha, calibration=calibration)
        show(
            f"  {alpha:5}  {1 - alpha:8.1%}  {result.coverage:8.1%}  {result.band[0]:.1%} to "
            f"{result.band[1]:6.1%} {result.mean_size:13.2f}"
        )
    show(_same_size(prediction, images[new], digits[new]))
    ranked = correct[np.argsort(prediction.uncertainty, kind="stable")]
    show(
        f"\nSetting aside the most uncertain fifth of the rows raises accuracy to "
        f"{ranked[: len(ranked) * 4 // 5].mean():.1%}.\n\nWith your own model's outputs:\n"
        "  plausibly calibrate calibration.csv --label label -o model.plausibly\n"
        "  plausibly predict model.plausibly new.csv -o predictions.csv"
    )


def _same_size(
    prediction: plausibly.ClassPrediction, images: np.ndarray, digits: np.ndarray
) -> str:
    """Draw the least and the most uncertain of the rows whose set has one digit."""
    sets = prediction.sets(SHOWN_LEVEL)
    single = np.flatnonzero([len(members) == 1 for members in sets])
    doubt = prediction.uncertainty
    panels = [
        [
            *(
                "".join(2 * " .:*#"[int(ink) // 4] for ink in line)
                for line in images[row].reshape(8, 8)
            ),
            f"true digit   {digits[row]}",
            f"set          {sets[row]}",
            f"uncertainty  {doubt[row]:.3f}",
        ]
        for row in (single[doubt[single].argmin()], single[doubt[single].argmax()])
    ]
    lines = [f"  {left:30}{right}".rstrip() for left, right in zip(*panels, strict=True)]
    title = (
        f"Set size is not the whole story. At alpha {SHOWN_LEVEL}, both of these get a set of one:"
    )
    return "\n".join(["", title, "", *lines])
