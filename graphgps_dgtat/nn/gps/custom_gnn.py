"""The layers of ``custom_gnn``, as GraphGPS, LRGB's re-assessment and GNN+ define them.

Attribute names are theirs, so that their checkpoints load.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import GCNConv, GINEConv

from graphgps_dgtat.nn.activations import Activation, activation
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.gps.gated_gcn import GatedGCN
from graphgps_dgtat.nn.gps.layer import attend
from graphgps_dgtat.nn.gps.layout import Layout


class LayerOptions(NamedTuple):
    """What any of these layers may need to know."""

    dim: int
    act: Activation = "relu"
    dropout: float = 0.0
    residual: bool = False
    #: End with GNN+'s feed-forward block.
    ffn: bool = False


class _FeedForward(nn.Module):
    """The optional end of a layer: h = BN(x), x' = BN(h + drop(Linear(drop(act(Linear(h))))))."""

    def _add_feed_forward(self, options: LayerOptions) -> None:
        dim, self.ffn = options.dim, options.ffn
        if self.ffn:
            self.norm1_local, self.norm2 = nn.BatchNorm1d(dim), nn.BatchNorm1d(dim)
            self.ff_linear1, self.ff_linear2 = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)
            self.act_fn_ff, self.ff_dropout = activation(options.act), Dropout(options.dropout)

    def _feed_forward(self, x: Tensor) -> Tensor:
        if not self.ffn:
            return x
        x = self.norm1_local(x)
        hidden = self.ff_dropout(self.act_fn_ff(self.ff_linear1(x)))
        return self.norm2(x + self.ff_dropout(self.ff_linear2(hidden)))


class _Block(_FeedForward):
    """x' = FFN(x + drop(act(BN(update)))), of which all but the dropout can be left out."""

    def __init__(self, options: LayerOptions, act: Activation, batch_norm: bool) -> None:
        super().__init__()
        self.residual = options.residual
        self.bn_node_x = nn.BatchNorm1d(options.dim) if batch_norm else nn.Identity()
        self.act = nn.Sequential(activation(act), Dropout(options.dropout))
        self._add_feed_forward(options)

    def _finish(self, x: Tensor, update: Tensor) -> Tensor:
        update = self.act(self.bn_node_x(update))
        return self._feed_forward(x + update if self.residual else update)


class ConvLayer(_Block):
    """x' = FFN(x + drop(act(BN(conv(x, e))))).

    Shapes:
        x [N, dim], e [E, dim] (None will do for GCNConv) -> x' [N, dim], e
    """

    def __init__(
        self, conv: nn.Module, options: LayerOptions, act: Activation, batch_norm: bool = False
    ) -> None:
        super().__init__(options, act, batch_norm)
        self.model = conv

    def forward(self, x: Tensor, e: Tensor | None, layout: Layout) -> tuple[Tensor, Tensor | None]:
        edge_features = () if isinstance(self.model, GCNConv) else (e,)
        return self._finish(x, self.model(x, layout.edge_index, *edge_features)), e


class AttentionLayer(_Block):
    """x' = FFN(x + drop(act(BN(DGTAT(x))))): GNN+'s GCN layer around the triple attention.

    Shapes:
        x [N, dim], e, state -> x' [N, dim], e, state
    """

    def __init__(self, attention: TripleAttention, options: LayerOptions) -> None:
        super().__init__(options, options.act, batch_norm=True)
        self.dgtat = attention

    def forward(
        self, x: Tensor, e: Tensor | None, layout: Layout, state: State
    ) -> tuple[Tensor, Tensor | None, State]:
        update, state = attend(self.dgtat, x, layout, state)
        return self._finish(x, update), e, state


class GatedLayer(GatedGCN, _FeedForward):
    """``GatedGCN``, always with ReLU, and then the FFN.

    Shapes:
        x [N, dim], e [E, dim] -> x' [N, dim], e' [E, dim]
    """

    def __init__(self, options: LayerOptions, edge_residual: bool) -> None:
        super().__init__(
            options.dim,
            dropout=options.dropout,
            residual=options.residual,
            edge_residual=edge_residual,
        )
        self._add_feed_forward(options)

    def forward(  # type: ignore[override]
        self, x: Tensor, e: Tensor, layout: Layout
    ) -> tuple[Tensor, Tensor]:
        x, e = super().forward(x, layout.edge_index, e)
        return self._feed_forward(x), e


class EdgeSumConv(nn.Module):
    """GNN+'s GCN with edge features, which does not normalise: Σ_j ReLU(W x_j + e_ij) + b."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.lin, self.bias = nn.Linear(dim, dim, bias=False), nn.Parameter(torch.zeros(dim))

    def forward(self, x: Tensor, edge_index: Tensor, e: Tensor) -> Tensor:
        source, target = edge_index
        messages = (self.lin(x).index_select(0, source) + e).relu()
        return self.bias.expand_as(x).index_add(0, target, messages.to(self.bias.dtype))


def _gine(dim: int, *between: nn.Module) -> nn.Module:
    return GINEConv(nn.Sequential(nn.Linear(dim, dim), *between, nn.Linear(dim, dim)))


GNN_PLUS_LAYERS: dict[str, Callable[[LayerOptions], nn.Module]] = {
    "gine": lambda o: ConvLayer(_gine(o.dim, nn.ReLU()), o, "relu"),
    "gatedgcn": lambda o: GatedLayer(o, edge_residual=o.residual),
    "gcn": lambda o: ConvLayer(GCNConv(o.dim, o.dim), o, o.act, batch_norm=True),
    "gcne": lambda o: ConvLayer(EdgeSumConv(o.dim), o, o.act, batch_norm=True),
}
GRAPHGPS_LAYERS = {"gineconv": GNN_PLUS_LAYERS["gine"], "gatedgcnconv": GNN_PLUS_LAYERS["gatedgcn"]}
LRGB_LAYERS: dict[str, Callable[[LayerOptions], nn.Module]] = {
    "gineconv": lambda o: ConvLayer(_gine(o.dim, activation(o.act), Dropout(o.dropout)), o, "none"),
    "gatedgcnconv": lambda o: GatedLayer(o, edge_residual=True),
    "gcnconv": lambda o: ConvLayer(GCNConv(o.dim, o.dim), o, o.act),
}
