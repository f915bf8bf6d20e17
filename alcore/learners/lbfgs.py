"""Unconstrained L-BFGS (Nocedal's two-loop recursion) for millions of weights.

SciPy offers only the variant with bounds, whose own work for each step outweighs a CRF's gradient.
The linear algebra at the end is shared by the learners with a Gaussian prior.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy import sparse

from alcore._native.compiled import kernel
from alcore._utils.arrays import Floats
from alcore.base.rows import Dense, Matrix

PERIOD = 5  # steps over which progress is measured


def minimize(
    objective: Callable[[Floats], tuple[float, Floats]],
    x: Floats,
    *,
    max_iter: int,
    tol: float,
    memory: int = 8,
    scale: Callable[[np.ndarray], None] = lambda _: None,
) -> tuple[Floats, int]:
    """A local minimum near `x`, and the number of steps taken.

    Args:
        objective: gives the value and the gradient, whose array it may use again at its next call.
        x: the start, which is overwritten.
        max_iter: the most steps to take.
        tol: stop once `PERIOD` steps lower the value by less than this share of it.
        memory: how many steps shape the next direction.
        scale: multiplies a vector, in place, by a guess at the inverse Hessian.
    """
    # The history only suggests a direction, so single precision does, at half the memory traffic.
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque()
    value, gradient = objective(x)
    values, rounded = [value], gradient.astype(np.float32)
    scale(direction := gradient.copy())
    factor = 1 / max(1.0, dot(gradient, direction) ** 0.5)
    direction = np.empty_like(rounded)
    for iteration in range(max_iter):
        direction, shares = np.negative(rounded, out=direction), []
        for s, y, curvature in reversed(history):
            shares.append(dot(s, direction) / curvature)
            _add(direction, -shares[-1], y)
        direction *= factor
        scale(direction)
        for s, y, curvature in history:
            _add(direction, shares.pop() - dot(y, direction) / curvature, s)
        slope = dot(rounded, direction)
        if not slope < -1e-14 * abs(value):
            return x, iteration
        for _ in range(40):
            x += direction
            value, gradient = objective(x)
            if value <= values[-1] + 1e-4 * slope:  # Armijo's condition
                break
            x -= direction
            # Go to the minimum of the parabola through what is known, within reason.
            shrink = min(0.5, max(0.1, -slope / (2 * (value - values[-1] - slope))))
            direction *= shrink
            slope *= shrink
        else:
            return x, iteration
        # Fresh memory of this size at each step would cost as much as the work on it.
        free = history.popleft() if len(history) == memory else np.empty((2, len(x)), np.float32)
        step, before, direction, rounded = direction, rounded, free[0], free[1]
        rounded[:] = gradient
        change = np.subtract(rounded, before, out=before)
        if (curvature := dot(step, change)) > 0:
            history.append((step, change, curvature))
            direction[:] = change
            scale(direction)
            factor = curvature / dot(change, direction)
        else:  # with hidden labels the objective is not convex, and the step was too timid
            history.clear()
            factor *= 2
        values.append(value)
        if len(values) > PERIOD and values[-1 - PERIOD] - value <= tol * abs(value):
            return x, iteration + 1
    return x, max_iter


@kernel
def _add(total: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += np.float32(factor) * vector[j]


def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Without BLAS, whose rounding depends on the processor and on the number of threads."""
    return float(np.einsum("i,i", a, b))


def reduced(features: Matrix) -> tuple[sparse.csr_array, Matrix]:
    """An orthonormal basis that spans the rows, and the rows in that basis."""
    if isinstance(features, Dense):
        return sparse.eye_array(features.shape[1], format="csr"), features
    basis = feature_basis(features)
    return basis, features @ basis


def feature_basis(features: sparse.csr_array) -> sparse.csr_array:
    """A direction for each feature that recurs, and one for all that only some one variable has.

    Most features of text occur once. Those of one variable get proportional gradients, so under a
    Gaussian prior their weights are proportional too.
    """
    counts = np.bincount(features.indices, minlength=features.shape[1])
    common, once = np.flatnonzero(counts > 1), np.flatnonzero((counts == 1)[features.indices])
    once = once[features.data[once] != 0]
    owners, merged = np.unique(features.indptr.searchsorted(once, "right"), return_inverse=True)
    values = features.data[once] / np.sqrt(np.bincount(merged, features.data[once] ** 2))[merged]
    rows = np.append(common, features.indices[once])
    columns = np.append(np.arange(len(common)), len(common) + merged)
    shape = features.shape[1], len(common) + len(owners)
    places = rows.astype(np.int32), columns.astype(np.int32)  # or a product's would be widened
    return sparse.csr_array((np.append(np.ones(len(common)), values), places), shape=shape)
