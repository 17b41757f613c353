"""The manual's example with the real package, which the ``forecasting`` group installs."""

import re
from pathlib import Path

import pytest

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "streams.md"


def test_the_manual_runs_with_statsforecast():
    pytest.importorskip("statsforecast")
    names = {}
    exec(re.search(r"```py\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1], names)
    assert abs(names["past"].covers(names["backtest"]["y"], 0.1).mean() - 0.9) < 0.02
    assert (names["coming"]["upper"] - names["coming"]["lower"]).between(0.1, 2).all()
    assert names["tracker"].waiting == 35
