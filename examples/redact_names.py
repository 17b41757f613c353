"""Redact the names of people with a pretrained tagger, and know how often one slips through.

Usage: python examples/redact_names.py IEER_FOLDER

It needs `transformers`, and the news stories that `python -m nltk.downloader ieer` fetches.
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

import plausibly

MODEL, LONGEST = "dslim/bert-base-NER", 96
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


def main(probs, labels, splits=200):
    results, names = [], torch.where(labels == -100, -100, labels == KINDS.index("PER"))
    for seed in range(splits):
        known, new = np.array_split(np.random.default_rng(seed).permutation(len(labels)), 2)
        figures = []
        for joint, alpha in [(False, 0.01), (True, 0.1)]:
            calibration = plausibly.calibrate(probs[known], labels[known], ignore=-100, joint=joint)
            prediction = calibration.predict(probs[new])
            summary = plausibly.evaluate.coverage(prediction, labels[new], alpha)
            figures += [summary.coverage, summary.mean_size, summary.held]
        person = probs[..., KINDS.index("PER")]
        redaction = plausibly.calibrate_risk(person[known], names[known], loss="miss", ignore=-100)
        for hidden in (person[new] >= 0.5, redaction.predict(person[new]).region(0.01)):
            slipped = (names[new] == 1) & ~hidden
            figures += [slipped.any(dim=1).float().mean(), hidden[names[new] == 0].float().mean()]
        results.append(figures)
    means = iter(np.mean(results, axis=0))
    print(f"{len(labels):,} paragraphs, {(labels >= 0).sum():,} words, {splits} splits in half")
    for sets in ("words, alpha 0.01", "paragraphs, alpha 0.1"):
        print(
            f"{sets}: coverage {next(means):.3f}, size {next(means):.2f}, held in {next(means):.1%}"
        )
    for rule in ("probability 0.5", "alpha 0.01"):
        print(f"{rule}: a name slips in {next(means):.1%}; other words hidden {next(means):.2%}")


if __name__ == "__main__":
    main(*tag(list(paragraphs(Path(sys.argv[1])))))
