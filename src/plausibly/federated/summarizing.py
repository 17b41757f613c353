"""A site's half of the protocol: count the scores in public bins, and add noise."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from plausibly._arrays.precision import HALF
from plausibly._inputs.class_columns import missing_columns
from plausibly._inputs.dask_collections import no_rows
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import as_numbers
from plausibly._inputs.types import Data, FilePath, Names, Seed
from plausibly.federated.bins import DEFAULT_BINS
from plausibly.federated.plan import Plan
from plausibly.federated.privacy_noise import check_epsilon, mechanism
from plausibly.federated.summary import Summary, check_site_name
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.real_scorer import RealScorer
from plausibly.scores.registry import RealScoreLike, ScoreLike
from plausibly.split.samples import Sample

DEFAULT_EPSILON = 1.0


def summarize(
    probs: Data,
    labels: Names,
    *,
    site: str,
    epsilon: float | None = None,
    not_private: bool = False,
    plan: Plan | FilePath | None = None,
    classes: Iterable[Hashable] | None = None,
    score: ScoreLike | None = None,
    logits: bool | None = None,
    normalize: bool | None = None,
    score_range: Data | None = None,
    rng: Seed | None = None,
) -> Summary:
    """Summarize one site's labelled rows for `merge`, with epsilon-differential privacy.

    Replacing any one row changes the probability of any summary by a factor of at most
    ``exp(epsilon)``. The number of rows is public, and the model is not protected. Each call draws
    new noise, so each summary that is released spends epsilon again.

    Parameters
    ----------
    probs, labels
        The outputs of the model that all sites share, on rows that it was not trained on, and the
        true classes.
    site
        A name that no other site uses.
    epsilon
        The privacy budget; 1 if left out. Sites may differ in it.
    not_private
        Whether to release the exact counts instead, which protects nobody.
    plan
        A `Plan` or its file. Without one, the bins are the default for these options.
    classes, score, logits, normalize
        As in `plausibly.calibrate`. A plan supplies them, and refuses others.
    score_range
        Where the scores lie. Only precomputed ones need it.
    rng
        For a randomised score. The privacy noise is never seeded.

    Examples
    --------
    >>> summarize([[0.9, 0.1], [0.3, 0.7]], [0, 1], site="north")
    Summary(site: 'north'; rows: 2; epsilon: 1; Plan(classification; classes: [0, 1]; ...))
    """
    release = _Release(site, epsilon, not_private, plan, "classification")
    options = release.options(classes=classes, score=score, logits=logits, normalize=normalize)
    # No row has a say in the classes.
    scorer = ClassScorer.infer(_without_rows(probs), **options)
    batch = {"probs": probs, "labels": labels}
    # The number of rows is published without noise, so no mask may have a say in it either.
    sample = Sample.of(scorer, [batch], rng, at_most=True, leave_out=False)
    if release.plan is not None and classes is None and scorer.columns:
        raise missing_columns(scorer.classes, scorer.columns)
    followed = Plan.for_classes(
        scorer.classes,
        score=scorer.score,
        logits=scorer.logits,
        normalize=scorer.normalize,
        binary=scorer.binary,
        bins=release.bins(score_range),
        score_range=score_range,
    )
    return release.of(sample.observed.scores, followed)


def summarize_regression(
    predictions: Data,
    targets: Data,
    *,
    site: str,
    epsilon: float | None = None,
    not_private: bool = False,
    plan: Plan | FilePath | None = None,
    score_range: Data | None = None,
    score: RealScoreLike | None = None,
    scale: Data | None = None,
) -> Summary:
    """`summarize` for real targets, with the same privacy.

    Parameters
    ----------
    predictions, targets, score, scale
        As in `plausibly.calibrate_regression`. A row's scale must not depend on the other rows.
    site, epsilon, not_private, plan
        As in `summarize`.
    score_range
        (low, high), or the size of a very large error; required without a plan. It is public, so
        take it from what is known of the target, never from these rows.

    Examples
    --------
    >>> summarize_regression([1.0, 2.0], [1.5, 1.0], site="north", score_range=10).plan
    Plan(regression; score: 'absolute'; targets: 1; bins: 64)
    """
    release = _Release(site, epsilon, not_private, plan, "regression")
    batch = {"predictions": predictions, "targets": targets, "scale": scale}
    options = release.options(score=score, scaled=scale is not None)
    scorer = RealScorer.infer(no_rows(predictions), no_rows(targets), **options)
    signed = len(scorer.score.tails) == 2
    sample = Sample.of(scorer, [batch], at_most=not signed, leave_out=False)
    if signed and sample.precision in HALF:
        raise InputError(
            f"One histogram cannot allow for {sample.precision} on both sides. "
            "Compute the predictions in float32, or use ",
            Option("score", "absolute"),
            ".",
        )
    followed = Plan.for_regression(
        score_range,
        score=scorer.score,
        scaled=scorer.scaled,
        targets=_targets(scorer, release.plan),
        bins=release.bins(score_range),
    )
    return release.of(sample.observed.scores[:, 1] if signed else sample.observed.scores, followed)


def _without_rows(probs: Any) -> Any:
    """Return outputs with their columns alone."""
    probs = no_rows(probs)
    return probs.head(0) if hasattr(probs, "head") else as_numbers(probs, "probs")[:0]


def _targets(scorer: RealScorer, plan: Plan | None) -> int | Iterable[Hashable]:
    """Return the plan's targets if these are they. A row's score is the same in any order."""
    names, count = scorer.target_names, max((1, *scorer.target_shape))
    planned = None if plan is None else plan.settings["targets"]
    if isinstance(planned, list) and len(planned) == count and set(names or ()) <= set(planned):
        return planned
    return names or count


class _Release:
    """The terms of a release, checked before any row is read."""

    def __init__(
        self,
        site: str,
        epsilon: float | None,
        not_private: bool,
        plan: Plan | FilePath | None,
        kind: str,
    ) -> None:
        check_site_name(site)
        if not isinstance(not_private, bool | np.bool_):
            raise InputError(Option("not_private", not_private), " must be True or False.")
        if not_private and epsilon is not None:
            raise InputError("An exact summary has no epsilon. Pass epsilon or not_private.")
        self.site = site
        self.epsilon = DEFAULT_EPSILON if epsilon is None else check_epsilon(epsilon)
        self.add_noise = None if not_private else mechanism(self.epsilon)
        self.plan = plan if plan is None or isinstance(plan, Plan) else Plan.load(plan)
        if self.plan is not None and self.plan.kind != kind:
            raise InputError(f"The plan is for {self.plan.kind}, not for {kind}.")

    def options(self, **given: Any) -> dict[str, Any]:
        """Fill in from the plan the options that were left out."""
        planned = {} if self.plan is None else self.plan.options()
        chosen = {name: planned.get(name) if v is None else v for name, v in given.items()}
        return {name: value for name, value in chosen.items() if value is not None}

    def bins(self, score_range: Data | None) -> int | tuple[float, ...]:
        if self.plan is None:
            return DEFAULT_BINS
        if score_range is not None:
            raise InputError("The plan has fixed the bins. Leave score_range out.")
        return self.plan.edges

    def of(self, scores: np.ndarray, plan: Plan) -> Summary:
        if self.plan is not None and (difference := plan.difference(self.plan)):
            raise InputError(f"These rows and options do not follow the plan: {difference}.")
        if not len(scores):
            raise InputError("There are no calibration rows. Pass at least one.")
        below = np.searchsorted(np.sort(scores).astype(np.float64), plan.edges, side="right")
        counts = np.diff(below, prepend=0, append=len(scores)).tolist()
        if self.add_noise is None:
            return Summary(self.site, len(scores), None, plan, counts)
        return Summary(self.site, len(scores), self.epsilon, plan, self.add_noise(counts))
