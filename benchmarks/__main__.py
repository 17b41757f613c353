"""``python -m benchmarks [name ...]`` prints a table for each module here that has ``rows()``."""

import importlib
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import print_table

names = sys.argv[1:] or [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[!_]*.py"))
    if "\ndef rows(" in path.read_text(encoding="utf-8")
]
if len(names) == 1:
    module = importlib.import_module(f"benchmarks.{names[0]}")
    print(f"\n## {module.__doc__.splitlines()[0].rstrip('.')}\n")
    print(f"\nTargets missed: {print_table(module.rows())}")
else:
    # A process for each table, so that none inherits another's compiled code or heap.
    for name in names:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
