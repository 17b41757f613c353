"""The monad of non-empty subsets, whose Kleisli arrows are the correspondences."""

from itertools import combinations

from plausibly._inputs.errors import InputError
from plausibly.laws.correspondence import Correspondence
from plausibly.laws.spaces import Space

MOST_POINTS = 8
"""The largest space whose subsets are listed."""


def hyperspace(space: Space) -> Space:
    """Return the non-empty subsets of a space of at most 8 points, in the Vietoris topology.

    Near C lie the sets that stay inside every open set around C and meet every one that C meets.

    >>> len(hyperspace(Space("abc")))
    7
    """
    if len(space) > MOST_POINTS:
        raise InputError(
            f"A space of {len(space)} points has too many subsets to list; the limit is "
            f"{MOST_POINTS} points. Without spaces, lift, unit and join work at any size."
        )
    subsets = [frozenset(c) for k in range(len(space)) for c in combinations(space, k + 1)]
    inside = ([s for s in subsets if s <= bound] for bound in set(map(space.around, subsets)))
    meeting = ([s for s in subsets if s & near] for near in space.neighborhoods.values())
    return Space(subsets, opens=[*inside, *meeting])


def _subsets(space: Space | None) -> Space | None:
    return None if space is None else hyperspace(space)


def lift(arrow: Correspondence) -> Correspondence:
    """Return ``C -> {arrow[C]}``, the functor on arrows. An empty ``arrow[C]`` gives no point."""
    return Correspondence(
        lambda subset: filter(None, [arrow.image(subset)]),
        _subsets(arrow.source),
        _subsets(arrow.target),
        name=f"lift({arrow.name})",
    )


def unit(space: Space | None = None) -> Correspondence:
    """Return the map that sends a point to the set of it alone."""
    return Correspondence(lambda point: [frozenset([point])], space, _subsets(space), name="unit")


def join(space: Space | None = None) -> Correspondence:
    """Return the map that sends a set of sets to its union.

    >>> join()([{1, 2}, {2, 3}])
    frozenset({frozenset({1, 2, 3})})
    """
    subsets = _subsets(space)
    return Correspondence(
        lambda family: [frozenset().union(*family)], _subsets(subsets), subsets, name="join"
    )
