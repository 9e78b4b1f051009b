"""Chebyshev-filtered subspace iteration (Zhou and Saad) on one large connected graph.

A block of vectors finds every copy of a repeated eigenvalue, which Lanczos does not, and one pass
over the edges serves all its columns. The block holds f = D^-1/2 v: there the Laplacian is I - T,
its null vector is constant, and inner products are weighted by degree.

A chain of N nodes would need a filter of order near N, so thin graphs take inverse iteration.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee
from tqdm import tqdm

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph.adjacency import Adjacency
from graphgps_dgtat.ops.graph.transition import LINE, aligned_zeros, transition

#: ‖Lv - λv‖ ≤ tolerance · λ holds for each result, by the most entries (twice the edges).
TOLERANCES = {2**20: 1e-6, 2**25: 1e-3, math.inf: 1e-2}

#: Residuals that can still be reached in each number type.
_FLOAT32_RESIDUAL, _FLOAT64_RESIDUAL = 5e-6, 1e-13
_ROWS_PER_SUM = 2**14
_WIDEST_BAND = 64


def block_width(count: int) -> int:
    """Spare columns speed up convergence."""
    return LINE * math.ceil((count + max(8, count / 4)) / LINE)


def product_limit(graph: Adjacency) -> int:
    """How many products the solver may take before it gives up."""
    return int(np.clip(2e10 / len(graph.indices), 2_000, 100_000))


def iterate_subspace(graph: Adjacency, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest non-zero eigenvalues [count] and their unit vectors [N, count], from a fixed seed.

    Raises:
        InputError: if ``product_limit`` is reached before the tolerance.
    """
    tolerance = next(value for most, value in TOLERANCES.items() if len(graph.indices) <= most)
    weights = graph.degree.astype(np.float64)
    shape = graph.num_nodes, block_width(count)
    block = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    block /= np.sqrt(weights)[:, None]
    solve = banded_solver(graph, min(_WIDEST_BAND, shape[0] // (4 * shape[1])))
    products, order = 0, 4
    with tqdm(desc="Eigenvectors", unit=" products", delay=2, leave=False, disable=None) as bar:
        while True:
            values, block, residuals = _rayleigh_ritz(graph, block, weights)
            goals = np.maximum(tolerance * values[:count], _FLOAT64_RESIDUAL)
            excess = residuals[:count] / goals
            if excess.max() <= 1:
                return values[:count], block[:, :count] * np.sqrt(weights)[:, None]
            if products >= product_limit(graph):
                raise InputError(
                    f"The Laplacian eigenvectors of a component with {graph.num_nodes:,} nodes did "
                    f"not converge in {products:,} products (eigenvalues near {values[0]:.1e}, "
                    f"residual {residuals[:count].max():.1e}). Set eigenvectors to 0 to go without."
                )
            if solve is not None:
                block = solve(block * weights[:, None])
                products += 1
                bar.update()
                continue
            if goals[0] < _FLOAT32_RESIDUAL:
                block = block.astype(np.float64, copy=False)
            done = int((excess > 1).argmax())
            order, cut = _plan(values[done:], count - done, excess.max(), 2 * order, block.dtype)
            bar.set_postfix_str(f"{done} of {count} found", refresh=False)
            block = _filter(graph, block, weights, done, order, cut, values[done], bar)
            products += order


def _inner(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """aᵀ diag(weights) b, summed in float64 without a float64 copy of either."""
    total = np.zeros((a.shape[1], b.shape[1]))
    for start in range(0, len(a), _ROWS_PER_SUM):
        rows = slice(start, start + _ROWS_PER_SUM)
        total += (a[rows] * weights[rows, None]).T @ b[rows].astype(np.float64, copy=False)
    return total


def _mix(block: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``block @ matrix``, in the block's number type."""
    out = aligned_zeros(block.shape, block.dtype)
    return np.matmul(block, matrix.astype(block.dtype), out=out)


def _rayleigh_ritz(
    graph: Adjacency, block: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best eigenvalues and orthonormal vectors in the block's span, and their residuals."""
    stationary = (weights / weights.sum()).astype(block.dtype)
    for _ in range(2):  # filtered columns are nearly parallel, and one pass leaves them inexact
        block -= stationary @ block
        gram = _inner(block, block, weights)
        scale = gram.diagonal() ** -0.5
        sizes, axes = np.linalg.eigh(gram * scale * scale[:, None])
        sizes = np.maximum(sizes, 1e-15 * sizes[-1])
        block = _mix(block, scale[:, None] * axes / np.sqrt(sizes))
    image = transition(graph, block, aligned_zeros(block.shape, block.dtype), scale=-1.0, own=1.0)
    values, rotation = np.linalg.eigh(_inner(block, image, weights))
    block = _mix(block, rotation)
    image = _mix(image, rotation)
    image -= block * values.astype(block.dtype)
    return values, block, np.sqrt(_inner(image, image, weights).diagonal())


def _growth(value: float, cut: float) -> float:
    """The logarithm of what each order of a filter that damps [cut, 2] multiplies ``value`` by."""
    return math.acosh(max(1.0, (2 + cut - 2 * value) / (2 - cut)))


def _plan(
    values: np.ndarray, wanted: int, excess: float, most: int, dtype: np.dtype
) -> tuple[int, float]:
    """The next filter's order, and the lower end of the interval that it damps."""
    last = values[wanted - 1]
    # If an eigenvalue has more copies than the block has columns, all of ``values`` close in on it,
    # and a filter cut there would do nothing. This margin keeps a gain of at least cosh(2).
    cut = max(values[-1], last + (2 - last) * math.tanh(1 / most) ** 2)
    enough = math.log(4 * excess) / _growth(last, cut)
    # The lowest vector must not grow so much faster than the last that it drowns it in rounding.
    lead = _growth(values[0], cut) - _growth(last, cut)
    safe = -0.75 * math.log(np.finfo(dtype).eps) / max(lead, 1e-12)
    return max(2, math.ceil(min(most, enough, safe))), float(cut)


def _filter(
    graph: Adjacency,
    block: np.ndarray,
    weights: np.ndarray,
    done: int,
    order: int,
    cut: float,
    lowest: float,
    bar: tqdm,
) -> np.ndarray:
    """Apply the Chebyshev polynomial that is small on [cut, 2] and 1 at ``lowest``.

    The null vector and the first ``done`` columns would grow fastest of all, so they are projected
    out of every product, and those columns come back unchanged.
    """
    fixed = np.empty((len(block), done + 1), block.dtype)
    fixed[:, :done], fixed[:, done] = block[:, :done], weights.sum() ** -0.5
    dual = fixed * weights.astype(block.dtype)[:, None]
    block[:, :done] = block[:, -1:]  # zeros would decay to subnormal numbers, which are slow
    centre, radius = (2 + cut) / 2, (2 - cut) / 2
    first = ratio = radius / (centre - float(lowest))
    previous = aligned_zeros(block.shape, block.dtype)
    scale, keep = first / radius, 0.0
    for _ in range(order):
        transition(graph, block, previous, scale, scale * (centre - 1), keep)
        block, previous = previous, block
        overlap = dual.T @ block
        for start in range(0, len(block), _ROWS_PER_SUM):
            block[start : start + _ROWS_PER_SUM] -= fixed[start : start + _ROWS_PER_SUM] @ overlap
        following = 1 / (2 / first - ratio)
        scale, keep, ratio = 2 * following / radius, -ratio * following, following
        bar.update()
    block[:, :done] = fixed[:, :done]
    return block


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
