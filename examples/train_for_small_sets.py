"""Train a small network for small conformal sets, and compare it with cross-entropy alone.

Each mini-batch is cut in two: one half stands in for the calibration rows of the other. The loss is
only a stand-in, so both networks are calibrated afresh on rows that neither was trained on.
"""

import numpy as np
import torch
from sklearn.datasets import load_digits

import plausibly
from plausibly import soft
from plausibly.scores import LAC

ALPHA = 0.02


def soft_set_size(logits, labels):
    scores, half = LAC().of_logits(logits), len(labels) // 2
    known = scores[torch.arange(half), labels[:half]]
    p_values = soft.p_values(known, scores[half:], temperature=1.0)
    return soft.set_size(p_values, ALPHA, temperature=ALPHA / 2).mean()


def train(features, labels, size_weight, seed, steps):
    torch.manual_seed(seed)
    # Three hidden units cannot separate ten digits, so it matters what the network gives up.
    network = torch.nn.Sequential(torch.nn.Linear(64, 3), torch.nn.Tanh(), torch.nn.Linear(3, 10))
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.02, weight_decay=0.05)
    for _ in range(steps):
        batch = torch.randperm(len(labels))[:400]
        logits = network(features[batch])
        loss = torch.nn.functional.cross_entropy(logits, labels[batch])
        if size_weight:
            loss = loss + size_weight * soft_set_size(logits, labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return network


def main(seeds=10, steps=400):
    images, digits = load_digits(return_X_y=True)
    features, labels = torch.tensor(images / 16, dtype=torch.float32), torch.tensor(digits)
    results = np.empty((2, seeds, 2))
    for seed in range(seeds):
        order = torch.as_tensor(np.random.default_rng(seed).permutation(len(labels)))
        fit, known, new = order.tensor_split([900, 1350])
        for method, size_weight in enumerate([0, 1.5]):
            network = train(features[fit], labels[fit], size_weight, seed, steps)
            calibration = plausibly.calibrate(network(features[known]), labels[known], logits=True)
            prediction = calibration.predict(network(features[new]))
            summary = plausibly.evaluate.coverage(prediction, labels[new], ALPHA)
            results[method, seed] = summary.coverage, summary.mean_size
    for name, result in zip(["cross-entropy", "with soft set size"], results, strict=True):
        print("{:20} coverage {:.3f}, mean set size {:.2f}".format(name, *result.mean(axis=0)))
    change = results[1, :, 1] - results[0, :, 1]
    error = change.std(ddof=1) / np.sqrt(seeds)
    print(f"change in set size: {change.mean():+.2f} (standard error {error:.2f}, {seeds} seeds)")


if __name__ == "__main__":
    main()
