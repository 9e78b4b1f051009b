"""The nodes that the tensor sampler tries for each node, chosen before there are any weights."""

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.graph.adjacency import Adjacency
from graphgps_dgtat.ops.kernels.threads import kernel
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.topk.samplers import BUDGET, EXACT_NODES
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.table import WINDOW
from graphgps_dgtat.ops.topk.ties import TOLERANCE
from graphgps_dgtat.ops.topk.topology import Topology

CANDIDATES = 64


def likely_candidates(
    graph: Adjacency, position: Position, walks: Tensor, width: int, together: bool
) -> Tensor:
    """Int32 [N, width]: distinct non-neighbours, as their ids minus the node's; 0 is padding.

    They are the best by p_ij plus, in turn, four guesses at s_ij: a mild liking for high return
    probabilities, one for low ones, and a mild and a strong one for those like the node's own.

    Args:
        together: take tied nodes all or not at all, and only from the node's own component. Then
            neither ids nor the other graphs of a batch change a node's candidates.
    """
    table = np.zeros((len(walks), width), np.int32)
    if len(walks) <= WINDOW:
        return torch.from_numpy(table)
    parts = graph.components() if together else np.zeros(len(walks), np.int64)
    order = np.argsort(parts, kind="stable")
    edges = Pairs(*torch.from_numpy(np.stack(graph.renumbered(order).to_scipy().nonzero())).long())
    topology = Topology(edges, torch.from_numpy(np.r_[0, np.bincount(parts).cumsum()]))
    position, walks = Position(position.members[order], position.weights[order]), walks[order]
    one, ones, depth = walks.new_ones(()), walks.new_ones(walks.size(1)), -(-width // 2)
    guesses = [Structure(0 * walks, walks, sign * 0.2 * ones, 1.0) for sign in (1, -1)]
    guesses += [Structure(walks, -walks, -gain * ones, -1.0) for gain in (2.0, 20.0)]
    limits = (EXACT_NODES, TOLERANCE) if together else (0, 0.0)
    searches = (Search(Affinity(s, position, one, one), topology, *limits) for s in guesses)
    tops, scores = zip(*(one.scored(depth + together, BUDGET) for one in searches), strict=True)
    ids = torch.stack(tops, dim=2).numpy()
    ends = np.ones(ids.shape, np.bool_)
    if together:
        ends[:, :-1], ends[:, -1] = torch.stack(scores, dim=2).diff(dim=1) < -TOLERANCE, False
    _in_turn(ids, ends, order, table)
    return torch.from_numpy(table)


@kernel
def _in_turn(ids: np.ndarray, ends: np.ndarray, order: np.ndarray, table: np.ndarray) -> None:
    """Merge the lists [N, depth, lists]. A run of ties is taken where it ``ends``, if it fits."""
    seen = np.full(len(ids), -1)
    for row, i in enumerate(order):
        filled, starts = 0, np.zeros(ids.shape[2], np.int64)
        for rank, turn in np.ndindex(ids.shape[1:]):
            if not ends[row, rank, turn]:
                continue
            run, starts[turn], new = ids[row, starts[turn] : rank + 1, turn], rank + 1, 0
            for j in run:
                new += j >= 0 and seen[j] != row
            for j in run:
                if j >= 0 and seen[j] != row and filled + new <= table.shape[1]:
                    seen[j], table[i, filled] = row, order[j] - i
                    filled, new = filled + 1, new - 1
