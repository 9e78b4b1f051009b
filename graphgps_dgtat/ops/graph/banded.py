"""Solving Laplacian systems on long, thin graphs, where a Cholesky factor stays small."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from graphgps_dgtat.ops.graph.adjacency import Adjacency


def banded_solver(graph: Adjacency, widest: int) -> Callable[[np.ndarray], np.ndarray] | None:
    """A function from b [N, width], whose columns sum to 0, to an f with (D - A) f = b.

    None, unless the connected graph's nodes can be lined up so that no edge spans over ``widest``.
    """
    if graph.degree.max() > 2 * widest:
        return None
    order = reverse_cuthill_mckee(graph.to_scipy(), symmetric_mode=True).astype(np.int64)
    line = graph.renumbered(order)
    spans = np.repeat(np.arange(line.num_nodes), line.degree) - line.indices
    if spans.max() > widest:
        return None
    bands = np.zeros((spans.max() + 1, line.num_nodes))
    bands[spans[spans > 0], line.indices[spans > 0]] = -1
    bands[0] = line.degree
    bands[0, 0] += 1  # pins one value of f at 0, which makes the matrix definite
    factor = cholesky_banded(bands, lower=True)
    positions = np.argsort(order)
    return lambda b: cho_solve_banded((factor, True), b[order])[positions]
