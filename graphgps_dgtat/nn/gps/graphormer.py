"""Graphormer (Ying et al., 2021) as GraphGPS has it, under the names of its checkpoints."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.nn.gps.branches import SelfAttention
from graphgps_dgtat.nn.gps.layout import Layout, rows_after_tokens
from graphgps_dgtat.nn.posenc import GraphEncoder
from graphgps_dgtat.nn.prenorm import init_normal
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.graph.batches import graph_ids

_STD = 0.02


class BiasEncoder(nn.Module):
    """b_ij = d[hops(i, j)] + Σ_n e[type_n] W_n / max(1, hops(i, j)), one number for each head.

    type_n is that of the n-th edge of a shortest path from i to j, and 0 past its end. The second
    term needs ``AddPathTypes``, and the first ``AddShortestPaths``. Pairs with the graph token
    share a bias of their own.

    Shapes:
        data -> [B, heads, L, L]; L + 1 with a graph token
    """

    def __init__(self, heads: int, distances: int, edge_types: int, graph_token: bool) -> None:
        super().__init__()
        self.spatial_encoder = nn.Embedding(distances + 1, heads)
        self.edge_dis_encoder = nn.Embedding(distances * heads * heads, 1)
        self.edge_encoder = nn.Embedding(edge_types, heads)
        self.graph_token = nn.Parameter(_STD * torch.randn(1, heads, 1)) if graph_token else None
        init_normal(self, _STD)

    def ignore_edges(self) -> None:
        """Freeze the second term's parameters, for data without edge types."""
        self.edge_dis_encoder.requires_grad_(False)
        self.edge_encoder.requires_grad_(False)

    def forward(self, data: Data) -> Tensor:
        hops, (types, heads) = data.path_hops.long(), self.edge_encoder.weight.shape
        values = self.spatial_encoder.weight.T.gather(1, hops.expand(heads, -1))  # [heads, pairs]
        if "path_types" in data:
            table = self.edge_encoder.weight @ self.edge_dis_encoder.weight.view(-1, heads, heads)
            rows = data.path_types + types * torch.arange(len(table), device=hops.device)
            along = F.embedding_bag(rows, table.flatten(0, 1), mode="sum")
            values = values + along.T / hops.clamp(min=1)
        padding = Padding.of(data.batch, data.num_nodes)
        if padding.mask is None and self.graph_token is None:  # one large graph needs no copy
            return values.view(heads, -1, padding.length, padding.length).transpose(0, 1)
        real = padding.real(hops.device)
        pairs, rest = real[:, :, None] & real[:, None, :], values.new_zeros(heads)
        if self.graph_token is not None:
            pairs, rest = F.pad(pairs, (1, 0, 1, 0)), self.graph_token
        dense = rest.view(heads, 1, 1, 1).expand(-1, *pairs.shape)
        return dense.masked_scatter(pairs, values).transpose(0, 1)


class DegreeEncoder(nn.Module):
    """Adds embeddings of in-degree and out-degree, and puts a graph token before each graph.

    Degrees beyond a table share its last row.

    Shapes:
        x [N, dim], or [N, 0] -> [N, dim]; N + graphs rows with a graph token
    """

    def __init__(
        self, dim: int, in_degrees: int, out_degrees: int, dropout: float, graph_token: bool
    ) -> None:
        super().__init__()
        self.in_degree_encoder = nn.Embedding(in_degrees, dim)
        self.out_degree_encoder = nn.Embedding(out_degrees, dim)
        self.graph_token = nn.Parameter(_STD * torch.randn(1, dim)) if graph_token else None
        self.input_dropout = Dropout(dropout)
        init_normal(self, _STD)

    def forward(self, x: Tensor, data: Data) -> Tensor:
        tables = self.out_degree_encoder, self.in_degree_encoder
        sent, received = (
            table(ends.bincount(minlength=len(x)).clamp(max=table.num_embeddings - 1))
            for table, ends in zip(tables, data.edge_index, strict=True)
        )
        x = sent + received + (x.to_dense() if x.size(1) else 0)
        if self.graph_token is not None:
            batch, graphs = graph_ids(data)
            tokens = self.graph_token.expand(len(x) + graphs, -1)
            x = tokens.index_copy(0, rows_after_tokens(batch), x)
        return self.input_dropout(x)


class GraphormerEncoder(GraphEncoder, nn.ModuleList):
    """GraphormerBias: the degree encoder, after the bias encoder that the layers' layout reads."""

    def __init__(self, degrees: DegreeEncoder, bias: BiasEncoder | None = None) -> None:
        super().__init__()
        self.extend([degrees] if bias is None else [bias, degrees])

    def forward(self, x: Tensor, data: Data) -> Tensor:
        return self[-1](x, data)


class GraphormerLayer(nn.Module):
    """A pre-norm block whose attention takes the layout's bias, if there is one.

        h  = x + drop(Attention(LayerNorm(x)))
        x' = h + drop(Linear(drop(GELU(Linear(LayerNorm(h))))))

    Shapes:
        x [N, dim], e -> x' [N, dim], e
    """

    def __init__(
        self, dim: int, heads: int, *, dropout: float, attention_dropout: float, mlp_dropout: float
    ) -> None:
        super().__init__()
        self.attention = SelfAttention(dim, heads, attention_dropout)
        self.input_norm, self.dropout = nn.LayerNorm(dim), Dropout(dropout)
        self.mlp = nn.Sequential(
            nn.LayerNorm(dim),
            nn.Linear(dim, dim),
            nn.GELU(),
            Dropout(mlp_dropout),
            nn.Linear(dim, dim),
            Dropout(dropout),
        )

    def forward(self, x: Tensor, e: Tensor | None, layout: Layout) -> tuple[Tensor, Tensor | None]:
        x = x + self.dropout(self.attention(self.input_norm(x), layout.padding, layout.bias))
        return x + self.mlp(x), e
