"""GAT (Veličković et al., 2018) and GATv2 (Brody et al., 2022)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn.inits import glorot

from graphgps_dgtat.models.message_passing import MessagePassingNetwork, NetworkShape
from graphgps_dgtat.ops.graph.neighbors import Neighbors

_SLOPE = 0.2


def _score_vector(dim: int, heads: int) -> nn.Parameter:
    vector = nn.Parameter(torch.empty(heads, dim // heads))
    glorot(vector)
    return vector


def _per_head(x: Tensor, vector: Tensor) -> Tensor:
    """Each head's share of x [rows, dim] times its row of ``vector``: [rows, heads]."""
    return x @ torch.block_diag(*vector).T


class StaticAttention(nn.Module):
    """GAT's message, for the map ``values``, W_V."""

    def __init__(
        self, values: nn.Module, dim: int, heads: int, dropout: float = 0.0, edges: bool = False
    ) -> None:
        super().__init__()
        self.dropout, self.values = dropout, values
        self.source = _score_vector(dim, heads)
        self.target = _score_vector(dim, heads)
        self.edge_map = nn.Linear(dim, heads, bias=False) if edges else None

    def forward(
        self, x: Tensor, neighbors: Neighbors, edges: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        values, (source, target) = self.values(x), neighbors.pairs
        scores = _per_head(values, self.source).index_select(0, source)
        scores = scores + _per_head(values, self.target).index_select(0, target)
        if self.edge_map is not None:
            scores = scores + self.edge_map(edges)
        scores = F.leaky_relu(scores, _SLOPE)
        return neighbors.attend(scores, values, self.dropout, self.training), edges


class _DynamicAttention(nn.Module):
    def __init__(
        self, values: nn.Module, dim: int, heads: int, dropout: float, edges: bool
    ) -> None:
        super().__init__()
        self.dropout, self.values = dropout, values
        self.target_map = nn.Linear(dim, dim)
        self.edge_map = nn.Linear(dim, dim, bias=False) if edges else None
        self.score = _score_vector(dim, heads)

    def forward(
        self, x: Tensor, neighbors: Neighbors, edges: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        values, (source, target) = self.values(x), neighbors.pairs
        hidden = values.index_select(0, source).add_(self.target_map(x).index_select(0, target))
        if self.edge_map is not None:
            hidden = hidden.add_(self.edge_map(edges))
        scores = _per_head(F.leaky_relu_(hidden, _SLOPE), self.score)
        return neighbors.attend(scores, values, self.dropout, self.training), edges


class GAT(MessagePassingNetwork):
    """The network with the message m_i = Σ_j softmax_j(a_ij) v_j, where v = W_V x:

        GAT:    a_ij = LeakyReLU(a_s · v_j + a_t · v_i + w · e_ij)
        GATv2:  a_ij = a · LeakyReLU(v_j + W_T x_i + W_E e_ij)

    Each head has its own share of the width. GAT ranks the nodes j alike for every i, but for
    their edges; GATv2 need not. The terms in e exist only with an edge encoder.
    """

    def __init__(
        self,
        encoder: nn.Module,
        shape: NetworkShape,
        *,
        heads: int,
        v2: bool = False,
        attention_dropout: float = 0.0,
        edge_encoder: nn.Module | None = None,
    ) -> None:
        if shape.dim % heads:
            raise ValueError(f"{heads} heads do not divide the width {shape.dim}")
        attention = _DynamicAttention if v2 else StaticAttention
        dim, edges = shape.dim, edge_encoder is not None
        messages = [
            attention(shape.block.value_map(dim), dim, heads, attention_dropout, edges)
            for _ in range(shape.layers)
        ]
        super().__init__(encoder, shape, messages, edge_encoder)
