"""Redact the names of people with a pretrained tagger, and know how often one slips through.

Usage: python examples/redact_names.py IEER_FOLDER

It needs `torch`, `transformers`, and the news stories that `python -m nltk.downloader ieer`
fetches. It prints its results, and draws redaction.png in the current folder.
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from transformers import AutoModelForTokenClassification, AutoTokenizer

import plausibly

MODEL, LONGEST = "dslim/bert-base-NER", 96
ALPHAS = [0.005, 0.01, 0.02, 0.03, 0.05]
KINDS = ["O", "PER", "ORG", "LOC"]
MARKUP = re.compile(r'<b_enamex\s+type="(\w+)"[^>]*>(.*?)<e_enamex>|<[^>]*>|([^<]+)', re.DOTALL)


def paragraphs(folder):
    """Yield the words of each paragraph, and the kind of name that each belongs to."""
    for file in sorted(folder.glob("*_1998*")):
        for story in re.findall(r"<TEXT>(.*?)</TEXT>", file.read_text(), re.DOTALL):
            for paragraph in story.split("\n\t"):
                tagged = [
                    (word, KINDS.index(kind[:3] or "O"))
                    for kind, name, plain in MARKUP.findall(paragraph)
                    for word in re.findall(r"\w+|\S", re.sub("<[^>]*>", "", name or plain))
                ]
                if tagged:
                    yield tuple(zip(*tagged, strict=True))


@torch.inference_mode()
def tag(rows):
    """Return each token's probability of each kind, and its label: -100 unless it starts a word."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForTokenClassification.from_pretrained(MODEL).eval()
    # The model tells a name's first word from the others, and knows one more kind than the stories.
    tags = [model.config.id2label[column][2:] for column in range(model.config.num_labels)]
    merge = torch.eye(len(KINDS))[[KINDS.index(kind) if kind in KINDS else 0 for kind in tags]]
    probs, labels = (
        torch.zeros(len(rows), LONGEST, len(KINDS)),
        torch.full((len(rows), LONGEST), -100),
    )
    for batch in np.array_split(np.argsort([len(words) for words, _ in rows]), len(rows) // 16):
        texts = [list(rows[row][0]) for row in batch]
        options = {"padding": True, "truncation": True, "max_length": LONGEST}
        tokens = tokenizer(texts, is_split_into_words=True, return_tensors="pt", **options)
        outputs = model(**tokens).logits.softmax(dim=-1) @ merge
        probs[batch, : outputs.shape[1]] = outputs
        for place, row in enumerate(batch):
            words = tokens.word_ids(place)
            for word in set(words) - {None}:
                labels[row, words.index(word)] = rows[row][1][word]
    probs[probs.sum(dim=-1) == 0] = 1 / len(KINDS)
    return probs, labels


def measure_sets(probs, labels, known, new, alpha, joint):
    """Return the coverage and the mean size of the sets of kinds."""
    calibration = plausibly.calibrate(probs[known], labels[known], ignore=-100, joint=joint)
    summary = plausibly.evaluate.coverage(calibration.predict(probs[new]), labels[new], alpha)
    return summary.coverage, summary.mean_size


def measure_redaction(person, names, known, new):
    """Return the paragraphs that leak and the other words hidden, at 0.5 and then at each alpha."""
    redaction = plausibly.calibrate_risk(person[known], names[known], loss="miss", ignore=-100)
    prediction = redaction.predict(person[new])
    return [
        (
            ((names[new] == 1) & ~hidden).any(dim=1).float().mean(),
            hidden[names[new] == 0].float().mean(),
        )
        for hidden in [person[new] >= 0.5, *map(prediction.region, ALPHAS)]
    ]


def draw(rates):
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    axes = figure.subplots(1, 2)
    titles = ["paragraphs in which a name slips", "other words hidden"]
    for ax, title, (usual, *calibrated) in zip(axes, titles, rates.T, strict=True):
        ax.plot(ALPHAS, calibrated, "o-", label="region(alpha)")
        ax.axhline(usual, color="C1", label="probability at least 0.5")
        ax.set(title=title, xlabel="alpha")
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0].plot(ALPHAS, ALPHAS, "k--", linewidth=1, label="promised")
    axes[0].legend(frameon=False, fontsize="small")
    return figure


def main(probs, labels, splits=200):
    orders = [np.random.default_rng(seed).permutation(len(labels)) for seed in range(splits)]
    halves = [np.array_split(order, 2) for order in orders]
    print(f"{len(labels):,} paragraphs, {(labels >= 0).sum():,} words, {splits} splits in half")
    for unit, alpha, joint in [("words", 0.01, False), ("paragraphs", 0.1, True)]:
        results = [measure_sets(probs, labels, *split, alpha, joint) for split in halves]
        coverage, size = np.mean(results, axis=0)
        print(f"{unit}, alpha {alpha}: coverage {coverage:.3f}, size {size:.2f}")

    person = probs[..., KINDS.index("PER")]
    names = torch.where(labels == -100, -100, labels == KINDS.index("PER"))
    rates = np.mean([measure_redaction(person, names, *split) for split in halves], axis=0)
    rules = ["probability 0.5", *(f"alpha {alpha}" for alpha in ALPHAS)]
    for rule, (slipped, hidden) in zip(rules, rates, strict=True):
        print(f"{rule}: a name slips in {slipped:.1%}; other words hidden {hidden:.2%}")
    draw(rates).savefig("redaction.png")


if __name__ == "__main__":
    main(*tag(list(paragraphs(Path(sys.argv[1])))))
