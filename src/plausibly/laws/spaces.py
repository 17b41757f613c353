"""Finite topological spaces, held as the smallest neighbourhood of each point."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview


class Space:
    """A finite set with the coarsest topology in which the given sets are open.

    Without ``opens`` every set is open, which is the only finite Hausdorff topology.

    >>> sierpinski = Space([0, 1], opens=[{1}])
    >>> sierpinski.is_open({1}), sierpinski.is_open({0})
    (True, False)
    """

    neighborhoods: Mapping[Any, frozenset[Any]]
    """The smallest open set around each point."""

    def __init__(
        self, points: Iterable[Hashable], *, opens: Iterable[Iterable[Hashable]] | None = None
    ) -> None:
        points = list(points)
        if opens is None:
            self.neighborhoods = {point: frozenset([point]) for point in points}
            return
        whole = frozenset(points)
        smallest = dict.fromkeys(points, whole)
        for subset in map(frozenset, opens):
            if not subset <= whole:
                raise InputError(
                    f"An open set holds {preview(subset - whole)}, outside the space. "
                    "List every point in the first argument."
                )
            for point in subset:
                smallest[point] &= subset
        self.neighborhoods = smallest

    def around(self, subset: Iterable[Hashable]) -> frozenset[Any]:
        """Return the smallest open set that holds the subset."""
        return frozenset().union(*(self.neighborhoods[point] for point in subset))

    def is_open(self, subset: Iterable[Hashable]) -> bool:
        """Whether the subset holds a neighbourhood of each of its points."""
        members = frozenset(subset)
        return members <= self.neighborhoods.keys() and self.around(members) == members

    def borel(self) -> "Space":
        """Return the space whose open sets are the Borel sets of this one.

        A finite sigma-algebra is a topology. Its atoms gather the points that no open set parts.
        """
        atoms: dict[frozenset[Any], list[Any]] = {}
        for point, neighborhood in self.neighborhoods.items():
            atoms.setdefault(neighborhood, []).append(point)
        return Space(self, opens=atoms.values())

    def __matmul__(self, other: "Space") -> "Space":
        """Return the space of pairs, with the product topology."""
        boxes = product(self.neighborhoods.values(), other.neighborhoods.values())
        return Space(product(self, other), opens=(product(*box) for box in boxes))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.neighborhoods)

    def __len__(self) -> int:
        return len(self.neighborhoods)

    def __contains__(self, point: object) -> bool:
        return point in self.neighborhoods

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.neighborhoods == other.neighborhoods

    def __hash__(self) -> int:
        return hash(frozenset(self.neighborhoods.items()))

    def __repr__(self) -> str:
        return f"Space({preview(self)})"
