from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.spatial import ConvexHull

import plausibly
from plausibly import ClassPrediction, InputError, RealPrediction, credal, evaluate, plot
from plausibly.plot.triangle import CORNERS, outline
from plausibly.prediction.real_steps import Steps


def texts(artists):
    return [artist.get_text() for artist in artists]


def assert_legible(ax):
    """The figure renders, and no two labels of one axis overlap."""
    ax.figure.draw_without_rendering()
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        upright = [label.get_window_extent() for label in labels if label.get_rotation() == 0]
        assert not any(one.overlaps(other) for one, other in combinations(upright, 2))
    assert ax.get_position().width > 0.5


@pytest.fixture
def hundred(rng, asarray):
    probs = rng.dirichlet([0.05] * 100, 3000)
    names = np.array([f"_{column} costs $x^^2$ and has a very long name" for column in range(100)])
    labels = names[rng.multinomial(1, probs).argmax(axis=1)]
    calibration = plausibly.calibrate(probs[:1000], labels[:1000], classes=names)
    return calibration.predict(asarray(probs[1000:])), labels[1000:]


@pytest.fixture
def two_pieces():
    values = np.array([[0, 0.9, 0.02, 0.6, 0.15], [0, 0.9, 0.5, 0.6, 0]])
    return RealPrediction(Steps(np.tile([0.0, 1, 3, 4], (2, 1)), values))


def test_profile_shows_the_largest_p_values_and_the_truth(ax):
    p_values = [[0.02, 0.6, 0.3, 0.01, 0.2]]
    prediction = ClassPrediction.from_p_values(p_values, classes=list("abcde"))
    assert plot.profile(prediction, 0, 0.1, truth="d", most=2, ax=ax) is ax
    assert texts(ax.get_yticklabels()) == ["b", "c", "d (true)"]
    stretched, raw = ([bar.get_width() for bar in bars] for bars in ax.containers)
    assert (stretched, raw) == ([1, 0.3, 0.01], [0.6, 0.3, 0.01])
    first, second, third = (bar.get_facecolor() for bar in ax.containers[1])
    assert first == second != third
    assert "2 more with p ≤ 0.2, 1 of them in the region" in ax.get_xlabel()
    assert not pyplot.get_fignums()


def test_a_hundred_classes_with_awkward_names_stay_legible(hundred):
    prediction, labels = hundred
    summary = evaluate.coverage(prediction, labels, 0.1)
    assert_legible(plot.profile(prediction, 5, truth=labels[5]))
    assert_legible(plot.set_sizes(prediction))
    assert_legible(plot.coverage_by(summary, "class"))
    assert_legible(plot.coverage_by(summary, "size"))


@pytest.mark.parametrize("classes", [5, 100])
def test_coverage_by_class_marks_and_names_the_under_covered(ax, classes):
    labels = np.repeat(np.arange(classes), 50)
    sets = np.tile(np.arange(classes) != 3, (labels.size, 1))
    plot.coverage_by(evaluate.set_coverage(sets, labels, 0.1), ax=ax)
    assert ax.lines[-1].get_ydata().tolist() == [0]
    assert f"under-covered: 1 of {classes}" in texts(ax.get_legend().get_texts())
    assert texts(ax.texts or ax.get_xticklabels())[0] in ("3", "3: 0%")
    assert_legible(ax)


def test_coverage_curve_draws_the_coverage_of_the_regions(rng, ax):
    calibration = plausibly.calibrate_regression(np.zeros(99), rng.normal(size=99))
    prediction, truth = calibration.predict(np.zeros(200)), rng.normal(size=200)
    plot.coverage_curve(prediction, truth, [0.3, 0.1], ax=ax)
    expected = [[alpha, prediction.region(alpha).contains(truth).mean()] for alpha in (0.1, 0.3)]
    assert ax.lines[1].get_xydata().tolist() == expected


def test_widths_leave_out_and_count_the_unbounded(two_pieces, ax):
    plot.set_sizes(two_pieces, ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == 0.5
    assert texts(ax.texts) == ["50.0% unbounded"]


def test_contour_shades_each_piece_and_marks_an_unbounded_end(two_pieces, ax):
    plot.contour(two_pieces, 0, 0.1, truth=2, limits=(-1, 6), ax=ax)
    spans = [shade.get_paths()[0].get_extents().intervalx.tolist() for shade in ax.collections]
    assert spans == [[0, 1], [3, 6]]
    assert [line.get_xdata()[0] for line in ax.lines if line.get_marker() in "<>"] == [6]


def test_contour_frames_the_region_in_any_library(rng, asarray):
    calibration = plausibly.calibrate_regression(np.zeros(99), rng.normal(size=99))
    prediction = calibration.predict(asarray([0.0, 1000.0]))
    ((lower, upper),) = prediction.region(0.1).pieces(1)
    left, right = plot.contour(prediction, 1).get_xlim()
    assert 990 < left < lower < upper < right < 1010
    assert_legible(plot.band(prediction, asarray([[1], [0]]), truth=asarray([0, 0])))


def test_band_leaves_gaps_open_and_marks_misses(two_pieces, ax):
    plot.band(two_pieces, [0, 10], 0.1, truth=[2, 2], ax=ax)

    def shaded(x, y):
        return any(shade.get_paths()[0].contains_point((x, y)) for shade in ax.collections)

    assert [shaded(1, y) for y in (0.5, 2, 3.5, 4.2)] == [True, False, True, True]
    assert [shaded(9, y) for y in (0.5, 2, 3.5, 4.2)] == [True, True, True, False]
    assert ax.lines[-1].get_xydata().tolist() == [[0, 2]]


def test_outline_is_the_convex_hull_of_the_extreme_points(rng):
    members = rng.dirichlet([1, 1, 1], 5)
    corners = [[1, 0, 0], [0.4, 0.6, 0], [0.4, 0.4, 0.2], [0.8, 0, 0.2]]
    cases = [
        (credal.Hull(members), members, 0.02),
        (credal.Possibility([1, 0.6, 0.2]), corners, 1e-9),
    ]
    for credal_set, extreme, tolerance in cases:
        drawn, exact = ConvexHull(outline(credal_set)), ConvexHull(extreme @ CORNERS)
        assert drawn.volume == pytest.approx(exact.volume, rel=tolerance)
        assert (exact.points @ drawn.equations[:, :2].T + drawn.equations[:, 2]).max() < 1e-9


def test_simplex_takes_batches_of_any_kind(ax, asarray):
    prediction = ClassPrediction.from_p_values(asarray([[0.9, 0.3, 0.1], [0.5, 0, 0]]))
    sets = [prediction.credal_set, credal.Contamination([0.2, 0.3, 0.5], 0.1)]
    plot.simplex(sets, labels=["_a", "b", "c"], ax=ax)
    assert len(ax.patches) == 3
    assert texts(ax.get_legend().get_texts()) == ["_a", "b", "c"]
    assert [line.get_marker() for line in ax.lines].count("o") == 1


def test_a_long_rejection_curve_is_thinned(rng, ax):
    curve = evaluate.rejection_curve(rng.random(50_000), rng.random(50_000) < 0.8)
    plot.rejection_curves({f"measure {number}": curve for number in range(11)}, ax=ax)
    rejected, accuracy = ax.lines[0].get_data()
    assert len(rejected) == 1000
    assert accuracy.tolist() == [curve.at(share) for share in rejected]
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == 11
    assert_legible(ax)


def test_learning_curves_shade_one_standard_error(ax):
    plot.learning_curves([10, 20], {"two seeds": [[0.5, 0.8], [0.7, 0.8]], "one": [0, 1]}, ax=ax)
    (shade,) = ax.collections
    assert shade.get_paths()[0].get_extents().intervaly == pytest.approx([0.5, 0.8])
    assert ax.lines[0].get_ydata() == pytest.approx([0.6, 0.8])


def test_bad_arguments_are_refused_before_a_figure_is_made(two_pieces):
    classes = ClassPrediction.from_p_values([[0.5, 0.2]])
    cases = {
        "plot.contour": lambda: plot.profile(two_pieces),
        "see profile": lambda: plot.contour(classes),
        "row=4": lambda: plot.profile(classes, 4),
        "row=2": lambda: plot.contour(two_pieces, 2),
        "truth is 7": lambda: plot.profile(classes, truth=7),
        "x has shape": lambda: plot.band(two_pieces, [1, 2, 3]),
        "2 outcomes": lambda: plot.simplex(classes.credal_set),
        "Select 1 to": lambda: plot.simplex(credal.Possibility(np.ones((500, 3)))),
        "no table by 'group'": lambda: plot.coverage_by(
            evaluate.coverage(classes, [0], 0.1), "group"
        ),
        "seeds, steps": lambda: plot.learning_curves([1, 2, 3], {"a": np.ones((3, 2))}),
        "rejection_curve": lambda: plot.rejection_curves({"a": [0.1]}),
    }
    for message, draw in cases.items():
        with pytest.raises(InputError, match=message):
            draw()
    assert not pyplot.get_fignums()


def test_control_characters_leave_a_readable_svg(ax):
    prediction = ClassPrediction.from_p_values([[0.9, 0.2]], classes=["a\x00b", "c\x1bd"])
    plot.profile(prediction, ax=ax).figure.savefig(drawing := BytesIO(), format="svg")
    assert ElementTree.fromstring(drawing.getvalue()).tag.endswith("svg")
    assert texts(ax.get_yticklabels()) == ["a b", "c d"]


@pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")
def test_shares_are_not_negative_when_every_region_is_unbounded(ax):
    prediction = plausibly.calibrate_regression([0.0], [1.0]).predict([0.0])
    assert plot.set_sizes(prediction, ax=ax).get_ylim() == (0, 1)


def test_a_dask_prediction_is_told_to_compute(rng):
    probs = pytest.importorskip("dask.array").from_array(rng.dirichlet([1] * 3, 2))
    prediction = plausibly.calibrate([[0.8, 0.1, 0.1]] * 20, [0] * 20).predict(probs)
    for call in [
        lambda: evaluate.coverage(prediction, [0, 1], 0.1),
        lambda: evaluate.is_correct(prediction, [0, 1]),
        lambda: plot.report(prediction, [0, 1], 0.1),
        lambda: plot.profile(prediction),
        lambda: plot.band(prediction),
        lambda: plot.simplex(prediction.credal_set),
    ]:
        with pytest.raises(InputError, match=r"prediction\.compute\(\)"):
            call()
