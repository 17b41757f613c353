"""The report on a threshold, on sets of labels, or on discoveries."""

from math import isnan

from plausibly._inputs.errors import InputError
from plausibly.evaluate import Rates
from plausibly.plot.page.report import environment

MOST_LABELS = 50


def risk_report(rates: Rates, *, title: str = "Were the promises kept?") -> str:
    """Return a self-contained HTML page like `report`, with the verdict on each promise.

    ``rates`` comes from `evaluate.threshold_rates`, `evaluate.set_risk` or
    `evaluate.discovery_rates`.

    >>> probs = np.arange(200) / 200
    >>> rule = plausibly.calibrate_threshold(probs, probs >= 0.5, recall=0.9)
    >>> rates = plausibly.evaluate.threshold_rates(rule, probs + 0.001, probs >= 0.5)
    >>> "The guarantee held" in risk_report(rates)
    True
    """
    if not isinstance(rates, Rates):
        raise InputError(
            f"rates is a {type(rates).__name__}. Pass the result of evaluate.threshold_rates, "
            "evaluate.set_risk or evaluate.discovery_rates."
        )
    present = [line for line in rates.by_label or () if not isnan(line.recall)]
    labels = sorted(present, key=lambda line: line.recall)
    findings = {"labels": labels[:MOST_LABELS], "more": len(labels[MOST_LABELS:])}
    section = environment().get_template("rates.html").render(summary=rates, **findings)
    page = environment().get_template("page.html")
    return page.render(summary=rates, title=title, sections=[section])
