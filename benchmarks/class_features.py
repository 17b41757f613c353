"""Classification: each feature and kind of input at three sizes."""

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import plausibly
from benchmarks.classification import ALPHA, all_close, everything, numpy_measures, numpy_p_values
from benchmarks.harness import clock, race
from benchmarks.inputs import classifier_outputs

SIZE = 20_000


def plain(name, known, labels, new, given=None):
    calibration = plausibly.calibrate(known, labels)
    scores = np.sort(-known[np.arange(len(known)), labels])
    return race(
        name,
        lambda: everything(calibration.predict(new if given is None else given)),
        lambda: numpy_measures(numpy_p_values(scores, -new), new.argmax(axis=1)),
        name="NumPy",
        check=all_close,
    )


def numpy_scores(score, probs):
    if score == "logits":
        shifted = probs - probs.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1, keepdims=True)) - shifted
    order = np.argsort(-probs, axis=1)
    ordered, ranks = np.take_along_axis(probs, order, axis=1), np.arange(probs.shape[1])
    if score == "margin":
        ordered = np.where(ranks, ordered[:, :1], ordered[:, 1:2]) - ordered
    elif score == "saps":
        ordered = np.where(ranks, ordered[:, :1] + 0.2 * (ranks - 1), 0)
    else:
        ordered = np.pad(ordered[:, :-1], ((0, 0), (1, 0))).cumsum(axis=1)
        ordered += (score == "raps") * 0.01 * np.maximum(ranks - 4, 0)
    scores = np.empty_like(probs)
    np.put_along_axis(scores, order, ordered, axis=1)
    return scores


def scored(name, score, known, labels, new):
    options = {"logits": True} if score == "logits" else {"score": score}
    if score == "logits":
        known, new = np.log(known), np.log(new)
    calibration = plausibly.calibrate(known, labels, **options)
    scores = np.sort(numpy_scores(score, known)[np.arange(SIZE), labels])
    return race(
        f"{name}, {score}: p-values",
        lambda: calibration.predict(new).p_values,
        lambda: numpy_p_values(scores, numpy_scores(score, new)),
        name="NumPy",
        check=assert_allclose,
    )


def modes(name, known, labels, new):
    rng = np.random.default_rng(2)
    scores = -known[np.arange(SIZE), labels]
    groups, new_groups = np.arange(SIZE) % 2000, rng.integers(2000, size=len(new))
    weights, new_weights = rng.lognormal(size=SIZE), rng.lognormal(size=(len(new), 1))
    by_group = np.sort(scores.reshape(-1, 2000).T, axis=1)
    by_class = [np.sort(scores[labels == label]) for label in range(new.shape[1])]
    order = np.argsort(scores)
    tail = np.append(weights[order][::-1].cumsum()[::-1], 0)

    def numpy_by_group():
        p_values = np.empty_like(new)
        members = np.split(np.argsort(new_groups), np.bincount(new_groups).cumsum())
        for knots, chosen in zip(by_group, members, strict=False):
            p_values[chosen] = numpy_p_values(knots, -new[chosen])
        return p_values

    def numpy_weighted():
        return (new_weights + tail[np.searchsorted(scores[order], -new)]) / (new_weights + tail[0])

    def numpy_by_class():
        return np.stack([numpy_p_values(*pair) for pair in zip(by_class, -new.T, strict=True)], 1)

    def numpy_smoothed():
        left, right = (np.searchsorted(scores[order], -new, side) for side in ("left", "right"))
        noise = np.random.default_rng([0, 1]).random((len(new), 2))[:, 1:]
        return (SIZE - right + noise * (1 + right - left)) / (SIZE + 1)

    for mode, options, extras, peer in [
        ("2,000 groups", {"groups": groups}, {"groups": new_groups}, numpy_by_group),
        ("weights", {"weights": weights}, {"weights": new_weights}, numpy_weighted),
        ("by class", {"by_class": True}, {}, numpy_by_class),
        ("smoothed", {"smooth": True}, {"rng": 0}, numpy_smoothed),
    ]:
        calibration = plausibly.calibrate(known, labels, **options)
        yield race(
            f"{name}, {mode}: p-values",
            lambda c=calibration, extras=extras: c.predict(new, **extras).p_values,
            peer,
            name="NumPy",
            check=assert_allclose,
        )


def one_size(cells):
    name = f"{cells:,} cells"
    known, labels = classifier_outputs(SIZE, 20, seed=3)
    new, new_labels = classifier_outputs(cells // 20, 20, seed=4)
    yield plain(f"{name}, 20 classes: everything", known, labels, new)
    yield plain(f"{name}, heavy ties: everything", known.round(2), labels, new.round(2))
    yield plain(f"{name}, strided: everything", known, labels, np.repeat(new, 2, axis=1)[:, ::2])
    yield plain(f"{name}, pandas: everything", known, labels, new, pd.DataFrame(new))
    yield plain(f"{name}, Polars: everything", known, labels, new, pl.DataFrame(new))
    for classes in (2, 20_000):
        yield plain(
            f"{name}, {classes:,} classes: everything",
            *classifier_outputs(1000, classes, seed=5),
            classifier_outputs(cells // classes, classes, seed=6)[0],
        )
    for score in ("logits", "aps", "raps", "saps", "margin"):
        yield scored(name, score, known, labels, new)
    yield from modes(name, known, labels, new)
    calibration = plausibly.calibrate(known, labels)
    yield clock(f"{name}: calibrate", lambda: plausibly.calibrate(new, new_labels))
    yield clock(f"{name}: sets", lambda: calibration.predict(new).sets(ALPHA))
    yield clock(f"{name}: to_frame", lambda: calibration.predict(new).to_frame(ALPHA))


def rows():
    for cells in (20_000, 2_000_000, 20_000_000):
        yield from one_size(cells)
