"""Size and power of the four credal two-sample tests: ``python -m experiments.two_sample``.

Every distribution is a mixture of four unit Gaussians in the plane. The hull of y is spanned by the
first three, and the fourth lies outside it.
"""

import numpy as np

from plausibly import credal

MEANS = np.array([[0.0, 0], [2, 0], [0, 2], [2.5, 2.5]])
CORNERS, OUTSIDE = np.eye(4)[:3], np.eye(4)[3]
LEVEL, NULL_RUNS, POWER_RUNS = 0.05, 400, 100


def sample(rng, mixture, size):
    return MEANS[rng.choice(4, size, p=mixture)] + rng.normal(size=(size, 2))


def inside(rng):
    return rng.dirichlet(np.ones(3)) @ CORNERS


def specification_test(x, y, **options):
    return credal.specification_test(x[0], y, **options)


def tests(rng, shift):
    """Return each test with x's mixtures, which satisfy its null hypothesis if the shift is 0."""

    def moved(mixture):
        return (1 - shift) * mixture + shift * OUTSIDE

    return {
        "specification": (specification_test, [moved(inside(rng))]),
        "inclusion": (credal.inclusion_test, [inside(rng), moved(inside(rng))]),
        "equality": (credal.equality_test, [*CORNERS[:2], moved(CORNERS[2])]),
        "plausibility": (credal.plausibility_test, [OUTSIDE, moved(inside(rng))]),
    }


def rejection_rate(name, size, shift, **options):
    rng, runs = np.random.default_rng(0), POWER_RUNS if shift else NULL_RUNS
    rejections = 0
    for _ in range(runs):
        test, mixtures = tests(rng, shift)[name]
        x, y = ([sample(rng, p, size) for p in side] for side in (mixtures, CORNERS))
        rejections += test(x, y, rng=rng, **options).p_value <= LEVEL
    return rejections / runs


def main():
    print("| test | points | size | power, shift 0.3 | power, shift 0.6 |\n|---|---|---|---|---|")
    for name in "specification", "inclusion", "equality", "plausibility":
        for size in 100, 500:
            size_, *power = (rejection_rate(name, size, shift) for shift in (0, 0.3, 0.6))
            print(
                f"| {name} | {size} | {size_:.3f} | {power[0]:.2f} | {power[1]:.2f} |", flush=True
            )
    print("\n| exponent | size | power, shift 0.3 |\n|---|---|---|")
    for exponent in 0.5, 0.8, 0.999:
        rates = [rejection_rate("specification", 500, s, exponent=exponent) for s in (0, 0.3)]
        print(f"| {exponent} | {rates[0]:.3f} | {rates[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
