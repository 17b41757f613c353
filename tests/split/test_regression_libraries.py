"""Split regression on PyTorch and JAX arrays: the same regions, compiled or not."""

import numpy as np
import pytest

from plausibly._arrays.libraries import home_of, to_numpy
from plausibly.split.regression import calibrate_regression

CASES = {
    "absolute": ("absolute", (), []),
    "signed": ("signed", (), ["scale", "groups"]),
    "quantile": ("quantile", (2,), ["scale", "weights"]),
}


def problem(rng, case, rows=30):
    """Return the score, then outputs, targets and options in float32."""
    score, targets, names = CASES[case]
    center, y = rng.normal(size=(2, rows, *targets)).astype(np.float32)
    options = {
        "scale": rng.uniform(1, 2, y.shape).astype(np.float32),
        "groups": 3 + np.arange(rows) % 2,
        "weights": rng.uniform(1, 2, rows).astype(np.float32),
    }
    outputs = np.stack([center - 1, center + 1], axis=-1) if score == "quantile" else center
    return score, outputs, y, {name: options[name] for name in names}


def converted(options, convert):
    return {name: convert(values) for name, values in options.items()}


def answers(calibration, outputs, y, options):
    prediction = calibration.predict(outputs, **options)
    region = prediction.region(0.2)
    found = [region.lower, region.upper, region.size, region.contains(y), prediction.p_value(y)]
    if not options:  # With groups or weights, each further look-up is slow to compile.
        found += [prediction.credal_set.lower((-1, 1.5)), *prediction.credal_set.cdf(y)]
    return found


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(to_numpy(ours), theirs, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_arrays_come_back_as_they_came(rng, asarray, case):
    score, outputs, y, options = problem(rng, case)
    plain = calibrate_regression(outputs, y, score=score, **options)
    arguments = asarray(outputs), asarray(y), converted(options, asarray)
    own = calibrate_regression(*arguments[:2], score=score, **arguments[2])
    for calibration in (own, plain):
        found = answers(calibration, *arguments)
        prediction = calibration.predict(arguments[0], **arguments[2])
        found += [prediction.point, prediction.mmi_pi, prediction[[3, 1]].uncertainty]
        assert {home_of(values) for values in found} == {home_of(arguments[0])}
        assert to_numpy(found[0]).dtype == np.float32
        assert_same(found[:-3], answers(plain, outputs, y, options))


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_half_precision(library, precision):
    module = pytest.importorskip(library)
    half = getattr(module, precision)
    y = module.asarray(np.arange(1.0, 20), dtype=half)
    region = calibrate_regression(0 * y, y).predict(y[:1]).region(0.1)
    assert (region.pieces(0), type(region.lower)) == ([(-17, 19)], type(y))
    rounded = module.asarray([0.2], dtype=half)
    assert calibrate_regression([0.2] * 19, [0.9] * 19).predict(rounded).region(0.1).contains(0.9)


def test_the_rank_is_exact_past_the_integers_of_float32(asarray):
    n = 2**24 + 3
    y = np.zeros(n, np.float32)
    misses = (n + 1) // 10
    y[: misses + 1] = 2
    y[misses - 1 : misses + 1] = [1.5, 1]
    calibration = calibrate_regression(asarray(0 * y), asarray(y))
    assert calibration.predict(asarray(y[-1:])).region(0.1).pieces(0) == [(-1.5, 1.5)]


@pytest.mark.parametrize("case", CASES)
def test_jax_compiles_and_maps_prediction(rng, case):
    jax = pytest.importorskip("jax")
    score, outputs, y, options = problem(rng, case)
    calibration = calibrate_regression(outputs, y, score=score, **options)
    _, *arguments = problem(rng, case, 20)
    expected = answers(calibration, *arguments)
    assert_same(jax.jit(answers)(calibration, *arguments), expected)
    assert_same(jax.jit(jax.vmap(lambda *row: answers(calibration, *row)))(*arguments), expected)
    assert_same(answers(calibration, *arguments), expected)


def test_predictions_and_regions_are_pytrees(rng):
    jax = pytest.importorskip("jax")
    _, outputs, y, _ = problem(rng, "absolute")
    calibration = calibrate_regression(outputs, y)
    expected = calibration.predict(outputs).region(0.2)
    for prediction in [jax.jit(calibration.predict)(outputs), calibration.predict(outputs)]:
        region = jax.jit(lambda prediction: prediction.region(0.2))(prediction)
        assert_same([region.upper, prediction.region(0.2).upper], [expected.upper] * 2)
    moved = jax.device_put(calibration).predict(outputs).region(0.2)
    np.testing.assert_array_equal(moved.lower, expected.lower)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("error:Dynamo detected")
def test_torch_compiles_prediction_as_one_graph(rng, case):
    torch = pytest.importorskip("torch")
    score, outputs, y, options = problem(rng, case)
    calibration = calibrate_regression(outputs, y, score=score, **options)
    _, outputs, y, options = problem(rng, case, 20)
    torch.compiler.reset()
    compiled = torch.compile(answers, fullgraph=True, backend="eager")
    tensors = torch.asarray(outputs), torch.asarray(y), converted(options, torch.asarray)
    assert_same(compiled(calibration, *tensors), answers(calibration, outputs, y, options))


def test_gradients_flow_from_the_ends_to_predictions_and_scales():
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    calibration = calibrate_regression(np.zeros(19), np.arange(1, 20), scale=1.0)

    def upper(center, scale):
        return calibration.predict(center, scale=scale).region(0.1).upper.sum()

    inputs = [torch.ones(2, requires_grad=True) for _ in range(2)]
    assert_same(torch.autograd.grad(upper(*inputs), inputs), [[1, 1], [18, 18]])
    only_scale = torch.autograd.grad(upper(inputs[0].detach(), inputs[1]), inputs[1])
    assert_same(only_scale, [[18, 18]])
    ones = jax.numpy.ones(2)
    assert_same(jax.grad(upper, (0, 1))(ones, ones), [[1, 1], [18, 18]])
    assert_same([jax.grad(upper, 1)(ones, ones)], [[18, 18]])
