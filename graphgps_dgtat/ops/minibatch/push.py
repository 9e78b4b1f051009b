"""Π = Σ_n w_n (D̃⁻¹ (A + I))ⁿ, GRAND+'s propagation: exactly, and row by row by pushing."""

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows
from graphgps_dgtat.ops.minibatch.incoming import Incoming


def pagerank_weights(alpha: float, steps: int) -> Array:
    """w_n ∝ (1 − α)ⁿ for n = 0 … steps, with a sum of 1."""
    weights = (1.0 - alpha) ** np.arange(steps + 1)
    return weights / weights.sum()


def propagate(incoming: Incoming, weights: Array, x: Tensor) -> Tensor:
    """Π x for x [N, D]."""
    degree = torch.from_numpy(incoming.others() + 1).to(x.dtype)[:, None]
    total = weights[0] * x
    for weight in weights[1:]:
        x = incoming.sum_with_own(x).div_(degree)
        total.add_(x, alpha=weight)
    return total


def pushed_rows(
    incoming: Incoming, weights: Array, nodes: Array, count: int, r_max: float
) -> tuple[Array, Array]:
    """The ``count`` largest entries of some rows of Π, as ids and values, padded with zeros.

    Mass under ``r_max`` times its node's degree goes no further, so a step costs at most 1 / r_max.
    """
    ids, values = np.zeros((len(nodes), count), np.int64), np.zeros((len(nodes), count))
    graph = incoming.ptr, incoming.sources, incoming.loops
    work = len(nodes) * len(weights) * min(len(incoming.sources), 1 / max(r_max, 1e-12))
    over_rows(_push, len(nodes), *graph, weights, nodes, r_max, ids, values, work=work)
    return ids, values


@kernel
def _push(
    start: int, stop: int, ptr: Array, sources: Array, loops: Array, weights: Array, nodes: Array,
    r_max: float,
    ids: Array, values: Array,
) -> None:  # fmt: skip
    """Each of the three vectors is dense, with a list of where it is not zero."""
    n = len(loops)
    mass, coming, kept = np.zeros(n), np.zeros(n), np.zeros(n)
    holders, reached, keepers = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    for row in range(start, stop):
        holders[0], mass[nodes[row]], holding, keeping = nodes[row], 1.0, 1, 0
        for step, weight in enumerate(weights):
            reaching = 0
            for i in holders[:holding]:
                held, mass[i] = mass[i], 0.0
                keeping = _add(kept, keepers, keeping, i, weight * held)
                share = held / (ptr[i + 1] - ptr[i] - loops[i] + 1)
                if share >= r_max and step + 1 < len(weights):
                    reaching = _add(coming, reached, reaching, i, share)
                    for j in sources[ptr[i] : ptr[i + 1]]:
                        if j != i:
                            reaching = _add(coming, reached, reaching, np.int64(j), share)
            mass, coming, holders, reached, holding = coming, mass, reached, holders, reaching
        for i in keepers[:keeping]:
            value, kept[i], at = kept[i], 0.0, ids.shape[1] - 1
            if value > values[row, at]:
                while at > 0 and value > values[row, at - 1]:
                    ids[row, at], values[row, at] = ids[row, at - 1], values[row, at - 1]
                    at -= 1
                ids[row, at], values[row, at] = i, value


@kernel
def _add(vector: Array, listed: Array, count: int, i: int, amount: float) -> int:
    """Add to entry i, and list it if it is new. Gives the list's length."""
    if vector[i] == 0 and amount > 0:
        listed[count] = i
        count += 1
    vector[i] += amount
    return count
