"""Classification on PyTorch and JAX arrays: eager, compiled, and differentiated."""

import pickle
import re
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import plausibly
from plausibly import InputError, soft
from plausibly._arrays.libraries import home_of, to_numpy
from plausibly.scores import APS, LAC, RAPS, SAPS, Margin

MODES = {
    "lac": {},
    "aps": {"score": "aps"},
    "saps logits": {"score": "saps", "logits": True},
    "logits by class": {"logits": True, "by_class": True},
    "margin rescaled": {"score": "margin", "consonance": "rescale"},
    "own score, groups": {"score": lambda probs: -(probs**2), "groups": np.arange(200) % 2},
    "raps weights": {"score": "raps", "weights": np.linspace(1, 2, 200)},
}


def results(calibration, probs, extras):
    prediction = calibration.predict(probs, **extras)
    names = ("p_values", "label", "mmi_tv", "mmi_pi", "credibility", "uncertainty")
    regions = [prediction.region(0.1), prediction.region(0.6, allow_empty=True)]
    regions.append(prediction.credal_set.highest_density_region(0.2))
    return [*regions, *(getattr(prediction, name) for name in names)]


@pytest.fixture(params=MODES)
def check(request, outputs):
    """Assert that ``run(calibration, probs, extras)`` on converted arrays gives NumPy's results."""
    options = MODES[request.param]
    (probs, labels), new = outputs(200), outputs(20)[0].astype(np.float32)
    probs = probs.astype(np.float32)
    probs, new = (np.log(probs), np.log(new)) if "logits" in options else (probs, new)
    extras = {name: options[name][:20] for name in ("groups", "weights") if name in options}
    expected = results(plausibly.calibrate(probs, labels, **options), new, extras)

    def check(run, convert):
        calibration = plausibly.calibrate(convert(probs), convert(labels), **options)
        found = run(calibration, convert(new), {name: convert(v) for name, v in extras.items()})
        for ours, numpys in zip(found, expected, strict=True):
            assert home_of(ours) == home_of(convert(new))
            np.testing.assert_allclose(to_numpy(ours), numpys, atol=1e-6)

    return check


def test_arrays_come_back_as_they_came(check, asarray):
    check(results, asarray)


def test_the_path_for_devices_on_the_cpu(check, monkeypatch):
    monkeypatch.setattr("plausibly.scores.class_scorer.on_host", lambda values: False)
    check(results, torch.as_tensor)


def test_jit_with_the_calibration_as_an_argument(check):
    check(jax.jit(results), jnp.asarray)


def test_vmap(check):
    check(jax.jit(jax.vmap(results, in_axes=(None, 0, 0))), jnp.asarray)


@pytest.mark.filterwarnings("error:Dynamo detected")
def test_torch_compile(check):
    torch.compiler.reset()
    check(torch.compile(results, fullgraph=True, backend="eager"), torch.as_tensor)


def test_a_compiled_function_follows_its_calibration(outputs):
    def region(calibration, probs):
        return calibration.predict(probs).region(0.3)

    compiled = {jnp.asarray: jax.jit(region)}
    compiled[torch.as_tensor] = torch.compile(region, fullgraph=True, backend="eager")
    for rows in (30, 30, 50):
        probs, labels = outputs(rows)
        calibration, new = plausibly.calibrate(probs, labels), outputs(40)[0]
        for convert, function in compiled.items():
            np.testing.assert_array_equal(
                function(calibration, convert(new)), region(calibration, new)
            )


def test_predictions_and_calibrations_are_pytrees(outputs):
    probs, labels = outputs(99)
    probs = probs.astype(np.float32)
    calibration = plausibly.calibrate(probs, np.array([*"abcd"])[labels], classes=[*"abcd"])
    expected = calibration.predict(probs).sets(0.1)
    assert jax.jit(calibration.predict)(probs).sets(0.1) == expected
    assert jax.vmap(calibration.predict)(jnp.asarray(probs)).sets(0.1) == expected
    region = jax.jit(lambda prediction: prediction.region(0.1))(calibration.predict(probs))
    np.testing.assert_array_equal(region, calibration.predict(probs).region(0.1))
    moved = pickle.loads(pickle.dumps(jax.device_put(calibration)))
    assert moved.predict(torch.as_tensor(probs)).sets(0.1) == expected


def test_compiled_randomness_needs_a_key(outputs):
    probs, labels = outputs(50)
    calibration = plausibly.calibrate(probs, labels, smooth=True)
    smoothed = jax.jit(lambda x, rng: calibration.predict(x, rng=rng).p_values)
    first, second = (smoothed(probs, jax.random.key(seed)) for seed in (0, 1))
    assert 0 < abs(first - second).max() <= 2 / 51
    with pytest.raises(InputError, match="JAX key"):
        jax.jit(lambda x: calibration.predict(x, rng=0).p_values)(probs)


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
@pytest.mark.parametrize("logits", [False, True])
def test_half_precision(precision, logits, outputs):
    probs, labels = outputs(300)
    values = np.log(probs) if logits else probs
    for half in (
        torch.tensor(values).to(getattr(torch, precision)),
        jnp.asarray(values, precision),
    ):
        widened = to_numpy(half).astype(np.float32)
        found, expected = (
            plausibly.calibrate(x[:200], labels[:200], logits=logits).predict(x[200:]).region(0.1)
            for x in (half, widened)
        )
        assert type(found) is type(half)
        np.testing.assert_array_equal(found, expected)


def test_bad_tensors_are_refused(asarray, outputs):
    probs, labels = outputs(9)
    probs[4, 0] = np.nan
    with pytest.raises(InputError, match="Row 4"):
        plausibly.calibrate(asarray(probs), asarray(labels))


def test_a_data_loader_leaves_only_scores(rng):
    features, labels = torch.randn(4000, 3), torch.as_tensor(rng.integers(500, size=4000))
    model = torch.nn.Linear(3, 500)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(features, labels), 100)
    tracemalloc.start()
    streamed = plausibly.calibrate_batches(((model(x), y) for x, y in loader), logits=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 500 * 4 / 2
    whole = plausibly.calibrate(model(features), labels, logits=True)
    np.testing.assert_allclose(streamed.reference.knots, whole.reference.knots, rtol=1e-5)


@pytest.mark.parametrize("score", [LAC(), APS(), RAPS(free_ranks=1), SAPS(), Margin()], ids=str)
def test_gradients_equal_finite_differences(score, rng):
    def loss(logits):
        scores = score.of_logits(logits)
        p = soft.p_values(scores[:3, 0], scores[3:], temperature=0.3)
        return (soft.set_size(p, 0.4, temperature=0.1) + soft.mmi_tv(p) + soft.mmi_pi(p)).sum()

    logits = torch.tensor(rng.normal(size=(5, 3)), requires_grad=True)
    assert torch.autograd.gradcheck(loss, logits)
    expected = torch.autograd.grad(loss(logits), logits)[0]
    assert expected.abs().max() > 0
    np.testing.assert_allclose(jax.jit(jax.grad(loss))(to_numpy(logits)), expected, atol=1e-4)


def test_soft_measures_tend_to_the_exact_ones(outputs):
    (probs, labels), new = outputs(50), outputs(20)[0]
    prediction = plausibly.calibrate(probs, labels).predict(new)
    p = soft.p_values(-probs[np.arange(50), labels], -new, temperature=1e-9)
    np.testing.assert_allclose(p, prediction.p_values)
    np.testing.assert_allclose(soft.mmi_tv(p), prediction.mmi_tv)
    np.testing.assert_allclose(soft.mmi_pi(p), prediction.mmi_pi)
    sizes = prediction.region(0.2, allow_empty=True).sum(axis=1)
    np.testing.assert_allclose(soft.set_size(p, 0.2, temperature=1e-9), sizes)


def test_soft_p_values_take_calibration_scores_from_numpy(asarray):
    p_values = soft.p_values(np.arange(9.0), asarray([6.5]), temperature=0.01)
    assert home_of(p_values) == home_of(asarray([6.5]))
    np.testing.assert_allclose(to_numpy(p_values), [0.3], rtol=1e-6)


def test_draws_that_are_not_uniform_are_refused(outputs):
    probs, labels = outputs(2)
    calibration = plausibly.calibrate(probs, labels, smooth=True)
    with pytest.raises(InputError, match="Row 1 of rng"):
        calibration.predict(probs, rng=torch.tensor([[0.5, 0.5], [0.5, -2]]))


def test_large_results_reach_the_framework_whole(asarray, outputs):
    probs, labels = outputs(70_001)
    probs = probs.astype(np.float32)
    calibration = plausibly.calibrate(probs[:99], labels[:99])
    found, expected = calibration.predict(asarray(probs)), calibration.predict(probs)
    np.testing.assert_allclose(to_numpy(found.p_values), expected.p_values, rtol=1e-7)
    np.testing.assert_array_equal(to_numpy(found.region(0.1)), expected.region(0.1))


def test_the_training_example_runs(capsys):
    from examples.train_for_small_sets import main

    main(seeds=2, steps=3)
    coverages = re.findall(r"coverage (\S+),", capsys.readouterr().out)
    assert [float(coverage) > 0.95 for coverage in coverages] == [True, True]


def test_torch_compile_with_its_default_backend(outputs):
    def answer(classes, reals, logits):
        prediction = classes.predict(logits)
        return prediction.region(0.2), reals.predict(logits[:, 0]).region(0.2).upper

    probs, labels = outputs(100)
    logits = np.log(probs).astype(np.float32)
    calibrations = (
        plausibly.calibrate(logits, labels, logits=True),
        plausibly.calibrate_regression(logits[:, 0], logits[:, 1]),
    )
    torch.compiler.reset()
    found = torch.compile(answer, fullgraph=True)(*calibrations, torch.as_tensor(logits))
    np.testing.assert_equal([*map(to_numpy, found)], answer(*calibrations, logits))
