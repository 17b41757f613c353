"""``plausibly merge``."""

from pathlib import Path

from plausibly import federated
from plausibly._inputs.errors import warn
from plausibly._inputs.names import preview
from plausibly._inputs.types import Consonance
from plausibly.cli.options import Output
from plausibly.cli.paths import check_output
from plausibly.cli.terminal import count, say


def merge(
    summaries: list[Path],
    /,
    *,
    output: Output,
    exchangeable: bool = False,
    consonance: Consonance = "stretch",
) -> None:
    """Merge the summaries of several sites into one calibration.

    Its guarantee is for a row drawn from the mixture of the sites, not for any one site.

    Parameters
    ----------
    summaries
        Files written by summarize, or by an earlier merge, in any order.
    output
        The calibration file to write.
    exchangeable
        All sites draw their rows from one population, which allows slightly smaller regions.
    consonance
        Raise a row's best p-value to 1 (stretch), or divide by it (rescale).
    """
    check_output(output, summaries)
    calibration = federated.merge(summaries, exchangeable=exchangeable, consonance=consonance)
    calibration.save(output)
    sites = calibration.provenance["federation"]["sites"]
    if exact := [site["site"] for site in sites if site["epsilon"] is None]:
        warn(f"The counts of {preview(exact)} are exact, so {output} is not private either.")
    say(
        f"Merged {count(len(sites), 'site')} ({preview([site['site'] for site in sites])}) with "
        f"{count(calibration.size, 'row')}. Wrote {output}."
    )
