"""Reading the public data sets that docs/experiments/index.md describes."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

DEBIAN_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def outputs(folder, name):
    """Return stored probabilities and labels. An ensemble's are (model, row, class)."""
    with np.load(folder / f"{name}.npz") as stored:
        return stored["probs"], stored["labels"]


def table(folder, name):
    """Return the features and class numbers of "digits", "optdigits", "pendigits" or "letter"."""
    if name == "digits":
        from sklearn.datasets import load_digits

        return load_digits(return_X_y=True)
    frame = pl.read_csv(folder / f"{name}.csv.gz").drop("split", strict=False)
    labels = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    return frame.drop("label").to_numpy(order="c").astype(float), labels


def fashion_mnist(folder, part):
    """Return the pixels, from 0 to 1, and the labels of the part "train" or "t10k"."""
    own = folder / "fashion-mnist"
    source = own if own.is_dir() else DEBIAN_FASHION_MNIST

    def read(name, header):
        content = gzip.decompress((source / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    pixels = read("images-idx3", 16).reshape(-1, 28 * 28)
    return pixels / np.float32(255), read("labels-idx1", 8).astype(int)


def regression_table(folder, name):
    """Return the numeric features and the target of "airfoil", "energy", "wine" or "housing"."""
    file, separator, target, dropped = {
        "airfoil": ("airfoil.csv", ",", "sound_pressure_level", []),
        "energy": ("energy.csv", ",", "heating_load", ["cooling_load"]),
        "wine": ("winequality-red.csv", ";", "quality", []),
        "housing": ("california_housing.csv.gz", ",", "median_house_value", ["ocean_proximity"]),
    }[name]
    frame = pl.read_csv(folder / file, separator=separator, infer_schema_length=None)
    frame = frame.drop(dropped).drop_nulls()
    return frame.drop(target).to_numpy(), frame[target].to_numpy()


def heart_disease(folder):
    """Return the features (NaN where missing), whether each patient is ill, and the hospital."""
    frame = pl.read_csv(folder / "heart_disease_4sites.csv", infer_schema_length=None)
    features = (
        frame.drop("site", "num").cast(pl.Float64).with_columns(pl.col("chol").replace(0, None))
    )
    return features.to_numpy(), (frame["num"] > 0).to_numpy().astype(int), frame["site"].to_numpy()
