import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_example_draws_the_images_of_the_manual(tmp_path):
    runpy.run_path(str(ROOT / "examples" / "figures.py"))["main"](tmp_path)
    drawn = {path.name for path in tmp_path.iterdir()}
    assert "overview.png" in drawn
    assert drawn <= {path.name for path in (ROOT / "docs" / "images").iterdir()}
