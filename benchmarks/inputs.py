"""Synthetic model outputs for the benchmarks."""

import numpy as np


def classifier_logits(rows, classes, seed=0):
    """Return the logits and labels of a model that is right about four times in five."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    logits = rng.standard_normal((rows, classes), np.float32).astype(np.float64)
    logits[np.arange(rows), labels] += np.sqrt(2 * np.log(classes)) + 0.4
    return 2 * logits, labels


def classifier_outputs(rows, classes, dtype=np.float64, seed=0):
    """Return the same model's probabilities and labels."""
    probs, labels = classifier_logits(rows, classes, seed)
    np.exp(probs, out=probs)
    probs /= probs.sum(axis=1, keepdims=True)
    return probs.astype(dtype, copy=False), labels
