"""``python -m benchmarks [name ...]`` prints a table for each module here that has ``rows()``."""

import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.harness import print_table

names = sys.argv[1:] or [m.name for m in pkgutil.iter_modules(benchmarks.__path__)]
missed = 0
for name in names:
    if name != "__main__" and hasattr(
        module := importlib.import_module(f"benchmarks.{name}"), "rows"
    ):
        print(f"\n## {module.__doc__.splitlines()[0].rstrip('.')}\n")
        missed += print_table(module.rows())
print(f"\n{missed} targets missed")
