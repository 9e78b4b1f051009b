"""The nodes that the tensor sampler tries for each node, chosen before there are any weights."""

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.kernels.threads import kernel
from graphgps_dgtat.ops.topk.samplers import BUDGET
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.table import WINDOW
from graphgps_dgtat.ops.topk.topology import Topology

CANDIDATES = 64


def likely_candidates(position: Position, walks: Tensor, topology: Topology, width: int) -> Tensor:
    """Int32 [N, width]: distinct non-neighbours, as their ids minus the node's; 0 is padding.

    They are the best by p_ij plus, in turn, four stand-ins for s_ij: a mild liking for high return
    probabilities, one for low ones, and a mild and a strong one for those like the node's own.
    """
    table = np.zeros((len(walks), width), np.int32)
    if len(walks) > WINDOW:
        one, ones = walks.new_ones(()), walks.new_ones(walks.size(1))
        stand_ins = [Structure(0 * walks, walks, sign * 0.2 * ones, 1.0) for sign in (1, -1)]
        stand_ins += [Structure(walks, -walks, -gain * ones, -1.0) for gain in (2.0, 20.0)]
        searches = (Search(Affinity(s, position, one, one), topology) for s in stand_ins)
        in_turn = torch.stack([search.top(-(-width // 2), BUDGET) for search in searches], dim=2)
        _first_distinct(in_turn.flatten(1).numpy(), table)
    return torch.from_numpy(table)


@kernel
def _first_distinct(ids: np.ndarray, table: np.ndarray) -> None:
    seen = np.full(len(ids), -1)
    for i in range(len(ids)):
        filled = 0
        for j in ids[i]:
            if j >= 0 and seen[j] != i and filled < table.shape[1]:
                seen[j], table[i, filled] = i, j - i
                filled += 1
