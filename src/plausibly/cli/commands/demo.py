"""``plausibly demo``."""

import numpy as np

import plausibly
from plausibly.cli.terminal import show
from plausibly.evaluate import calibration_error, coverage, is_correct, threshold_rates

LEVELS = (0.1, 0.05, 0.02, 0.01)
SHOWN_LEVEL = 0.05
SOUGHT_DIGIT, RECALL = 8, 0.9


def demo() -> None:
    """Train small models on scikit-learn's data, calibrate them, and show what that buys."""
    from sklearn.datasets import load_digits
    from sklearn.linear_model import LogisticRegression

    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(digits))
    training, known, new = np.split(order, [100, 900])
    model = LogisticRegression(max_iter=1000).fit(images[training] / 16, digits[training])
    probs = model.predict_proba(images / 16)
    shifted = model.predict_proba(np.roll(images[new], 1, axis=1) / 16)

    calibration = plausibly.calibrate(probs[known], digits[known])
    prediction = calibration.predict(probs[new])
    show(
        f"A logistic regression, trained on {len(training)} of scikit-learn's digits, is right on "
        f"{is_correct(prediction, digits[new]).mean():.1%} of {len(new)} new ones.\n"
        f"We calibrate it on {len(known)} others."
    )
    answers = {
        "Which answers can I rule out?": _sets(calibration, prediction, images[new], digits[new]),
        "How likely is this one to be right?": _chances(probs, digits, known, new),
        "Can I promise a recall?": _recall(probs, digits, known, new),
        "How likely is it to exceed 200?": _exceedance(),
        "Does it still hold today?": _drift(calibration, probs[new], shifted, digits[new]),
        "With your own model's outputs:": [
            "plausibly calibrate calibration.csv --label label -o model.plausibly",
            "plausibly predict model.plausibly new.csv -o predictions.csv",
        ],
    }
    for question, lines in answers.items():
        show("\n".join(["", question, *(f"  {line}".rstrip() for line in lines)]))


def _sets(
    calibration: plausibly.ClassCalibration,
    prediction: plausibly.ClassPrediction,
    images: np.ndarray,
    digits: np.ndarray,
) -> list[str]:
    lines = [
        "Each image gets a set of digits. On average, at most alpha of the sets miss.",
        "",
        "alpha  promised  coverage  chance allows   mean set size",
    ]
    for alpha in LEVELS:
        result = coverage(prediction, digits, alpha, calibration=calibration)
        lines.append(
            f"{alpha:5}  {1 - alpha:8.1%}  {result.coverage:8.1%}  {result.band[0]:.1%} to "
            f"{result.band[1]:6.1%} {result.mean_size:13.2f}"
        )
    return [*lines, "", *_same_size(prediction, images, digits)]


def _chances(
    probs: np.ndarray, digits: np.ndarray, known: np.ndarray, new: np.ndarray
) -> list[str]:
    estimate = plausibly.calibrate_probabilities(probs[known], digits[known]).predict(probs[new])
    ranked = is_correct(estimate, digits[new])[np.argsort(estimate.uncertainty, kind="stable")]
    before, after = (calibration_error(chances, digits[new]) for chances in (probs[new], estimate))
    return [
        f"The model's confidence is off by {before:.1%} on average; calibrated, by {after:.1%}.",
        "Setting aside the most uncertain fifth of the rows raises accuracy to "
        f"{ranked[: len(ranked) * 4 // 5].mean():.1%}.",
    ]


def _recall(probs: np.ndarray, digits: np.ndarray, known: np.ndarray, new: np.ndarray) -> list[str]:
    chance, sought = probs[:, SOUGHT_DIGIT], digits == SOUGHT_DIGIT
    found = (probs[new].argmax(axis=1) == SOUGHT_DIGIT)[sought[new]].mean()
    rule = plausibly.calibrate_threshold(chance[known], sought[known], recall=RECALL)
    rates = threshold_rates(rule, chance[new], sought[new])
    return [
        f"The model finds {found:.1%} of the {SOUGHT_DIGIT}s. With a calibrated threshold:",
        *map(str, rates.checks),
        f"The price is that it flags {rates.false_positive_rate:.1%} of the other digits.",
    ]


def _exceedance() -> list[str]:
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import RidgeCV

    patients, progress = load_diabetes(return_X_y=True)
    predictions = RidgeCV().fit(patients[:200], progress[:200]).predict(patients)
    calibration = plausibly.calibrate_regression(predictions[200:400], progress[200:400])
    prediction = calibration.predict(predictions[400:401])
    region, chance = prediction.region(0.1), prediction.distribution.exceedance(200)
    return [
        f"A ridge regression puts a new patient's diabetes score at {prediction.point[0]:.0f}.",
        f"The 90% interval is {region.lower[0]:.0f} to {region.upper[0]:.0f}, and the chance of "
        f"more than 200 is {chance.lower[0]:.1%} to {chance.upper[0]:.1%}.",
    ]


def _drift(
    calibration: plausibly.ClassCalibration,
    probs: np.ndarray,
    shifted: np.ndarray,
    digits: np.ndarray,
) -> list[str]:
    """Watch the outputs on sound images, and then those on shifted ones."""
    sound = len(digits) // 2
    stream = np.concatenate([probs[:sound], shifted[sound:]])
    monitor = plausibly.online.DriftMonitor(calibration).update(stream, digits)
    return [
        f"From row {sound} on, the scanner shifts each image by one pixel.",
        f"A monitor of the labelled rows raises its alarm at row {monitor.alarm_row}.",
    ]


def _same_size(
    prediction: plausibly.ClassPrediction, images: np.ndarray, digits: np.ndarray
) -> list[str]:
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
    lines = [f"{left:30}{right}" for left, right in zip(*panels, strict=True)]
    return [f"At alpha {SHOWN_LEVEL} both of these get one digit, but only one is sure:", *lines]
