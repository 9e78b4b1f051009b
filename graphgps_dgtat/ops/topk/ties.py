"""A top K that does not depend on how the nodes are numbered."""

from dataclasses import dataclass

from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.topk.samplers import Sampler, Scoring, auto, scores_of
from graphgps_dgtat.ops.topk.topology import Topology

#: Scores this close, in absolute or relative terms, differ only by rounding.
TOLERANCE = 1e-5


@dataclass(frozen=True)
class TiesTogether:
    """A ranking sampler's top K, with equal scores treated alike.

    The nodes that tie with the K-th are all taken if that makes at most 2K nodes, and else none of
    them. So the table is [N, 2K].
    """

    sampler: Sampler = auto

    def __call__(self, affinity: Affinity, topology: Topology, count: int) -> Tensor:
        if isinstance(self.sampler, Scoring):
            return whole_ties(*self.sampler.scored(affinity, topology, 2 * count + 1, TOLERANCE))
        best = self.sampler(affinity, topology, 2 * count + 1)
        return whole_ties(best, scores_of(best, affinity))


def whole_ties(best: Tensor, scores: Tensor) -> Tensor:
    """From each node's 2K + 1 best and their scores, best first, to those it takes, [nodes, 2K]."""
    kept, count = scores[:, :-1], best.size(1) // 2
    slack = TOLERANCE * (1 + kept.abs())
    taken = (kept + slack >= scores[:, count - 1, None]) & (kept - slack > scores[:, -1:])
    return best[:, :-1].masked_fill(~taken, -1)
