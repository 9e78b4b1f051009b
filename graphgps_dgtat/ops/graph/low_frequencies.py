"""The lowest eigenpairs of a graph Laplacian, the zero ones included, as GraphGPS takes them."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lobpcg, splu

from graphgps_dgtat.ops.graph.adjacency import Adjacency

#: Graphs up to this size go to the dense solver.
DENSE_NODES = 1000
#: Vectors iterated beyond the wanted ones, so that a close next eigenvalue does not stall them.
_SPARE = 4
#: The largest |L v - λ v| that counts as converged.
_TOLERANCE = 1e-7
_SOLVER = {"tol": _TOLERANCE, "maxiter": 400, "largest": False}


def low_frequencies(graph: Adjacency, count: int, normalize: bool) -> tuple[np.ndarray, np.ndarray]:
    """The ``m = min(count, N)`` lowest eigenvalues ``[m]``, ascending, and unit vectors ``[N, m]``.

    The Laplacian is D - A, or with ``normalize`` I - D^-1/2 A D^-1/2, where a lone node has the
    eigenvalue 1. Signs are arbitrary, as is the basis of a repeated eigenvalue; in a large graph
    the zero eigenvalues go to the largest components first.
    """
    nodes, degree = graph.num_nodes, graph.degree.astype(np.float64)
    rows = np.repeat(np.arange(nodes), graph.degree)
    diagonal = np.ones(nodes) if normalize else degree
    entries = (degree[rows] * degree[graph.indices]) ** -0.5 if normalize else np.ones(len(rows))
    if nodes <= max(DENSE_NODES, 10 * (count + _SPARE)):
        dense = np.diag(diagonal)
        dense[rows, graph.indices] = -entries
        values, vectors = np.linalg.eigh(dense)
        return values[:count].clip(min=0), vectors[:, :count]

    null = _null_vectors(graph, np.sqrt(degree) if normalize else np.ones(nodes), count)
    zeros = null.shape[1]
    if zeros == count:
        return np.zeros(count), null
    edges = sparse.csr_array((entries, graph.indices, graph.indptr), shape=(nodes, nodes))
    values, vectors = _lowest_beside(sparse.diags_array(diagonal) - edges, null, count - zeros)
    return np.concatenate([np.zeros(zeros), values]), np.hstack([null, vectors])


def _null_vectors(graph: Adjacency, weights: np.ndarray, limit: int) -> np.ndarray:
    """``weights`` on one component and zero elsewhere, at unit length, for the largest ones."""
    labels = graph.components()
    mass = np.bincount(labels, weights**2)
    chosen = np.argsort(-mass, kind="stable")[: min(limit, np.count_nonzero(mass))]
    return (labels[:, None] == chosen) * weights[:, None] / np.sqrt(mass[chosen])


def _lowest_beside(
    laplacian: sparse.sparray, null: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest eigenpairs orthogonal to ``null``. A block method misses no repeated one."""
    constraint = null if null.size else None
    block = np.random.default_rng(0).standard_normal((len(null), count + _SPARE))

    def solve(start: np.ndarray, inverse: object) -> tuple[np.ndarray, np.ndarray]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # the spare vectors need not converge
            return lobpcg(laplacian, start, M=inverse, Y=constraint, **_SOLVER)

    values, block = solve(block, sparse.diags_array(1 / laplacian.diagonal().clip(min=1)))
    residual = np.linalg.norm(laplacian @ block - block * values, axis=0)[:count].max()
    if residual > 10 * _TOLERANCE:
        # The graphs that converge slowly have narrow cuts, and those are cheap to factorise.
        shifted = (laplacian + 1e-8 * sparse.eye_array(len(null))).tocsc()
        factors = splu(shifted, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        values, block = solve(block, factors.solve)
    return values[:count], block[:, :count]
