"""Paired comparison of measures over seeds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import as_finite


@dataclass(frozen=True)
class Comparison:
    """Results over seeds. Each dictionary is keyed by the names of the measures.

    Attributes
    ----------
    mean, standard_error
        Of each measure's results.
    difference, difference_error
        The mean and standard error of the measure minus the baseline, seed by seed.
    higher, lower
        On how many seeds the measure is above the baseline, and below it.
    p_value
        Of the two-sided Wilcoxon signed-rank test against the baseline.
    adjusted_p_value
        The same after Holm's correction for testing every other measure.
    """

    baseline: str
    seeds: int
    mean: dict[str, float]
    standard_error: dict[str, float]
    difference: dict[str, float]
    difference_error: dict[str, float]
    higher: dict[str, int]
    lower: dict[str, int]
    p_value: dict[str, float]
    adjusted_p_value: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes, ready for JSON."""
        return asdict(self)

    def to_markdown(self, *, scale: float = 1, digits: int = 2) -> str:
        """Return a table with a line for each measure. ``scale=100`` gives percentages."""

        def estimate(value: float, error: float, sign: str = "") -> str:
            return f"{scale * value:{sign}.{digits}f} ± {scale * error:.{digits}f}"

        lines = [["measure", "mean", f"minus {self.baseline}", "higher/lower", "p", "Holm p"]]
        lines.append(["---"] * len(lines[0]))
        for name, mean in self.mean.items():
            against = [
                estimate(self.difference[name], self.difference_error[name], "+"),
                f"{self.higher[name]}/{self.lower[name]}",
                f"{self.p_value[name]:.2g}",
                f"{self.adjusted_p_value[name]:.2g}",
            ]
            own = [str(name), estimate(mean, self.standard_error[name])]
            lines.append(own + ([""] * len(against) if name == self.baseline else against))
        cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
        return "\n".join(f"| {' | '.join(line)} |" for line in cells)

    def __repr__(self) -> str:
        return f"Comparison over {self.seeds} seeds\n{self.to_markdown(digits=4)}"


def standard_error(values: np.ndarray, axis: int) -> np.ndarray:
    """Return the standard error of the mean along an axis."""
    return values.std(axis=axis, ddof=1) / np.sqrt(values.shape[axis])


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false finding is at most the level.

    >>> holm(np.array([0.04, 0.01, 0.03]))
    array([0.06, 0.03, 0.06])
    """
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(p_values.size, 0, -1))
    return np.minimum(1, stepped)[np.argsort(order)]


def _signed_rank_p_value(differences: np.ndarray) -> float:
    from scipy.stats import wilcoxon

    nonzero = differences[differences != 0]
    return float(wilcoxon(nonzero).pvalue) if nonzero.size > 1 else 1.0


def compare(results: Mapping[str, Any], *, baseline: str | None = None) -> Comparison:
    """Compare each measure with a baseline, pairing their results by seed.

    Seeds that split one data set anew tell how a difference varies between splits of that data
    set, not between data sets. With fewer than 6 seeds no p-value can fall below 0.05.

    Parameters
    ----------
    results
        For each measure, one number a seed, such as the area under its accuracy-rejection curve.
    baseline
        The name of the measure to compare the others with; by default the first.

    Examples
    --------
    >>> areas = {"set size": [90, 91, 92, 90, 93, 91], "uncertainty": [91, 93, 95, 94, 98, 97]}
    >>> print(compare(areas).to_markdown())
    | measure | mean | minus set size | higher/lower | p | Holm p |
    | --- | --- | --- | --- | --- | --- |
    | set size | 91.17 ± 0.48 |  |  |  |  |
    | uncertainty | 94.67 ± 1.05 | +3.50 ± 0.76 | 6/0 | 0.031 | 0.031 |
    """
    columns = {
        name: to_numpy(as_finite(one, f"results[{name!r}]")) for name, one in results.items()
    }
    names = list(columns)
    shapes = {values.shape for values in columns.values()}
    if len(shapes) != 1 or len(shape := next(iter(shapes))) != 1 or shape[0] < 2:
        raise InputError(
            f"The results have shapes {sorted(shapes)}. Give every measure one number for each of "
            "the same two or more seeds."
        )
    baseline = names[0] if baseline is None else baseline
    if baseline not in columns:
        raise InputError(f"baseline={baseline!r} is not among the measures {preview(names)}.")
    table = np.array(list(columns.values()), dtype=np.float64)
    differences = table - columns[baseline]
    # The test ranks the differences, so rounding error must neither make one nor break a tie.
    ranked = np.round(differences / (np.abs(table).max() or 1), 12)
    p_values = np.array([_signed_rank_p_value(row) for row in ranked])
    others = np.array([name != baseline for name in names])
    adjusted = np.ones(len(names))
    adjusted[others] = holm(p_values[others])
    statistics = {
        "mean": table.mean(axis=1),
        "standard_error": standard_error(table, axis=1),
        "difference": differences.mean(axis=1),
        "difference_error": standard_error(differences, axis=1),
        "higher": (ranked > 0).sum(axis=1),
        "lower": (ranked < 0).sum(axis=1),
        "p_value": p_values,
        "adjusted_p_value": adjusted,
    }
    by_name = {key: dict(zip(names, row.tolist(), strict=True)) for key, row in statistics.items()}
    return Comparison(baseline, shape[0], **by_name)
