"""The other half of the protocol: add the histograms, and allow for their noise."""

import os
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import asdict, dataclass
from math import fsum, sqrt
from typing import Any, Self

import numpy as np

from plausibly._inputs.errors import InputError, attempting
from plausibly._inputs.types import Consonance
from plausibly._saved.archive import load
from plausibly.federated import documents
from plausibly.federated.documents import SavedFederation
from plausibly.federated.plan import Plan
from plausibly.federated.privacy_noise import expected_shortfall, variance
from plausibly.federated.summary import Site, Summary, as_counts
from plausibly.federated.tails import noise_terms, tail_bounds
from plausibly.reference import Reference
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.real_scorer import RealScorer
from plausibly.scores.registry import as_real_score
from plausibly.split.calibration import Calibration
from plausibly.split.classification import ClassCalibration
from plausibly.split.regression import RealCalibration

_ZIP_SIGNATURE = b"PK"
LOGIT_SIZE = 128.0
"""The logits whose rounding to float32 is allowed for. How large a site's were is private."""

Source = Summary | Calibration | str | os.PathLike


def merge(
    summaries: Iterable[Source] | Source,
    *,
    exchangeable: bool = False,
    consonance: Consonance = "stretch",
) -> Any:
    """Return one calibration from the summaries of K sites with N rows in all.

    At every alpha, its region holds the truth with probability at least ``1 - alpha`` for a new row
    that comes from site k with probability ``(n_k + 1) / (N + K)``. That is an average over the
    rows, the sites and the noise. It promises nothing for a single site.

    Parameters
    ----------
    summaries
        Summaries, calibrations that were merged before, or the files of either. Neither their order
        nor their grouping changes the result, and merging spends no privacy.
    exchangeable
        Whether all sites draw their rows from one population, which allows smaller regions.
    consonance
        For classification, as in `plausibly.calibrate`.

    Returns
    -------
    ClassCalibration or RealCalibration
        ``provenance["federation"]`` holds the sites, the plan and the added counts.

    Examples
    --------
    >>> probs, labels = [[0.9, 0.1]] * 500, [0] * 500
    >>> summaries = [plausibly.federated.summarize(probs, labels, site=name) for name in "ab"]
    >>> merge(summaries).predict([[0.8, 0.2]]).sets(0.5)
    [[0]]
    """
    total = _add([summaries] if isinstance(summaries, Source) else summaries)
    plan, epsilons = total.plan, [site.epsilon for site in total.sites]
    rows, terms = sum(site.rows for site in total.sites), noise_terms(plan.bins)
    shortfall = expected_shortfall(epsilons, terms)
    new_rows = 1 if exchangeable else len(total.sites)

    options, edges, counts = plan.options(), np.array(plan.edges), np.array(total.counts, float)
    sides = [(edges, counts)]
    if options["score"] == "signed":  # The left score is minus the right one.
        sides.insert(0, (-edges[::-1], counts[::-1]))
    reference = Reference(
        knots=np.concatenate([np.append(inner, np.inf) for inner, _ in sides]),
        starts=plan.bins * np.arange(len(sides) + 1),
        mass=np.concatenate([tail_bounds(side, rows, shortfall) / new_rows for _, side in sides]),
        size=rows,
        parts=len(sides),
        count_noise=sqrt(terms * fsum(map(variance, epsilons))),
    )
    provenance = {
        "federation": total.describe(),
        "exchangeable": bool(exchangeable),
        "count_noise": reference.count_noise,
    }
    shared: dict[str, Any] = {"reference": reference, "provenance": provenance}
    if plan.kind == "classification":
        shape = (0,) if options.pop("binary") else (0, len(options["classes"]))
        scorer = ClassScorer.infer(np.empty(shape), **options)
        size = LOGIT_SIZE if scorer.logits else 0.0
        return ClassCalibration(scorer=scorer, logit_size=size, consonance=consonance, **shared)
    # A site cannot round one signed score up for both sides, so regions allow for its float32.
    score_precision = "float32" if len(sides) == 2 else "float64"
    return RealCalibration(
        scorer=_real_scorer(**options), score_precision=score_precision, **shared
    )


def _real_scorer(score: str, scaled: bool, targets: int | list[Hashable]) -> RealScorer:
    names, count = (tuple(targets), len(targets)) if isinstance(targets, list) else (None, targets)
    return RealScorer(
        score=as_real_score(score),
        scaled=scaled,
        target_shape=(count,) if count > 1 else (),
        target_names=names,
        columns=None if score == "quantile" else names,
    )


@dataclass(frozen=True)
class _Tally:
    """The counts of one or more sites, added up."""

    plan: Plan
    sites: tuple[Site, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, source: object) -> Self:
        if isinstance(source, str | os.PathLike):
            content = documents.read(source)
            merged = content.startswith(_ZIP_SIGNATURE)
            source = load(source) if merged else Summary.from_json(content)
        if isinstance(source, Summary):
            return cls(
                source.plan, (Site(source.site, source.rows, source.epsilon),), source.counts
            )
        provenance = source.provenance if isinstance(source, Calibration) else None
        if not isinstance(provenance, dict) or "federation" not in provenance:
            raise InputError(
                "It is neither a summary nor a merged calibration. Summarize that site's rows."
            )
        saved = SavedFederation.checked(provenance["federation"])
        sites, plan = tuple(Site(**site.fields()) for site in saved.sites), Plan.restore(saved.plan)
        return cls(plan, sites, as_counts(saved.counts, plan, sites))

    def describe(self) -> dict[str, Any]:
        sites = [asdict(site) for site in self.sites]
        return {"sites": sites, "plan": self.plan.describe(), "counts": list(self.counts)}


def _add(sources: Iterable[object]) -> _Tally:
    tallies: dict[str, _Tally] = {}
    seen_in: dict[str, str] = {}
    for position, source in enumerate(sources):
        name = (
            os.fspath(source) if isinstance(source, str | os.PathLike) else f"summaries[{position}]"
        )
        with attempting(f"merge {name}"):
            tally = _Tally.of(source)
            first = next(iter(tallies), name)
            if difference := tally.plan.difference(tallies.get(first, tally).plan):
                raise InputError(
                    f"Its plan differs from that of {first}: it has {difference}. "
                    "Every site must summarize with the same options, or the same plan."
                )
            for site in tally.sites:
                key = " ".join(unicodedata.normalize("NFKC", site.site).casefold().split())
                if key in seen_in:
                    raise InputError(
                        f"Site {site.site!r} is already in {seen_in[key]}, and its rows would "
                        "count twice. Leave one out, or give different sites different names."
                    )
                seen_in[key] = name
        tallies[name] = tally
    if not tallies:
        raise InputError("There is nothing to merge. Pass at least one summary.")
    parts = tallies.values()
    sites = sorted((site for part in parts for site in part.sites), key=lambda site: site.site)
    counts = tuple(map(sum, zip(*(part.counts for part in parts), strict=True)))
    return _Tally(next(iter(parts)).plan, tuple(sites), counts)
