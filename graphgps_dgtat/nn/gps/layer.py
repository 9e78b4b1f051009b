"""The GPS layer (Rampášek et al., 2022). Attribute names are its own, so that checkpoints load."""

from typing import Any, Literal

from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCNConv, GINConv, LayerNorm

from graphgps_dgtat.nn.activations import activation
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.gps.branches import GLOBAL_MODELS, LOCAL_MODELS, BranchOptions
from graphgps_dgtat.nn.gps.equivstable import EquivStableGINE
from graphgps_dgtat.nn.gps.gated_gcn import GatedGCN
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.heads import pool
from graphgps_dgtat.nn.names import rename
from graphgps_dgtat.ops.dropout import dropout

Norm = Literal["batch", "layer", "none"]
_NORMS = {"batch": nn.BatchNorm1d, "layer": LayerNorm, "none": nn.Identity}


class GPSLayer(nn.Module):
    """Message passing and global attention side by side, and then a feed-forward block.

        h  = Norm(x + drop(Local(x, e))) + Norm(x + drop(Global(x)))
        x' = Norm(h + FFN(h))

    A branch that is None is left out; its norm stays, frozen, as GraphGPS counts and saves it.

    Args:
        local_type, global_type: keys of ``LOCAL_MODELS`` and ``GLOBAL_MODELS``, or None. The
            first may also be a module that takes x, edge_index and e.
        norm: "layer" normalises over all nodes and channels of each graph.

    Shapes:
        x [N, dim], e [E, dim] or None -> x' [N, dim], e (only CustomGatedGCN changes it)
    """

    def __init__(
        self,
        local_type: str | nn.Module | None,
        global_type: str | None,
        options: BranchOptions,
        norm: Norm = "batch",
    ) -> None:
        super().__init__()
        dim, self.rate = options.dim, options.dropout
        self.local_model = (
            LOCAL_MODELS[local_type](options) if isinstance(local_type, str) else local_type
        )
        self.self_attn = GLOBAL_MODELS[global_type](options) if global_type else None
        self.biased = global_type == "BiasedTransformer"
        self.norm1_local = _NORMS[norm](dim).requires_grad_(local_type is not None)
        self.norm1_attn = _NORMS[norm](dim).requires_grad_(global_type is not None)
        self.ff_linear1, self.ff_linear2 = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)
        self.act_fn_ff = activation(options.act)
        self.norm2 = _NORMS[norm](dim)

    def freeze_unused(self, *, gets_edges: bool, edges_read_later: bool) -> None:
        """Freeze the parameters that, at this depth of a network, can get no gradient."""
        if isinstance(self.local_model, GatedGCN) and not edges_read_later:
            self.local_model.stop_updating_edges()
        if isinstance(self.local_model, GATConv) and not gets_edges:
            self.local_model.lin_edge.requires_grad_(False)
            self.local_model.att_edge.requires_grad_(False)

    def forward(self, x: Tensor, e: Tensor | None, layout: Layout) -> tuple[Tensor, Tensor | None]:
        branches, e = self._branches(x, e, layout)
        return self._merge(branches, layout), e

    def _branches(
        self, x: Tensor, e: Tensor | None, layout: Layout
    ) -> tuple[list[Tensor], Tensor | None]:
        branches, local = [], self.local_model
        if isinstance(local, GatedGCN):  # has its own dropout and residual
            h, e = local(x, layout.edge_index, e, layout.distances)
            branches.append(_normalize(self.norm1_local, h, layout))
        elif local is not None:
            edge_features = [] if isinstance(local, GCNConv | GINConv) else [e]
            edge_features += [layout.distances] if isinstance(local, EquivStableGINE) else []
            update = local(x, layout.edge_index, *edge_features)
            branches.append(self._residual(self.norm1_local, x, update, layout))
        if self.self_attn is not None:
            update = self.self_attn(x, layout.padding, *([layout.bias] if self.biased else []))
            branches.append(self._residual(self.norm1_attn, x, update, layout))
        return branches, e

    def _merge(self, branches: list[Tensor], layout: Layout) -> Tensor:
        h = sum(branches[1:], branches[0])
        hidden = dropout(self.act_fn_ff(self.ff_linear1(h)), self.rate, self.training)
        return self._residual(self.norm2, h, self.ff_linear2(hidden), layout)

    def _residual(self, norm: nn.Module, x: Tensor, update: Tensor, layout: Layout) -> Tensor:
        return _normalize(norm, x + dropout(update, self.rate, self.training), layout)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        """LRGB's checkpoints have another name for ``norm1_attn``."""
        rename(state_dict, f"{prefix}norm1_global.", f"{prefix}norm1_attn.")
        super()._load_from_state_dict(state_dict, prefix, *args)


def _normalize(norm: nn.Module, x: Tensor, layout: Layout) -> Tensor:
    if isinstance(norm, LayerNorm):
        # Without graph ids PyG adds its epsilon elsewhere, and one graph would differ from a batch.
        batch = layout.edge_index.new_zeros(len(x)) if layout.batch is None else layout.batch
        return norm(x, batch, layout.padding.graphs)
    return norm(x)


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
