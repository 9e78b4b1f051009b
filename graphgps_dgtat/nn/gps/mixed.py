"""A GPS layer with DGTAT's attention as one of its branches."""

from typing import Literal

from torch import Tensor, nn

from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.gps.branches import BranchOptions
from graphgps_dgtat.nn.gps.layer import GPSLayer, Norm
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.heads import pool


def attend(
    attention: TripleAttention, x: Tensor, layout: Layout, state: State
) -> tuple[Tensor, State]:
    """DGTAT's update of each row. A graph token is no node to it, and takes its graph's mean."""
    if layout.nodes is None or layout.batch is None:
        return attention(x, state)
    update, state = attention(x.index_select(0, layout.nodes), state)
    means = pool(update, layout.batch[layout.nodes], layout.padding.graphs, "mean")
    return means.index_select(0, layout.batch).index_copy(0, layout.nodes, update), state


class MixedLayer(GPSLayer):
    """GPS's residuals, norms and feed-forward block around ``attention`` and one other branch.

    Args:
        slot: the one that ``attention`` fills.
        other: the model in the other slot, or None.

    Shapes:
        x [N, dim], e [E, dim] or None, state -> x' [N, dim], e, state
    """

    def __init__(
        self,
        attention: TripleAttention,
        slot: Literal["local", "global"],
        other: str | nn.Module | None,
        options: BranchOptions,
        norm: Norm = "batch",
    ) -> None:
        local_type, global_type = (None, other) if slot == "local" else (other, None)
        assert not isinstance(global_type, nn.Module), "only a local model may be given ready"
        super().__init__(local_type, global_type, options, norm)
        self.is_local = slot == "local"
        self.dgtat = attention
        self._own_norm().requires_grad_()
        if other is None:  # no checkpoint of GraphGPS's expects the empty slot's norm here
            setattr(self, "norm1_attn" if self.is_local else "norm1_local", nn.Identity())

    def forward(  # type: ignore[override]
        self, x: Tensor, e: Tensor | None, layout: Layout, state: State
    ) -> tuple[Tensor, Tensor | None, State]:
        update, state = attend(self.dgtat, x, layout, state)
        branches, e = self._branches(x, e, layout)
        branches.append(self._residual(self._own_norm(), x, update, layout))
        return self._merge(branches, layout), e, state

    def _own_norm(self) -> nn.Module:
        return self.norm1_local if self.is_local else self.norm1_attn
