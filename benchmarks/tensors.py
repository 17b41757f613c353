"""PyTorch and JAX: p-values, a region and both MMI."""

import jax.numpy as jnp
import numpy as np
import torch

import plausibly
from benchmarks.classification import ALPHA, everything
from benchmarks.harness import Row, race
from benchmarks.inputs import classifier_outputs


def check(ours, theirs):
    for our_part, their_part in zip(ours, theirs, strict=True):
        ours_here, theirs_here = (torch.as_tensor(x).cpu().float() for x in (our_part, their_part))
        torch.testing.assert_close(ours_here, theirs_here, atol=1e-5, rtol=0)


def on_cpu(classes):
    calibration = plausibly.calibrate(*classifier_outputs(10_000, classes, np.float32, seed=1))
    new, _ = classifier_outputs(10_000_000 // classes, classes, np.float32)
    for library, tensor in [("PyTorch", torch.as_tensor(new)), ("JAX", jnp.asarray(new))]:
        yield race(
            f"{len(new):,} x {classes:,}, {library} on the CPU",
            lambda tensor=tensor: [np.asarray(x) for x in everything(calibration.predict(tensor))],
            lambda: [np.asarray(x) for x in everything(calibration.predict(new))],
            name="NumPy input",
            check=lambda ours, theirs: check(map(np.array, ours), map(np.array, theirs)),
            within=1.2,
        )


@torch.compile
def by_hand(sorted_scores, probs):
    n = len(sorted_scores)
    counts = 1 + n - torch.searchsorted(sorted_scores, -probs)
    region = (counts > int((ALPHA + 1e-12) * (n + 1))).scatter(1, probs.argmax(1)[:, None], True)
    p_values = counts / (n + 1)
    contour = torch.nn.functional.pad(p_values.sort(1).values[:, :-1], (0, 1), value=1.0)
    return p_values, region, contour[:, -2], (contour.diff(dim=1) * contour[:, :-1]).sum(1)


def on_device(classes, device="cuda", cells=100_000_000):
    known, labels = classifier_outputs(10_000, classes, np.float32, seed=1)
    calibration = plausibly.calibrate(known, labels)
    scores = torch.as_tensor(np.sort(-known[np.arange(len(known)), labels]), device=device)
    new = torch.as_tensor(classifier_outputs(cells // classes, classes, np.float32)[0]).to(device)

    def finished(results):
        results[-1][-1].item()  # Reading the last result waits for the device.
        return results

    return race(
        f"{len(new):,} x {classes:,}, PyTorch on {device}",
        lambda: finished(everything(calibration.predict(new))),
        lambda: finished(by_hand(scores, new)),
        name="torch.compile",
        check=check,
        faster=2,
    )


def rows():
    for classes in (10, 100, 1000):
        yield from on_cpu(classes)
    if torch.cuda.is_available():
        yield from map(on_device, (10, 100, 1000))
    else:
        yield Row("100 million cells on a GPU", "not run: no GPU", target="2x faster")
