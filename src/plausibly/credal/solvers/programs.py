"""The linear, integer and least-norm programs that the sets share, solved by SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError

MOST_BRANCHES = 2_000
"""The branches allowed to one row's integer program, if it is small."""

MOST_COEFFICIENTS = 100_000
MOST_ROUNDS = 20
_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def maximize(objective: np.ndarray, matrix: Any, limits: np.ndarray, **more: Any) -> Any:
    """Return an ``x >= 0`` that maximises ``objective @ x`` under ``matrix @ x <= limits``.

    Returns None if there is no such x.
    """
    from scipy.optimize import linprog

    scale = np.abs(objective).max() or 1.0
    options = {**_TIGHT, "presolve": False}
    solution = linprog(-objective / scale, matrix, limits, options=options, **more)
    if solution.status not in (0, 2):
        raise RuntimeError(f"The linear program failed: {solution.message}")
    return solution.x


def least_norm(points: np.ndarray, rays: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the mixture weights and the point nearest to 0 in a hull, plus a cone of rays.

    Non-negative least squares with the extra equation ``sum of weights = 1`` finds a multiple of
    the exact answer, however far the equation is from being met.

    >>> least_norm(np.array([[1.0, 1.0], [1.0, -3.0]]))[0]
    array([0.75, 0.25])
    """
    from scipy.optimize import nnls

    vectors = points if rays is None else np.vstack([points, rays])
    system = np.vstack([vectors.T, np.arange(len(vectors)) < len(points)])
    target = np.zeros(len(system))
    target[-1] = 1
    weights = nnls(system, target, maxiter=100 * len(vectors))[0]
    weights /= weights[: len(points)].sum()
    return weights[: len(points)], weights @ vectors


def reaching(masses: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a matrix and limits that say ``masses @ x >= level`` of every x of zeros and ones.

    The unit follows the mass that may be left out, so the solver's tolerance is a share of alpha.
    Coefficients stay small, which makes it rarer for HiGHS to print a stray line.
    """
    spare = (masses.sum(axis=1, keepdims=True) - level).clip(min=1e-300)
    shares = np.minimum(masses / spare, 2)
    return shares / 64, (shares.sum(axis=1) - 1) / 64


def smallest_by_integer_program(
    matrix: Any, limits: np.ndarray, count: int, is_enough: Callable[[np.ndarray], bool]
) -> np.ndarray:
    """Return the mask of a smallest event that is enough, refusing a search that is too long.

    The variables are the event's indicator and then any others that are 0 or 1, and
    ``matrix @ x >= limits`` says that the event is enough.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    is_outcome = np.arange(matrix.shape[1]) < count
    constraints = [LinearConstraint(matrix, limits)]
    # A branch takes time in proportion to the coefficients, or to the constraints if they are many.
    branches = MOST_BRANCHES * 5_000 // max(5_000, matrix.size, 100 * len(limits))
    for _ in range(MOST_ROUNDS if matrix.size <= MOST_COEFFICIENTS else 0):
        solution = milp(
            1.0 * is_outcome,
            integrality=1,
            bounds=Bounds(0, 1),
            constraints=constraints,
            options={"mip_rel_gap": 0, "node_limit": max(branches, 0), "presolve": False},
        )
        if solution.status == 2:
            return np.ones(count, bool)
        if solution.status != 0:
            break
        event = solution.x[:count] > 0.5
        if event.any() and is_enough(event):
            return event
        # The solver's tolerance let it through, so demand an outcome from outside it.
        constraints.append(LinearConstraint(1.0 * (is_outcome & (solution.x <= 0.5)), 1))
        branches -= solution.mip_node_count
    raise InputError(
        f"The highest density region is NP-hard, and a row of these {count} outcomes needs a "
        "longer search than is allowed. to_intervals().highest_density_region(alpha) is cheap and "
        "as well covered, but may be larger."
    )
