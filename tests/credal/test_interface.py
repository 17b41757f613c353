"""Batches, names, array libraries and refusals."""

import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plausibly import InputError, calibrate, credal
from plausibly._arrays.libraries import home_of, to_numpy
from tests.credal.cases import (
    KINDS,
    batch,
    belief,
    capacity,
    contamination,
    every_kind,
    hull,
    intervals,
    pbox,
    possibility,
)

F, EVENT = np.array([2.0, -1, 0.5]), np.array([True, False, True])
LOSS = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0], [0.55, 0.55, 0.55]])
CALLS = [
    lambda s: s.lower(EVENT),
    lambda s: s.upper([1]),
    lambda s: s.lower_expectation(F),
    lambda s: s.upper_bounds,
    lambda s: s.plausible_outcomes(0.3),
    lambda s: s.highest_density_region(0.3),
    lambda s: s.contains([0.3, 0.3, 0.4]),
    lambda s: s.contaminate(0.1).includes(s),
    lambda s: s.coarsen(0.25).lower_bounds,
    lambda s: s.union(credal.Possibility([0, 1, 0.5])).lower(EVENT),
    lambda s: s.union(s).upper(EVENT),
    lambda s: s.condition([0, 1]).upper_expectation(F),
    lambda s: s.to_capacity().mobius(),
    lambda s: s.to_hull().upper_expectation(F),
    lambda s: credal.choquet(F, s),
    lambda s: credal.iipm(s, credal.Contamination([0.2, 0.3, 0.5], 0.1)),
    lambda s: credal.iipm(s, [0.2, 0.3, 0.5], functions="kernel"),
    lambda s: credal.mmi(s, functions=LOSS),
    lambda s: credal.lower_entropy_bounds(s).lower,
    lambda s: credal.decompose(s).epistemic,
    lambda s: credal.hurwicz(s, LOSS),
    lambda s: credal.e_admissibility(s, LOSS),
    credal.mmi,
    credal.mmi_bound,
    credal.hartley,
]


@every_kind
def test_a_batch_gives_what_its_rows_give(kind, rng, monkeypatch):
    s = batch(kind, rng, (2, 3), 3)
    expected = [[[call(one) for one in row] for row in s] for call in CALLS]
    monkeypatch.setattr("plausibly._arrays.chunks.CHUNK_CELLS", 4)
    monkeypatch.setattr("plausibly._arrays.chunks.for_chunks.__kwdefaults__", {"chunk_cells": 4})
    for call, values in zip(CALLS, expected, strict=True):
        assert_allclose(call(s), values, atol=1e-9)
        assert call(s[:0]).shape == (0, *np.shape(values)[1:])


@every_kind
def test_indexing(kind, rng):
    s = batch(kind, rng, (4, 2), 3)
    values = s.upper(EVENT)
    for index in 1, (..., 0), slice(1, 3), [3, 0], values > 0.5, (slice(None), None), (2, 1):
        assert s[index].shape == values[index].shape
        assert_allclose(s[index].upper(EVENT), values[index])
    assert len(s) == 4
    assert repr(s[0, 0]).startswith(type(s).__name__)
    assert_array_equal(pickle.loads(pickle.dumps(s)).upper(EVENT), values)
    with pytest.raises(IndexError):
        s[0, 0, 0]


@every_kind
def test_arrays_come_back_as_they_came(kind, asarray):
    expected = batch(kind, np.random.default_rng(1), (3,), 3)
    s = batch(kind, np.random.default_rng(1), (3,), 3, lambda a: asarray(np.float32(a)))
    for call in CALLS:
        result = call(s)
        assert home_of(result) == home_of(asarray([0.0]))
        assert to_numpy(result).dtype != np.float64
        assert_allclose(to_numpy(result), call(expected), atol=1e-4)


@pytest.mark.parametrize("library", ["numpy", "torch"])
@every_kind
def test_changing_the_input_afterwards_changes_nothing(kind, library, rng):
    given = []

    def convert(values):
        given.append(values.copy())
        return pytest.importorskip(library).asarray(given[-1])

    s = batch(kind, rng, (2,), 3, convert)
    expected = to_numpy(s.upper_bounds).copy()
    for values in given:
        values[...] = 0
    assert_array_equal(to_numpy(s.upper_bounds), expected)


def test_masks_points_and_arrays_of_any_size_are_copied():
    sets, event, points = np.eye(3, dtype=bool), EVENT.copy(), np.arange(3.0)
    s = credal.Belief(sets, [0.25, 0.5, 0.25]).condition(event)
    families = [credal.Kantorovich(points), credal.Kernel(points)]
    sets[:], event[:], points[:] = True, True, 0
    assert_allclose(s.upper_bounds, [0.5, 0, 0.5])
    assert all(credal.iipm(s, [0, 1, 0], functions=family) > 0.1 for family in families)
    for shape in 2, (1, 2), (100_000, 2):
        contour = np.ones(shape)
        assert not np.shares_memory(credal.Possibility(contour).contour, contour)


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", KINDS[:-2])
def test_half_precision(kind, precision):
    torch = pytest.importorskip("torch")
    expected = batch(kind, np.random.default_rng(1), (9,), 3)
    dtype = getattr(torch, precision)
    s = batch(kind, np.random.default_rng(1), (9,), 3, lambda a: torch.tensor(a, dtype=dtype))
    assert_allclose(credal.choquet(F, s).numpy(), credal.choquet(F, expected), atol=0.03)


BUILDERS = {
    possibility: lambda p, xp: credal.Possibility(p[:, 0] / xp.amax(p[:, 0], -1)[:, None]),
    hull: lambda p, xp: credal.Hull(p, member_axis=1),
    intervals: lambda p, xp: credal.ProbabilityIntervals(xp.amin(p, 1), xp.amax(p, 1)),
    contamination: lambda p, xp: credal.Contamination(p[:, 0], p[:, 1, 0]),
    belief: lambda p, xp: credal.Belief(p[:, :3] >= xp.amin(p[:, :3, :2], -1)[..., None], p[:, 3]),
    pbox: lambda p, xp: credal.PBox(xp.amin(p.cumsum(-1), 1), xp.amax(p.cumsum(-1), 1)),
    capacity: lambda p, xp: credal.Hull(p, member_axis=1).to_capacity(),
}


def array_forms(kind, xp):
    def measures(members, f):
        s = BUILDERS[kind](members, xp)
        results = [credal.choquet(f, s), s.lower(f > 0)]
        if kind not in (belief, pbox):
            results += [credal.iipm(s, members[:, 0])]
        if kind is not capacity:
            results += [s.upper_expectation(f), credal.hartley(s), credal.mmi_bound(s)]
        if kind in (possibility, hull, contamination):
            results += [credal.mmi(s), credal.lower_entropy(s)]
        if kind in (possibility, intervals, contamination):
            results += [credal.upper_entropy(s)]
        return xp.stack(results)

    return measures


@pytest.fixture
def inputs(rng):
    return rng.dirichlet(np.ones(3), (2, 4)), rng.normal(size=(2, 3))


@pytest.mark.parametrize("kind", BUILDERS)
def test_array_forms_under_jax_jit(kind, inputs):
    jax = pytest.importorskip("jax")
    compiled = jax.jit(array_forms(kind, jax.numpy))
    assert_allclose(compiled(*inputs), array_forms(kind, np)(*inputs), atol=1e-5)


@pytest.mark.parametrize("kind", BUILDERS)
def test_array_forms_under_torch_compile(kind, inputs):
    torch = pytest.importorskip("torch")
    torch.compiler.reset()
    compiled = torch.compile(array_forms(kind, torch), fullgraph=True, backend="eager")
    found = compiled(*map(torch.tensor, inputs))
    assert_allclose(found.numpy(), array_forms(kind, np)(*inputs), atol=1e-12)


def test_constants_and_names_under_torch_compile(inputs):
    torch = pytest.importorskip("torch")

    def calls(members):
        s = credal.Contamination(members[:, 0], 0.1, outcomes=["a", "b", "c"])
        hull = credal.Hull(members, member_axis=1)
        events = [s.upper(event) for event in (["a", "c"], {"b"}, "c", EVENT, [True, True, False])]
        integrals = [s.lower_expectation([0, 1, 2]), credal.mmi(hull, functions=LOSS[:2])]
        return [*events, *integrals, hull.upper([0, 1]), credal.gamma_minimax(s, LOSS[:2])]

    found = torch.compile(calls, fullgraph=True, backend="eager")(torch.tensor(inputs[0]))
    assert_allclose([values.numpy() for values in found], calls(inputs[0]), atol=1e-12)


@pytest.mark.parametrize("kind", BUILDERS)
def test_gradients_flow_through_the_choquet_integral(kind, inputs):
    torch = pytest.importorskip("torch")
    logits, f = (torch.tensor(values, requires_grad=True) for values in inputs)

    def integral(logits, f):
        return credal.choquet(f, BUILDERS[kind](logits.softmax(-1), torch))

    assert torch.autograd.gradcheck(integral, (logits, f))


def test_sets_are_pytrees_and_the_gradient_is_the_worst_distribution(rng):
    jax = pytest.importorskip("jax")
    s = batch(possibility, rng, (4,), 3, jax.numpy.asarray)
    worst = jax.jit(jax.vmap(jax.grad(credal.choquet), (None, 0)))(F, s)
    assert s.contains(worst).all()
    assert_allclose(worst @ F, s.lower_expectation(F), atol=1e-6)
    larger = jax.jit(lambda s: s.contaminate(0.5).to_intervals())(s)
    assert_allclose(larger.upper_bounds, (1 + s.contour) / 2, atol=1e-6)


def test_what_cannot_be_traced_says_so():
    jax = pytest.importorskip("jax")
    with pytest.raises(InputError, match="CPU only"):
        jax.jit(lambda members: credal.upper_entropy(credal.Hull(members)))(np.eye(2))


def test_events_and_functions_by_name():
    s = credal.Possibility([1, 0.5, 0.25], outcomes=np.array(["sun", "rain", "snow"]))
    for event in (
        {"snow", "rain"},
        ["rain", "snow"],
        "rain",
        np.array(["rain"]),
        [False, True, True],
    ):
        assert s.upper(event) == 0.5
    assert s.upper([]) == s.lower(set()) == 0
    assert s.upper_expectation({"snow": 4, "sun": 0, "rain": 0}) == 1
    assert s.contains({"snow": 0, "sun": 1, "rain": 0})
    assert s.union([0, 1, 0]).outcomes == s.condition("sun").outcomes == ("sun", "rain", "snow")
    assert credal.Possibility([1, 0.5], outcomes=[True, False]).upper({False}) == 0.5


def test_frames_and_series_are_matched_by_name():
    pd = pytest.importorskip("pandas")
    names = ["a", "b", "c"]
    frame = pd.DataFrame([[0.7, 0.2, 0.1], [0.2, 0.5, 0.3]], columns=names)
    turned = frame[names[::-1]]
    s, p = credal.Hull(turned, outcomes=names), turned.iloc[0]
    assert_allclose(s.members, frame)
    assert_allclose(credal.Hull([frame, turned], member_axis=0).lower_bounds, frame)
    assert_allclose(credal.ProbabilityIntervals(frame, turned).upper_bounds, frame)
    assert_allclose(credal.Contamination(turned, 0, outcomes=names).center, frame)
    assert_allclose(credal.Possibility(p / 0.7, outcomes=names).contour * 0.7, frame.iloc[0])
    belief = credal.Belief(turned > 0.25, [0.75, 0.25], outcomes=names)
    assert_allclose(belief.upper_bounds, [0.75, 0.25, 0.25])
    assert s.upper(p > 0.5) == 0.7
    assert s.contains(p)
    assert s.includes(p)
    assert s.upper_expectation(p) == pytest.approx(0.54)
    assert credal.iipm(s, p) == credal.iipm(p, s) == pytest.approx(0.5)
    assert credal.mmi(s, functions=turned) == credal.mmi(s, functions=frame.to_numpy())
    assert_allclose(credal.expected_loss(s, turned), credal.expected_loss(s, frame.to_numpy()))


def test_a_mapping_may_hold_a_value_for_each_row():
    s = credal.Contamination(np.eye(2), 0, outcomes=["a", "b"])
    assert_allclose(s.upper_expectation({"b": [1, 2], "a": [3, 4]}), [3, 2])
    assert_allclose(s[0].upper_expectation({"b": [1, 2], "a": [3, 4]}), [3, 4])


def test_a_list_of_tensors_keeps_its_gradients():
    torch = pytest.importorskip("torch")
    members = [torch.tensor(p, requires_grad=True) for p in ([0.75, 0.25], [0.5, 0.5])]
    credal.Hull(members).upper(0).backward()
    assert_allclose([member.grad for member in members], [[1, 0], [0, 0]])


def test_rounded_members_are_rescaled(rng):
    members = rng.dirichlet(np.ones(20), 50)
    for rounded in members.round(2), members.astype(np.float16), members * 1.00001:
        assert_allclose(credal.Hull(rounded).members.sum(axis=1), 1, atol=1e-6)


S = credal.Possibility([1, 0.5, 0.25], outcomes=["a", "b", "c"])
WIDE = credal.Hull(np.eye(30))
INCOHERENT = credal.Capacity([0, 0.7, 0.7, 1])
REFUSALS = [
    (lambda: credal.Possibility([[1, 0], [0.5, 0.2]]), "Row 1 of the maxima.*0.5.*divide"),
    (lambda: credal.Possibility([[1, 0], [1, np.nan]]), "Row 1 of contour.*nan"),
    (lambda: credal.Possibility([1, -0.1]), "-0.1"),
    (lambda: credal.Possibility([]), "at least 1"),
    (lambda: credal.Possibility([1, 0], outcomes=["a", "a"]), "distinct"),
    (lambda: credal.Possibility([1, 0], outcomes={"a", "b"}), "no order"),
    (lambda: credal.Hull(np.full((2, 2, 2), 0.5)), "member_axis"),
    (lambda: credal.Hull(np.eye(2), member_axis=1), "last axis"),
    (lambda: credal.Hull(np.zeros((0, 2))), "at least one member"),
    (lambda: credal.Hull([[[1, 0], [0.3, 0.3]]], member_axis=0), "Row 1 of the sums.*0.6"),
    (lambda: credal.Hull([[np.inf, 0]]), "inf"),
    (lambda: credal.Hull([[2, -1]]), "softmax"),
    (lambda: credal.ProbabilityIntervals([0.6, 0.6], [1, 1]), "No distribution"),
    (lambda: credal.ProbabilityIntervals([0, 0], [0.4, 0.4]), "No distribution"),
    (lambda: credal.ProbabilityIntervals([0.5, 0], [0.4, 1]), "swap"),
    (lambda: credal.ProbabilityIntervals([np.nan, 0], [1, 1]), "nan"),
    (lambda: credal.ProbabilityIntervals([0, 0], [1, 1, 1]), "2 values"),
    (lambda: credal.Contamination([1, 0], 10), "epsilon"),
    (lambda: credal.Contamination([[1, 0]] * 2, [0.1] * 3), "broadcast"),
    (lambda: credal.Belief([{0}, set()], [0.5, 0.5]), "empty set"),
    (lambda: credal.Belief([{0}], [0.5, 0.5]), "one set for each mass"),
    (lambda: credal.Belief(np.eye(2), [0.5, 0.5]), "boolean"),
    (lambda: credal.Belief([[1, 1, 0]], [1]), "bool"),
    (lambda: credal.PBox([0.5, 1], [0.4, 1]), "empty"),
    (lambda: credal.PBox([0.5, 0.4, 1], [1, 1, 1]), "decrease"),
    (lambda: credal.PBox([0.5, 0.9], [1, 1]), "end at 1"),
    (lambda: credal.Capacity([0, 0.5, 1]), r"2\^K"),
    (lambda: credal.Capacity([0.1, 0.5, 0.5, 1]), "must be 0"),
    (lambda: credal.Capacity([0, 0.5, 0, 0.4, 0, 0.5, 0, 1]), "must not fall"),
    (lambda: INCOHERENT.lower_expectation([0, 1]), "not coherent"),
    (lambda: INCOHERENT.union([1, 0]), "not coherent"),
    (lambda: credal.mmi(INCOHERENT), "not coherent"),
    (lambda: S.upper("d"), "'d' is not among"),
    (lambda: S.upper([1, 0, 1]), "boolean"),
    (lambda: S.upper([["a"], ["b", "c"]]), "mask"),
    (lambda: S.upper([True, False]), "3 values"),
    (lambda: S.upper_expectation([0, np.nan, 0]), "finite"),
    (lambda: S.upper_expectation({"a": 1}), "3 values"),
    (lambda: S.contains([1, 1, 1]), "sums"),
    (lambda: S.highest_density_region(90), "alpha"),
    (lambda: S.coarsen(0), "step"),
    (lambda: S.contaminate(np.nan), "epsilon"),
    (lambda: S.union(credal.Possibility([1, 0, 0], outcomes=["c", "b", "a"])), "same order"),
    (lambda: credal.iipm(S, [0.5, 0.5]), "same outcomes"),
    (lambda: credal.mmi(S, functions="wasserstein"), "kantorovich"),
    (lambda: credal.mmi(S, functions="dudley"), "where they lie"),
    (lambda: credal.mmi(S, functions=np.eye(2)), "2 outcomes"),
    (lambda: credal.mutual_information(S), "Hull"),
    (lambda: credal.gamma_minimax(S, [1, 2, 3]), "row for each action"),
    (lambda: credal.hurwicz(S, np.eye(3), optimism=2), "optimism"),
    (lambda: credal.Kernel(gram=1 - np.eye(2)), "eigenvalue"),
    (lambda: credal.Dudley(distances=np.tri(2)), "transpose"),
    (lambda: credal.iipm_from_samples([0], [1], epsilon=(0.1, 0.2)), "domain="),
    (lambda: credal.hartley(WIDE), "20 outcomes, not 30. mmi"),
    (lambda: credal.iipm(WIDE, WIDE), "20 outcomes.*functions="),
    (lambda: credal.mmi(WIDE, functions="kernel"), "8 outcomes.*total_variation"),
    (lambda: WIDE.to_capacity(), "20 outcomes.*to_intervals"),
    (lambda: WIDE.to_intervals().extreme_points(), "12 outcomes"),
    (lambda: credal.mmi(credal.Belief([set(range(30))], [1])), "mmi_bound"),
    (lambda: credal.lower_entropy(credal.Belief([set(range(30))], [1])), "lower_entropy_bounds"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("precision", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("row", "is_valid"),
    [
        ([0.504, 0.505], True),
        ([0.506, 0.506], False),
        ([0.16] * 5 + [0.17], True),
        ([0.16] * 6, False),
        ([0.1603] * 5 + [0.1703], False),
    ],
)
def test_sets_and_calibrations_forgive_the_same_sums(row, is_valid, precision):
    probs = np.array([row], precision)
    for call in credal.Hull, lambda probs: calibrate(probs, [0]):
        with nullcontext() if is_valid else pytest.raises(InputError, match="sums"):
            call(probs)
