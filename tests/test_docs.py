"""The examples of the manual run, page by page, in an empty folder.

A ``python`` block is executed, a ``pycon`` block is a doctest, and an ``sh`` block whose first
command is ``plausibly`` goes to the shell. The blocks of a page share their variables and files.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|pycon|sh(?=\nplausibly ))\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    str(page.relative_to(ROOT)): blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    variables = {"__name__": "example"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for language, code in PAGES[page]:
        if language == "python":
            exec(compile(code, page, "exec"), variables)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, variables, page, page, 0)
            assert runner.run(test, clear_globs=False).failed == 0
            variables.update(test.globs)
        else:
            subprocess.run(["sh", "-ec", code], check=True)
