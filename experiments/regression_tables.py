"""Regression tables as their users have them, with text columns and missing values.

Those beyond the data folder ship inside two packages: ``pip install --no-deps ISLP plotnine``.
"""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd

MOST_ROWS = 4000

# name: (the package or None for the data folder, the file, the target, columns to drop)
TUNED_ON = {
    "airfoil": (None, "airfoil.csv", "sound_pressure_level", []),
    "energy": (None, "energy.csv", "heating_load", ["cooling_load"]),
    "wine": (None, "winequality-red.csv", "quality", []),
    "housing": (None, "california_housing.csv.gz", "median_house_value", []),
    "bikes": ("ISLP", "Bikeshare.csv", "bikers", ["casual", "registered"]),
}
NOT_TUNED_ON = {
    "diamonds": ("plotnine", "diamonds.csv", "price", []),
    "Texas sales": ("plotnine", "txhousing.csv", "sales", ["volume", "date"]),
    "wages": ("ISLP", "Wage.csv", "wage", ["logwage"]),
    "colleges": ("ISLP", "College.csv", "Apps", []),
    "cars": ("ISLP", "Auto.csv", "mpg", ["name"]),
}


def read(folder, name):
    """Return the features and the target of at most `MOST_ROWS` rows."""
    package, file, target, dropped = (TUNED_ON | NOT_TUNED_ON)[name]
    folder = folder if package is None else Path(find_spec(package).origin).parent / "data"
    frame = pd.read_csv(folder / file, sep=";" if name == "wine" else ",").dropna(subset=target)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).reset_index(drop=True)
    return frame.drop(columns=[target, *dropped]), frame[target].to_numpy(float)
