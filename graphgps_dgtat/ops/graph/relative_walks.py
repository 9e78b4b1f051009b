"""GRIT's relative random-walk probabilities (RRWP), made for each batch as it comes."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphgps_dgtat.ops.transforms import reads_graph


class WalkPairs(NamedTuple):
    """P pairs (i, j) in which i attends to j, sorted by i and then by j."""

    #: ``[P]`` each: i, and j.
    target: Tensor
    source: Tensor
    #: ``[N + 1]``: the pairs of node i are ``ptr[i] : ptr[i + 1]``.
    ptr: Tensor
    #: ``[P, steps]``: the entries (i, j) of T⁰ … T^(steps-1).
    walks: Tensor
    #: ``[N]`` and ``[E]``: the positions of the pairs (i, i), and of (i, j) for each edge j -> i.
    own: Tensor
    edges: Tensor


@reads_graph
def relative_walks(
    edge_index: Tensor, batch: Tensor | None, nodes: int, steps: int, *, full: bool = True
) -> WalkPairs:
    """Walk probabilities under T = D⁻¹ A, on the edges as they are stored.

    D is the out-degree, a node without out-edges has a zero row, and repeated edges count.

    Args:
        batch: sorted graph ids, or None for one graph.
        full: take all pairs within each graph. Otherwise only those that an edge or a walk of
            fewer than ``steps`` steps joins, and nothing is n x n.
    """
    start, end = edge_index
    chance = 1.0 / torch.bincount(start, minlength=nodes)[start]
    if full:
        batch = start.new_zeros(nodes) if batch is None else batch
        keys, walks = _all_pairs(edge_index, chance, batch, steps)
    else:
        keys, walks = _joined_pairs(edge_index, chance, nodes, steps)
    ids = torch.arange(nodes + 1, device=keys.device)
    return WalkPairs(
        target=keys // nodes,
        source=keys % nodes,
        ptr=torch.searchsorted(keys, ids * nodes),
        walks=walks,
        own=torch.searchsorted(keys, ids[:-1] * (nodes + 1)),
        edges=torch.searchsorted(keys, end * nodes + start),
    )


def _all_pairs(
    edge_index: Tensor, chance: Tensor, batch: Tensor, steps: int
) -> tuple[Tensor, Tensor]:
    """Sorted keys i N + j, and walks. A power of T is [N, L]: row i, over its own graph."""
    nodes, sizes = len(batch), torch.bincount(batch)
    ids = torch.arange(nodes, device=batch.device)
    first = (sizes.cumsum(0) - sizes)[batch]
    columns = ids[: int(sizes.max())]
    step = torch.sparse_coo_tensor(edge_index, chance, (nodes, nodes), check_invariants=False)
    step = step.coalesce()
    powers = [(columns == (ids - first)[:, None]).to(chance.dtype)]
    for _ in range(steps - 1):
        powers.append(torch.sparse.mm(step, powers[-1]))
    real = columns < sizes[batch, None]
    return ((ids * nodes + first)[:, None] + columns)[real], torch.stack(powers, dim=2)[real]


def _joined_pairs(
    edge_index: Tensor, chance: Tensor, nodes: int, steps: int
) -> tuple[Tensor, Tensor]:
    """As ``_all_pairs``, from sparse powers."""
    start, end = edge_index.cpu().numpy()
    step = sp.csr_array((chance.cpu().numpy(), (start, end)), shape=(nodes, nodes))
    powers = [sp.eye_array(nodes, format="csr", dtype=step.dtype)]
    for _ in range(steps - 1):
        powers.append((step @ powers[-1]).sorted_indices())

    def keys_of(matrix: sp.csr_array) -> np.ndarray:
        return np.repeat(np.arange(nodes) * nodes, np.diff(matrix.indptr)) + matrix.indices

    keys = keys_of(sum(powers, step.T.tocsr()).sorted_indices())
    walks = np.zeros((len(keys), steps), step.dtype)
    for column, power in enumerate(powers):
        walks[np.searchsorted(keys, keys_of(power)), column] = power.data
    return torch.from_numpy(keys).to(chance.device), torch.from_numpy(walks).to(chance.device)
