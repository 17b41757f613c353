import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from plausibly import InputError, full


def to_mean(bag, point):
    return abs(point - bag.mean())


def test_worked_values_of_the_prototype_score():
    p = full.p_values([0.3, 0.4, 0.6, 0.7], lambda bag, y: to_mean(bag, y) ** 2, [0, 0.35, 0.5, 1])
    assert p.tolist() == [1 / 5, 4 / 5, 1, 1 / 5]


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("left_out", range(4))
def test_ties_survive_rounding(left_out, scale):
    bag = np.array([0.1, 0.1, 0.7, 0.7]) * scale
    assert full.p_values(np.delete(bag, left_out), to_mean, [bag[left_out]]) == 1


def test_even_a_score_that_reads_the_order_is_valid(rng):
    def score(bag, point):
        return np.linalg.norm(point - np.arange(len(bag)) @ bag / 30)

    rows = rng.normal(size=(9, 2))
    p = [full.p_values(rng.permutation(np.delete(rows, i, 0)), score, rows[[i]]) for i in range(9)]
    np.testing.assert_allclose(np.sort(np.ravel(p)), np.arange(1, 10) / 9)


def test_names_and_infinite_scores():
    def rarity(bag, name):
        return 1 / np.sum(bag == name) if name in bag else np.inf

    p = full.p_values(["a", "a", "a", "b"], rarity, ["a", "b", "unseen"])
    assert p.tolist() == [1, 2 / 5, 2 / 5]


def test_tolerance_joins_close_scores():
    assert full.p_values([1, 2, 3], lambda bag, y: y, [3.1], tolerance=0.2) == 2 / 4
    assert full.p_values([1, 2, 3], lambda bag, y: y, [3.1]) == 1 / 4


def test_arrays_come_back_as_they_came(asarray):
    data, seen = asarray([3.0, 4.0, 6.0, 7.0]), set()
    p = full.p_values(data, lambda bag, y: seen.add(type(bag)) or to_mean(bag, y), asarray([0, 5]))
    assert seen == {type(data)} == {type(p)}
    np.testing.assert_allclose(p.tolist(), [0.2, 1])


def test_threads_and_the_progress_bar(capsys):
    from joblib import parallel_config

    arguments = [0.3, 0.4, 0.6, 0.7], to_mean, np.linspace(0, 1, 9)
    with parallel_config("threading"):
        shared = full.p_values(*arguments, n_jobs=2, progress=True)
    assert "100%" in capsys.readouterr().err
    np.testing.assert_array_equal(shared, full.p_values(*arguments))


def test_no_candidates():
    assert full.p_values([[1, 2]], to_mean, []).shape == (0,)


@pytest.mark.parametrize(
    ("data", "score", "candidates", "message"),
    [
        ([1, np.nan], to_mean, [0], "Row 1 of data"),
        ([1, 2], to_mean, [0, np.inf], "Row 1 of candidates"),
        ([], to_mean, [0], "no rows"),
        ([[1, 2]], to_mean, [0, 1], "first axis"),
        ([[1, 2]], to_mean, [[0, 1]], "one number"),
        ([1, 2], lambda bag, y: np.nan if y == 5 else 0, [0, 5], "Row 1 of candidates"),
    ],
)
def test_bad_input(data, score, candidates, message):
    with pytest.raises(InputError, match=message):
        full.p_values(data, score, candidates)


def test_the_algorithm_alone_loads_no_heavy_library():
    code = "import sys, plausibly.full; assert not {'sklearn', 'scipy', 'numba'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_frames_are_matched_by_name(rng):
    def score(bag, point):
        return np.linalg.norm(point - bag.mean(axis=0))

    rows = pd.DataFrame(rng.normal(size=(20, 2)) + np.array([0, 9]), columns=["a", "b"])
    data, candidates = rows[:15], rows[15:]
    expected = full.p_values(data.to_numpy(), score, candidates.to_numpy())
    np.testing.assert_array_equal(full.p_values(data, score, candidates[["b", "a"]]), expected)
    with pytest.raises(InputError, match="candidates has no column 'a'"):
        full.p_values(data, score, candidates[["b"]])


def test_a_network_is_given_tensors_of_its_own_precision():
    torch = pytest.importorskip("torch")
    network, data = torch.nn.Linear(1, 1), torch.tensor([[3.0], [4.0], [6.0], [7.0]])
    torch.nn.init.ones_(network.weight)
    p = full.p_values(data, lambda bag, y: abs(network(y) - network(bag).mean()), [[0.0], [5.0]])
    assert p.tolist() == [0.2, 1]
