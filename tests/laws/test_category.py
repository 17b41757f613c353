from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plausibly import InputError, laws
from plausibly.laws import Correspondence, Space, commutes, identity, join, lift, unit

SIERPINSKI = Space([0, 1], opens=[{1}])


@st.composite
def spaces(draw, most=3):
    points = range(draw(st.integers(1, most)))
    return Space(points, opens=draw(st.lists(st.sets(st.sampled_from(points)), max_size=3)))


@st.composite
def paths(draw, length, *, single=False, most=3):
    """Arrows that can be composed in order."""
    stops = [draw(spaces(most)) for _ in range(length + 1)]
    arrows = []
    for source, target in zip(stops, stops[1:], strict=False):  # noqa: RUF007
        images = st.sets(st.sampled_from(list(target)), min_size=1, max_size=1 if single else None)
        arrows.append(Correspondence({point: draw(images) for point in source}, source, target))
    return arrows


def subsets(space):
    return [frozenset(c) for k in range(len(space) + 1) for c in combinations(space, k)]


def open_sets(space):
    return list(filter(space.is_open, subsets(space)))


def function(rule):
    return Correspondence(lambda point: [rule(point)])


@given(paths(3))
def test_category_laws(arrows):
    f, g, h = arrows
    assert commutes((f >> g) >> h, f >> (g >> h))
    assert commutes(identity(f.source) >> f, f)
    assert commutes(f >> identity(f.target), f)


@given(paths(2), paths(2))
def test_tensor_product_is_a_functor(first, second):
    (f, g), (h, k) = first, second
    assert commutes((f @ h) >> (g @ k), (f >> g) @ (h >> k))
    assert commutes(identity(f.source) @ identity(h.source), identity(f.source @ h.source))


@given(paths(3))
def test_tensor_product_is_associative_with_a_unit(arrows):
    f, g, h = arrows
    regroup = function(lambda p: (p[0][0], (p[0][1], p[1])))
    left, right = function(lambda p: p[1]), function(lambda p: p[0])
    one = identity(Space(["*"]))
    assert commutes(((f @ g) @ h) >> regroup, regroup >> (f @ (g @ h)))
    assert commutes((one @ f) >> left, left >> f)
    assert commutes((f @ one) >> right, right >> f)
    pentagon = (regroup @ identity()) >> regroup >> (identity() @ regroup)
    assert commutes(pentagon, regroup >> regroup, [(((1, 2), 3), 4)])
    assert commutes(regroup >> (identity() @ left), right @ identity(), [((1, "*"), 2)])


@given(paths(1))
def test_upper_hemicontinuity_matches_its_definition(arrows):
    [f] = arrows
    expected = all(
        any(point in near and f.image(near) <= allowed for near in open_sets(f.source))
        for point, allowed in product(f.source, open_sets(f.target))
        if f(point) <= allowed
    )
    assert bool(laws.upper_hemicontinuous(f)) == expected


@given(paths(1))
def test_weak_measurability_matches_its_definition(arrows):
    [f] = arrows
    borel, whole = set(open_sets(f.source)), frozenset(f.source)
    for _ in range(3):
        borel |= {whole - a for a in borel} | {a | b for a, b in product(borel, borel)}
    assert borel == set(open_sets(f.source.borel()))
    meeting = [frozenset(x for x in whole if f(x) & opened) for opened in open_sets(f.target)]
    assert bool(laws.weakly_measurable(f)) == borel.issuperset(meeting)


def every_arrow(source, target):
    for images in product(subsets(target)[1:], repeat=len(source)):
        yield Correspondence(dict(zip(source, images, strict=True)), source, target)


@given(spaces(2), spaces(2), spaces(2))
def test_hemicontinuous_arrows_form_a_monoidal_category(first, second, third):
    holds = laws.upper_hemicontinuous
    assert holds(identity(first))
    for f in filter(holds, every_arrow(first, second)):
        for g in filter(holds, every_arrow(second, third)):
            assert holds(f >> g)
            assert holds(f @ g)


@given(spaces(2), spaces(2), spaces(2))
def test_measurable_arrows_form_a_monoidal_category(first, second, third):
    holds, (first, second, third) = laws.weakly_measurable, map(Space.borel, (first, second, third))
    assert holds(identity(first))
    for f in filter(holds, every_arrow(first, second)):
        for g in filter(holds, every_arrow(second, third)):
            assert holds(f >> g)
            assert holds(f @ g)


def test_the_inclusion_of_definition_26_is_reversed():
    """Read as printed, with V inside the image, even the identity fails: take V empty."""
    same = identity(SIERPINSKI)
    assert not any(0 in near and same.image(near) <= set() for near in open_sets(SIERPINSKI))
    assert laws.upper_hemicontinuous(same)
    swap = Correspondence({0: {1}, 1: {0}}, SIERPINSKI, SIERPINSKI)
    assert laws.upper_hemicontinuous(swap).counterexample == 0


@given(paths(2))
def test_forgetting_topology_is_a_faithful_functor(arrows):
    f, g = arrows
    forget = laws.forget_topology
    assert commutes(forget(f >> g), forget(f) >> forget(g))
    assert commutes(forget(identity(f.source)), identity(f.source.borel()))
    assert commutes(forget(f), f)
    assert forget(f).spaces() == (f.source.borel(), f.target.borel())


@given(spaces(), spaces(2))
def test_hemicontinuous_arrows_become_measurable(source, target):
    hausdorff = every_arrow(source, Space(target))
    single = (f for f in every_arrow(source, target) if all(len(f(x)) == 1 for x in source))
    for f in filter(laws.upper_hemicontinuous, [*hausdorff, *single]):
        assert laws.weakly_measurable(laws.forget_topology(f))


def test_that_needs_a_hausdorff_target():
    f = Correspondence({"a": {0}, "b": {0, 1}}, Space("ab", opens=[]), SIERPINSKI)
    assert laws.upper_hemicontinuous(f)
    assert not laws.weakly_measurable(laws.forget_topology(f))


@given(paths(2))
def test_lifting_is_a_functor(arrows):
    f, g = arrows
    assert commutes(lift(f >> g), lift(f) >> lift(g))
    assert commutes(lift(identity(f.source)), identity(laws.hyperspace(f.source)))


@given(spaces(), st.data())
def test_monad_laws(space, data):
    sets = laws.hyperspace(space)
    assert commutes(unit() >> join(), identity(), sets)
    assert commutes(lift(unit(space)) >> join(), identity(sets))
    nested = st.sampled_from(list(sets))
    for _ in range(2):
        nested = st.frozensets(nested, min_size=1, max_size=3)
    assert commutes(join() >> join(), lift(join()) >> join(), [data.draw(nested)])


@given(paths(1, single=True, most=2))
def test_unit_and_join_are_natural_and_continuous(arrows):
    [f] = arrows
    assert commutes(f >> unit(f.target), unit(f.source) >> lift(f))
    assert commutes(join(f.source) >> lift(f), lift(lift(f)) >> join(f.target))
    assert laws.upper_hemicontinuous(unit(f.source))
    assert laws.upper_hemicontinuous(join(f.source))


def test_unit_is_not_natural_for_a_set_valued_map():
    both = Correspondence({0: {0, 1}})
    assert not commutes(both >> unit(), unit() >> lift(both), [0])


@given(paths(2))
def test_correspondences_compose_as_kleisli_arrows(arrows):
    f, g = arrows
    assert commutes(function(f) >> lift(function(g)) >> join(), function(f >> g), f.source)


def test_lifting_to_all_subsets_of_the_image_loses_identities():
    sets = laws.hyperspace(Space([0, 1]))
    printed = Correspondence(lambda C: [D for D in sets if identity().image(C) >= D], sets, sets)
    assert commutes(printed, identity(sets)).counterexample == {0, 1}


@given(spaces())
def test_vietoris_topology_matches_its_basis(space):
    sets, opens = subsets(space)[1:], open_sets(space)
    covers = [cover for k in (1, 2, 3) for cover in combinations(opens, k)]
    basis = [
        [C for C in sets if frozenset().union(*cover) >= C and all(C & U for U in cover)]
        for cover in covers
    ]
    assert laws.hyperspace(space) == Space(sets, opens=basis)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Space([0], opens=[{1}]), "outside the space"),
        (lambda: Correspondence({0: {1}})(1), "no image for 1"),
        (lambda: Correspondence({0: {7}}, target=SIERPINSKI)(0), "outside its target"),
        (lambda: identity(SIERPINSKI) >> identity(Space([0, 1])), "same open sets"),
        (lambda: laws.upper_hemicontinuous(identity()), "no topology"),
        (lambda: commutes(identity(), identity()), "nothing to check"),
        (lambda: laws.hyperspace(Space(range(40))), "limit is 8"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
