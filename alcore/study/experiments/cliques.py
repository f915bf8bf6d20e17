"""The lecture's solvers for one clique, in which `phi[u, y]` is node u's score for label y."""

import numpy as np
from numpy.typing import ArrayLike

from alcore._utils.arrays import Floats
from alcore.structures.collective import cliques, majority


def alpha_pass(phi: ArrayLike, f: ArrayLike, *, additive: bool = True) -> float:
    """The score that α-pass reaches. The potential is the sum of `f[n_y]`, or else the largest."""
    nodes = _table("phi", phi)
    return cliques.alpha_pass(nodes, _table("f", f, (len(nodes) + 1,)), bool(additive))[1]


def majority_scores(phi: ArrayLike, W: ArrayLike) -> dict[str, float]:
    """For MAJ: the "optimum", the Lagrangian's "labelling", and its least "bound"."""
    nodes = _table("phi", phi)
    affinity = _table("W", W, (nodes.shape[1],) * 2)
    return {
        "optimum": majority.exact_majority(nodes, affinity)[1],
        "labelling": majority.lagrangian_majority(nodes, affinity, 200)[1],
        "bound": majority.lagrangian_bound(nodes, affinity),
    }


def _table(name: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> Floats:
    """Kernels do not check their indices."""
    table = np.ascontiguousarray(values, dtype=np.float64)
    fits = table.shape == shape if shape else table.ndim == 2 and min(table.shape) >= 2
    if not (fits and np.isfinite(table).all()):
        wanted = shape or "(nodes, labels), with two or more of each"
        raise ValueError(f"{name} must be finite and of shape {wanted}, not {table.shape}")
    return table
