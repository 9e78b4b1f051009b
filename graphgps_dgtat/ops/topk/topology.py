"""Which nodes a sampler may pair: those of one graph that no edge joins."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph.adjacency import neighbour_sets
from graphgps_dgtat.ops.memo import lazy
from graphgps_dgtat.ops.pairs import Pairs, arrays


@dataclass(frozen=True, eq=False)
class Topology:
    """A batch of graphs: graph g has the nodes ``ptr[g] .. ptr[g + 1] - 1``."""

    edges: Pairs
    ptr: Tensor
    #: Each node's id when it was encoded, and its candidates' ids minus that, [N, C].
    ids: Tensor | None = field(default=None, kw_only=True)
    offsets: Tensor | None = field(default=None, kw_only=True)

    @lazy
    def batch(self) -> Tensor:
        """Each node's graph, [N]."""
        nodes = None if self.ids is None else self.ids.size(0)
        return torch.repeat_interleave(self.ptr.diff(), output_size=nodes)

    @lazy
    def candidates(self) -> Tensor:
        """Each node's candidates, [N, C]. One that a subgraph lacks is replaced by another node."""
        if self.ids is None or self.offsets is None:
            raise InputError(
                "the tensor sampler needs whole graphs, encoded with candidates: give "
                "AddDGTATEncodings some, or choose another sampler"
            )
        ordered, rows = self.ids.sort()
        found = torch.searchsorted(ordered, self.ids[:, None] + self.offsets)
        return rows[found.clamp(max=rows.size(0) - 1)]

    def joins(self, one: Tensor, other: Tensor) -> Tensor:
        """Whether an edge, in either direction, joins the nodes; the shapes broadcast."""
        wanted = _key(one, other)
        return self._keys[torch.searchsorted(self._keys, wanted)] == wanted

    @lazy
    def _keys(self) -> Tensor:
        return F.pad(_key(*self.edges), (0, 1), value=1 << 62).sort().values

    @lazy
    def neighbours(self) -> tuple[Tensor, Tensor]:
        """Row pointers and ids of the other nodes joined to each, in either direction; CPU only."""
        ptr, ids = neighbour_sets(*arrays(torch.stack(self.edges)), len(self.batch))
        return torch.from_numpy(ptr), torch.from_numpy(ids)

    def on_cpu(self) -> "Topology":
        if self.ptr.is_cpu:
            return self
        return Topology(Pairs(self.edges.source.cpu(), self.edges.target.cpu()), self.ptr.cpu())


def _key(one: Tensor, other: Tensor) -> Tensor:
    return one.minimum(other) * (1 << 31) + one.maximum(other)
