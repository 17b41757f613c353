"""A `predict` and a `region` wait for a device once, and upload nothing. The CPU imitates one."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.overrides import TorchFunctionMode

from plausibly import InputError, calibrate, calibrate_regression

READS = {"__bool__", "__float__", "__int__", "__index__", "item", "tolist", "numpy", "cpu"}
SHAPED_BY_VALUES = {"nonzero", "unique", "masked_select", "bincount"}


class Device(TorchFunctionMode):
    """Every tensor claims to be on a GPU, and what would cross to or from one is recorded."""

    def __init__(self):
        super().__init__()
        self.syncs, self.uploads = [], []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cpu"):
            return torch.device("cuda") if function.__self__.__name__ == "device" else False
        if name == "__array__" or (name == "numpy" and not kwargs.get("force")):
            raise TypeError("NumPy cannot view a tensor on a device.")
        indices = args[1] if name == "__getitem__" else ()
        indices = indices if isinstance(indices, tuple) else (indices,)
        # Indexing by a mask or by a single number in a tensor reads that tensor.
        reads_index = any(
            torch.is_tensor(x) and (x.dtype == torch.bool or x.ndim == 0) for x in indices
        )
        if name in READS | SHAPED_BY_VALUES or reads_index:
            self.syncs.append(name)
        makes = name in ("as_tensor", "asarray", "tensor") and not torch.is_tensor(args[0])
        if makes or any(isinstance(x, np.ndarray) for x in (*args, *indices)):
            self.uploads.append(name)
        if kwargs.get("device") is not None:
            kwargs["device"] = "cpu"
        return function(*args, **kwargs)


def on_the_device(call):
    """Return the result and the traffic of a second call. The first uploads the calibration."""
    with Device():
        call()
    with Device() as device:
        result = call()
    assert len(device.syncs) == 1, device.syncs
    assert not device.uploads
    return result


@pytest.mark.parametrize("options", [{}, {"by_class": True}, {"consonance": "rescale"}], ids=str)
@pytest.mark.parametrize("kind", ["probs", "logits", "masses", "binary"])
@pytest.mark.parametrize("score", ["lac", "aps", "raps", "saps", "margin"])
def test_a_region_of_classes_takes_one_sync(score, kind, options, outputs):
    probs, labels = outputs(300, 2 if kind == "binary" else 4)
    logits = np.log(probs)
    logits[-1, 0] = -np.inf
    given = {"probs": probs, "logits": logits, "masses": 9 * probs, "binary": probs[:, 1]}[kind]
    options = options | {"logits": kind == "logits", "normalize": kind == "masses"}
    given = torch.as_tensor(given).float()
    calibration = calibrate(given[:200], labels[:200], score=score, **options)
    region = on_the_device(lambda: calibration.predict(given[200:]).region(0.2))
    assert_array_equal(region, calibration.predict(given[200:].numpy()).region(0.2))


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("score", ["absolute", "signed", "quantile"])
def test_intervals_take_one_sync(score, scaled, rng):
    center, y = torch.as_tensor(rng.normal(size=(2, 100)))
    given = torch.stack([center - 1, center + 1], 1) if score == "quantile" else center
    scale = 1 + center**2 if scaled else None
    calibration = calibrate_regression(given, y, score=score, scale=scale)
    region = on_the_device(lambda: calibration.predict(given, scale=scale).region(0.2))
    np.testing.assert_allclose(
        region.upper, calibration.predict(given, scale=scale).region(0.2).upper
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_bad_logits_are_still_refused_with_their_row(value, outputs):
    probs, labels = outputs(50)
    logits = torch.as_tensor(np.log(probs)).float()
    calibration = calibrate(logits, labels, logits=True)
    logits[7, slice(None) if value < 0 else 2] = value
    probs = torch.as_tensor(probs)
    with Device(), pytest.raises(InputError, match="Row 7"):
        calibration.predict(logits)
    with Device(), pytest.raises(InputError, match="these are probabilities"):
        calibration.predict(probs)


def test_rows_calibrated_on_the_cpu_tie_on_a_device_and_the_reverse(rng):
    logits = torch.as_tensor(rng.normal(0, 0.01, (200, 300)) - 12 * (np.arange(300) > 1)).float()
    logits[:, 0] += 3
    logits -= logits[:, :1].clone()
    labels = np.zeros(200, int)
    on_cpu = calibrate(logits, labels, logits=True)
    with Device():
        on_device = calibrate(logits, labels, logits=True)
        there = on_cpu.predict(logits).p_values
    assert (there >= on_cpu.predict(logits).p_values).all()
    np.testing.assert_allclose(
        on_device.reference.knots[:-1],
        on_device.predict(logits).scores[:, 0].sort().values,
        rtol=1e-13,
    )
