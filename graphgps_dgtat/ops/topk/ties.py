"""A top K that does not depend on how the nodes are numbered."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.topk.samplers import Sampler, auto
from graphgps_dgtat.ops.topk.topology import Topology

#: Scores this close, in absolute or relative terms, differ only by rounding.
TOLERANCE = 1e-5


@dataclass(frozen=True)
class TiesTogether:
    """A ranking sampler's top K, with equal scores treated alike.

    The nodes that tie with the K-th are all taken if that makes at most 2K picks, and else none of
    them. So the table is [N, 2K].
    """

    sampler: Sampler = auto

    def __call__(self, affinity: Affinity, topology: Topology, count: int) -> Tensor:
        best = self.sampler(affinity, topology, 2 * count + 1)
        return whole_ties(best, torch.arange(len(best), device=best.device), affinity)


def whole_ties(best: Tensor, nodes: Tensor, affinity: Affinity) -> Tensor:
    """From the 2K + 1 best of each of ``nodes``, best first, to their picks [nodes, 2K]."""
    pairs = Pairs(best.flatten(), nodes[:, None].expand_as(best).flatten())
    scores = affinity.between(pairs).view_as(best)
    kept, count = scores[:, :-1], best.size(1) // 2
    slack = TOLERANCE * (1 + kept.abs())
    taken = (kept + slack >= scores[:, count - 1, None]) & (kept - slack > scores[:, -1:])
    return best[:, :-1].masked_fill(~taken, -1)
