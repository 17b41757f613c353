"""Real ensembles, from member probabilities to every measure and decision rule.

``python -m experiments.ensemble_measures DATA_FOLDER`` reads ``cifar10_ensemble8.npz`` (outputs
published by C. Gupta and A. Ramdas, of models by J. Mukhoti et al.) and ``cifar100_netcal3.npz``
(F. Küppers, J. Kronenberger, A. Shantia and A. Haselhoff). Each holds ``probs`` (members, rows,
classes) and ``labels``. CIFAR is by A. Krizhevsky, V. Nair and G. Hinton and their labellers.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import plausibly
from plausibly import credal

ABSTENTION = 0.2


def measures(s):
    """Return every measure of each row; Hartley only where the events can be enumerated."""
    parts, intervals = credal.decompose(s), s.to_intervals()
    mean = s.members.mean(axis=1)
    return {
        "upper entropy (total)": parts.total,
        "lower entropy (aleatoric)": parts.aleatoric,
        "their difference (epistemic)": parts.epistemic,
        "Hartley": credal.hartley(s) if len(s.outcomes) <= 20 else None,
        "mutual information": credal.mutual_information(s),
        "MMI": credal.mmi(s),
        "MMI bound": credal.mmi_bound(s),
        "total variation to the mean": credal.iipm(s, mean),
        "intervals: upper entropy": credal.upper_entropy(intervals),
        "intervals: lower entropy": credal.lower_entropy(intervals),
        "intervals: MMI": credal.mmi(intervals),
        "size of the 90% region": s.highest_density_region(0.1).sum(axis=1),
        "1 - the mean's largest probability": 1 - mean.max(axis=1),
    }


def print_measures(ensembles):
    columns = {}
    for s, labels in ensembles.values():
        wrong = s.members.mean(axis=1).argmax(axis=1) != labels
        for name, values in measures(s).items():
            columns.setdefault(name, []).extend(
                ["-", "-"]
                if values is None
                else [f"{values.mean():.3f}", f"{roc_auc_score(wrong, values):.3f}"]
            )
    print("| measure |", " | ".join(f"{name} mean | AUROC" for name in ensembles), "|")
    print("|---" * (1 + 2 * len(ensembles)) + "|")
    for name, cells in columns.items():
        print(f"| {name} |", " | ".join(cells), "|")


def print_decisions(hull, labels):
    """Decide on the last 8,000 rows; the first 2,000 calibrate the conformal set."""
    mean, classes = hull.members.mean(axis=1), len(hull.outcomes)
    conformal = plausibly.calibrate(mean[:2000], labels[:2000]).predict(mean[2000:]).credal_set
    loss, labels = np.vstack([1 - np.eye(classes), np.full(classes, ABSTENTION)]), labels[2000:]
    print(
        "\n| set | abstains | loss | worst case in the set | loss when answering | its worst case |"
    )
    print("|---" * 6 + "|")
    sets = {"the mean alone": mean[2000:], "hull": hull[2000:], "conformal": conformal}
    for name, s in sets.items():
        with warnings.catch_warnings(action="ignore"):  # The table shows what it warns of.
            action = credal.gamma_minimax(s, loss)
            worst = credal.expected_loss(s, loss).upper[np.arange(len(labels)), action]
        suffered, answers = loss[action, labels], action < classes
        figures = [suffered, worst, suffered[answers], worst[answers]]
        cells = " | ".join(f"{figure.mean():.4f}" for figure in figures)
        print(f"| {name} | {1 - answers.mean():.1%} | {cells} |")
    print("\n| rule on the hull, with no abstention | mean classes kept | rows with one |")
    print("|---|---|---|")
    for rule in credal.interval_dominance, credal.maximality, credal.e_admissibility:
        kept = rule(hull[2000:], loss[:classes]).sum(axis=1)
        print(f"| {rule.__name__} | {kept.mean():.3f} | {np.mean(kept == 1):.1%} |")


def main(folder):
    ensembles = {}
    for name, file in ("CIFAR-10", "cifar10_ensemble8.npz"), ("CIFAR-100", "cifar100_netcal3.npz"):
        data = np.load(folder / file)
        ensembles[name] = credal.Hull(data["probs"].astype(float), member_axis=0), data["labels"]
    print_measures(ensembles)
    print_decisions(*ensembles["CIFAR-10"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
