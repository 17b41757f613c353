"""The words that mark a column as a classifier's output."""

import re

WORD = re.compile(r"\d+|[A-Z]?[a-z]+(?=[A-Z][a-z]|[A-Z]$)|[^\W\d_]+|[^\s_]")
"""A number, a word, the ``prob`` of ``probCat``, or a sign."""

PROBABILITY = {"p", "pr", "prob", "probs", "proba", "probas", "probability", "probabilities"}
LOGIT = {"logit", "logits"}
SCORE = {"score", "scores"}
PREDICTED = {"pred", "preds", "predict", "predicted", "prediction", "predictions"}
FILLERS = {"y", "class", "label", "of", "is", "hat"}
NEGATIVE = {"0", "false", "no", "not", "non", "neg", "negative"}


def words(name: str) -> set[str]:
    """Return the words and numbers in a name.

    >>> sorted(words("y_predProba(1)"))
    ['1', 'pred', 'proba', 'y']
    """
    return {word.casefold() for word in WORD.findall(name) if word.isalnum()}


def output_words(*, logits: bool) -> set[str]:
    """Return the words for a model's output, which ``--logits`` says is no probability."""
    return (LOGIT if logits else PROBABILITY) | SCORE | PREDICTED


def may_hold_labels(name: str) -> bool:
    """Whether a name, such as ``y_pred``, would do as well for a column of predicted labels."""
    return words(name) <= PREDICTED | FILLERS


def says_only_output(name: str, *, logits: bool) -> bool:
    """Whether a name calls a column a model's output, and says nothing else.

    >>> says_only_output("y_score", logits=False), says_only_output("credit_score", logits=False)
    (True, False)
    """
    said = words(name) - FILLERS
    return bool(said) and said <= output_words(logits=logits)
