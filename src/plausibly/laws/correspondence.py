"""Set-valued maps, the arrows of every diagram here."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.laws.spaces import Space
from plausibly.laws.verdict import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Correspondence:
    """A map from points to sets. ``f >> g`` is f and then g, and ``f @ g`` acts on pairs.

    Parameters
    ----------
    images
        A function from a point to its image, or a dictionary of the images.
    source, target
        Finite spaces, which only the topological checks need.

    Examples
    --------
    >>> step = Correspondence(lambda n: {n - 1, n + 1})
    >>> sorted((step >> step)(0))
    [-2, 0, 2]
    """

    images: Callable[[Any], Iterable[Hashable]] | Mapping[Any, Iterable[Hashable]]
    source: Space | None = None
    target: Space | None = None
    name: str = field(default="correspondence", kw_only=True)

    def __call__(self, point: Any) -> frozenset[Any]:
        """Return the image of a point."""
        listed = callable(self.images) or point in self.images
        if not listed or (self.source is not None and point not in self.source):
            raise InputError(f"{self.name} has no image for {point!r}. Add it to the source.")
        image = frozenset(self.images(point) if callable(self.images) else self.images[point])
        if self.target is not None and (strays := image.difference(self.target)):
            raise InputError(
                f"{self.name} sends {point!r} to {preview(strays)}, outside its target. "
                "Add those points to the target."
            )
        return image

    def image(self, subset: Iterable[Any]) -> frozenset[Any]:
        """Return the union of the images of the points of a set."""
        return frozenset().union(*map(self, subset))

    def __rshift__(self, then: "Correspondence") -> "Correspondence":
        if self.target is not None and then.source is not None and self.target != then.source:
            raise InputError(
                f"{self.name} ends in {self.target} but {then.name} starts from {then.source}. "
                "They need the same points and the same open sets."
            )
        name = f"{self.name} >> {then.name}"
        return Correspondence(lambda x: then.image(self(x)), self.source, then.target, name=name)

    def __matmul__(self, other: "Correspondence") -> "Correspondence":
        return Correspondence(
            lambda pair: product(self(pair[0]), other(pair[1])),
            _pairs(self.source, other.source),
            _pairs(self.target, other.target),
            name=f"({self.name}) @ ({other.name})",
        )

    def spaces(self) -> tuple[Space, Space]:
        """Return the source and the target, refusing a correspondence that lacks one."""
        if self.source is None or self.target is None:
            raise InputError(f"{self.name} has no topology. Give it a source and a target Space.")
        return self.source, self.target

    def __repr__(self) -> str:
        return f"Correspondence({self.name})"


def _pairs(first: Space | None, second: Space | None) -> Space | None:
    return None if first is None or second is None else first @ second


def identity(space: Space | None = None) -> Correspondence:
    """Return ``x -> {x}``."""
    return Correspondence(lambda point: [point], space, space, name="identity")


def upper_hemicontinuous(arrow: Correspondence) -> Verdict:
    """Check that each open set around the image of x also holds the images of points near x.

    It is enough to try the smallest neighbourhood of x and the smallest open set around its image.

    >>> sierpinski = Space([0, 1], opens=[{1}])
    >>> upper_hemicontinuous(Correspondence({0: {1}, 1: {0}}, sierpinski, sierpinski))
    Verdict(upper hemicontinuity fails at 0: points nearby reach {0}, outside the open set {1})
    """
    source, target = arrow.spaces()
    law = "upper hemicontinuity"
    for point, neighborhood in source.neighborhoods.items():
        allowed = target.around(arrow(point))
        if escaped := arrow.image(neighborhood) - allowed:
            reason = f"points nearby reach {set(escaped)}, outside the open set {set(allowed)}"
            return Verdict(law, point, reason)
    return Verdict(law)


def weakly_measurable(arrow: Correspondence) -> Verdict:
    """Check that the points whose image meets an open set always form a Borel set.

    Every open set is a union of smallest neighbourhoods, so it is enough to try those.
    """
    source, target = arrow.spaces()
    law, borel = "weak measurability", source.borel()
    for neighborhood in target.neighborhoods.values():
        meeting = {point for point in source if arrow(point) & neighborhood}
        if not borel.is_open(meeting):
            return Verdict(law, set(neighborhood), f"it is met from {meeting}, no Borel set")
    return Verdict(law)


def forget_topology(arrow: Correspondence) -> Correspondence:
    """Return the same correspondence between the Borel spaces: a faithful functor.

    It turns an upper hemicontinuous arrow into a weakly measurable one if the target is Hausdorff
    or the arrow is single-valued.
    """
    source, target = arrow.spaces()
    return replace(arrow, source=source.borel(), target=target.borel())
