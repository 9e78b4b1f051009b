"""Which nodes a sampler may pair: those of one graph that no edge joins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.kernels.threads import kernel
from graphgps_dgtat.ops.pairs import Pairs, arrays


@dataclass(frozen=True, eq=False)
class Topology:
    """A batch of graphs: graph g has the nodes ``ptr[g] .. ptr[g + 1] - 1``."""

    edges: Pairs
    ptr: Tensor

    @cached_property
    def batch(self) -> Tensor:
        """Each node's graph, [N]."""
        return torch.repeat_interleave(self.ptr.diff())

    @cached_property
    def neighbours(self) -> tuple[Tensor, Tensor]:
        """Row pointers and ids of the nodes joined to each in either direction; CPU only."""
        ptr, ids = _both_ways(*arrays(*self.edges), len(self.batch))
        return torch.from_numpy(ptr), torch.from_numpy(ids)

    def on_cpu(self) -> "Topology":
        if self.ptr.is_cpu:
            return self
        return Topology(Pairs(self.edges.source.cpu(), self.edges.target.cpu()), self.ptr.cpu())


@kernel
def _both_ways(source: np.ndarray, target: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    ptr = np.zeros(nodes + 2, np.int64)
    for p in range(len(source)):
        ptr[source[p] + 2] += 1
        ptr[target[p] + 2] += 1
    for i in range(1, len(ptr)):
        ptr[i] += ptr[i - 1]
    ids = np.empty(ptr[-1], np.int32)
    for p in range(len(source)):
        for i, j in ((source[p], target[p]), (target[p], source[p])):
            ids[ptr[i + 1]] = j
            ptr[i + 1] += 1
    return ptr[:-1], ids
