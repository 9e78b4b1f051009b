"""SAT: a Transformer whose queries and keys come from a GNN (Chen et al., 2022).

Attribute names are its authors'.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GINConv, GINEConv, GraphConv, SAGEConv

from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.gps.branches import pna
from graphgps_dgtat.nn.gps.layout import Layout
from graphgps_dgtat.nn.heads import PoolFunction, pool
from graphgps_dgtat.ops.attention.padding import dense_attention, join_heads, split_heads
from graphgps_dgtat.ops.graph.subgraphs import Subgraphs, k_hop_subgraphs


class SATOptions(NamedTuple):
    """What the layers of one network have in common."""

    dim: int
    heads: int
    #: A key of ``EXTRACTORS``, and its number of layers.
    gnn: str = "pna2"
    hops: int = 3
    #: Run that network on each node's own k-hop subgraph, not once on the whole graph.
    subgraphs: bool = False
    #: The width of the edge features, if there are any.
    dim_edge: int | None = None
    dropout: float = 0.0
    batch_norm: bool = True


def _mlp(dim: int) -> nn.Module:
    return nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim))


#: The number of groups that an extractor cuts the width into, where it is not 1.
TOWERS = {"pna2": 4, "mpnn": 4}
EXTRACTORS: dict[str, Callable[[SATOptions], nn.Module]] = {
    "graph": lambda o: GraphConv(o.dim, o.dim),
    "graphsage": lambda o: SAGEConv(o.dim, o.dim),
    "gin": lambda o: GINConv(_mlp(o.dim), train_eps=True),
    "gine": lambda o: GINEConv(_mlp(o.dim), train_eps=True, edge_dim=o.dim_edge),
    "pna2": lambda o: pna(o.dim, ["mean", "sum", "max"], o.dim_edge, TOWERS["pna2"]),
    "pna3": lambda o: pna(o.dim, ["mean", "sum", "max"], o.dim_edge),
    "mpnn": lambda o: pna(o.dim, ["sum"], o.dim_edge, TOWERS["mpnn"]),
}
READ_EDGE_FEATURES = ("gine", "pna2", "pna3", "mpnn")


class StructureExtractor(nn.Module):
    """φ(x) = Linear(BN(x ‖ h)), where a GNN of ``hops`` layers with ReLU gives h.

    For the k-subtree form h is the output of every layer. For the k-subgraph form it is the sum of
    the last layer's output over the node's own subgraph.

    Shapes:
        x [N, dim], e [E, dim_edge] or None -> [N, dim]
    """

    def __init__(self, options: SATOptions) -> None:
        super().__init__()
        self.gcn = nn.ModuleList(EXTRACTORS[options.gnn](options) for _ in range(options.hops))
        width = options.dim * (2 if options.subgraphs else options.hops + 1)
        self.bn, self.out_proj = nn.BatchNorm1d(width), nn.Linear(width, options.dim)

    def forward(
        self, x: Tensor, e: Tensor | None, edge_index: Tensor, subgraphs: Subgraphs | None
    ) -> Tensor:
        if subgraphs is None:
            parts = self._states(x, e, edge_index)
        else:
            e = None if e is None else e.index_select(0, subgraphs.edges)
            last = self._states(x.index_select(0, subgraphs.nodes), e, subgraphs.edge_index)[-1]
            parts = [x, torch.zeros_like(x).index_add_(0, subgraphs.centers, last.to(x.dtype))]
        return self.out_proj(self.bn(torch.cat(parts, dim=1)))

    def _states(self, x: Tensor, e: Tensor | None, edge_index: Tensor) -> list[Tensor]:
        states, edge_features = [x], () if e is None else (e,)
        for conv in self.gcn:
            states.append(conv(states[-1], edge_index, *edge_features).relu())
        return states


class StructureAttention(nn.Module):
    """Attention within each graph, with queries and keys from φ(x) and values from x."""

    def __init__(self, options: SATOptions) -> None:
        super().__init__()
        dim, self.heads, self.rate = options.dim, options.heads, options.dropout
        self.structure_extractor = StructureExtractor(options)
        self.to_qk, self.to_v = nn.Linear(dim, 2 * dim, bias=False), nn.Linear(dim, dim, bias=False)
        self.out_proj = nn.Linear(dim, dim)
        nn.init.xavier_uniform_(self.to_qk.weight)
        nn.init.xavier_uniform_(self.to_v.weight)

    def forward(
        self, x: Tensor, e: Tensor | None, layout: Layout, subgraphs: Subgraphs | None
    ) -> Tensor:
        structure = self.structure_extractor(x, e, layout.edge_index, subgraphs)
        parts = *self.to_qk(structure).chunk(2, dim=1), self.to_v(x)
        k, q, v = (split_heads(part, layout.padding, self.heads) for part in parts)
        heads = dense_attention(q, k, v, layout.padding, rate=self.rate if self.training else 0.0)
        return self.out_proj(join_heads(heads, layout.padding))


class SATLayer(nn.Module):
    """A post-norm block that weighs the attention less at nodes of high degree.

        h  = Norm(x + drop(Attention(x) / √(1 + degree)))
        x' = Norm(h + drop(Linear(drop(ReLU(Linear(h))))))

    Shapes:
        x [N, dim], e [E, dim_edge] or None -> [N, dim]
    """

    def __init__(self, options: SATOptions) -> None:
        super().__init__()
        dim, norm = options.dim, nn.BatchNorm1d if options.batch_norm else nn.LayerNorm
        self.self_attn = StructureAttention(options)
        self.linear1, self.linear2 = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)
        self.norm1, self.norm2, self.dropout = norm(dim), norm(dim), Dropout(options.dropout)

    def forward(
        self, x: Tensor, e: Tensor | None, layout: Layout, subgraphs: Subgraphs | None = None
    ) -> Tensor:
        degree = layout.edge_index[0].bincount(minlength=len(x)).to(x.dtype)
        update = self.self_attn(x, e, layout, subgraphs) * (1 + degree).rsqrt()[:, None]
        x = self.norm1(x + self.dropout(update))
        return self.norm2(x + self.dropout(self.linear2(self.dropout(self.linear1(x).relu()))))


class SAT(nn.Module):
    """Embedded features plus a map of return probabilities, ``SATLayer``s, and a two-layer head.

    Args:
        encoder: x -> [N, options.dim].
        edge_encoder: edge_attr -> [E, options.dim_edge].
        steps: the columns that ``AddRWSE`` stored; 0 for none.
        pooling: None predicts for each node.

    Shapes:
        data -> [graphs, dim_out] or [N, dim_out]
    """

    def __init__(
        self,
        encoder: nn.Module,
        dim_out: int,
        options: SATOptions,
        *,
        layers: int,
        steps: int = 0,
        pooling: str | PoolFunction | None = "mean",
        edge_encoder: nn.Module | None = None,
    ) -> None:
        super().__init__()
        dim, self.options, self.pooling = options.dim, options, pooling
        self.embedding, self.embedding_edge = encoder, edge_encoder
        self.embedding_abs_pe = nn.Linear(steps, dim) if steps else None
        self.layers = nn.ModuleList(SATLayer(options) for _ in range(layers))
        self.head = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim_out))

    def forward(self, data: Data) -> Tensor:
        x = self.embedding(data.x)
        if self.embedding_abs_pe is not None:
            x = x + self.embedding_abs_pe(data.gps_rwse)
        e = None if self.embedding_edge is None else self.embedding_edge(edge_input(data))
        layout, subgraphs = Layout.of(data.edge_index, data.batch, len(x)), None
        if self.options.subgraphs:
            subgraphs = k_hop_subgraphs(data.edge_index, len(x), self.options.hops)
        for layer in self.layers:
            x = layer(x, e, layout, subgraphs)
        if self.pooling:
            x = pool(x, data.batch, layout.padding.graphs, self.pooling)
        return self.head(x)
