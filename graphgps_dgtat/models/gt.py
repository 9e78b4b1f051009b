"""GT (Dwivedi and Bresson, 2021, "A Generalization of Transformer Networks to Graphs")."""

from dataclasses import replace

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.models.message_passing import MessagePassingNetwork, NetworkShape
from graphgps_dgtat.nn.block import Block
from graphgps_dgtat.nn.tokens import flip_signs
from graphgps_dgtat.ops.graph.batches import graph_ids
from graphgps_dgtat.ops.graph.neighbors import Neighbors

_CLAMP = 5.0


class _EdgeUpdate(nn.Module):
    """The edges' own output map, residual, norms and feed-forward network."""

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.merge = nn.Linear(shape.dim, shape.dim)
        options = replace(shape.block, root_weight=False, transform="none", residual="previous")
        self.block = Block(shape.dim, options)

    def forward(self, edges: Tensor, products: Tensor) -> Tensor:
        return self.block(self.merge(products), x=edges, own=edges, initial=edges)


class _NeighborAttention(nn.Module):
    def __init__(
        self, shape: NetworkShape, heads: int, dropout: float, edges: bool, last: bool
    ) -> None:
        super().__init__()
        self.heads, self.dropout, self.scale = heads, dropout, (shape.dim // heads) ** -0.5
        self.queries = nn.Linear(shape.dim, shape.dim, bias=False)
        self.keys = nn.Linear(shape.dim, shape.dim, bias=False)
        self.values = shape.block.value_map(shape.dim)
        self.merge = nn.Linear(shape.dim, shape.dim)
        self.edge_map = nn.Linear(shape.dim, shape.dim, bias=False) if edges else None
        self.edge_update = _EdgeUpdate(shape) if edges and not last else None

    def forward(
        self, x: Tensor, neighbors: Neighbors, edges: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        source, target = neighbors.pairs
        queries = (self.queries(x) * self.scale).index_select(0, target)
        products = queries * self.keys(x).index_select(0, source)
        if self.edge_map is not None:
            products = products * self.edge_map(edges)
        if self.edge_update is not None:
            edges = self.edge_update(edges, products)
        scores = products.unflatten(1, (self.heads, -1)).sum(2).clamp(-_CLAMP, _CLAMP)
        mixed = neighbors.attend(scores, self.values(x), self.dropout, self.training)
        return self.merge(mixed), edges


class GT(MessagePassingNetwork):
    """The network with dot-product attention over neighbours. For heads of width h:

        z_ij = W_Q x_i ⊙ W_K x_j ⊙ W_E e_ij / √h
        m_i  = W_O Σ_j softmax_j(clamp(Σ z_ij, ±5)) W_V x_j

    With an edge encoder, z is also the message that updates e; without one, W_E e is 1. A linear
    map of ``data.lap_vectors`` [N, eigenvectors], whose signs flip in training, joins the input.
    The published block has a residual, BatchNorm and a feed-forward network, and no self-loops.
    """

    def __init__(
        self,
        encoder: nn.Module,
        shape: NetworkShape,
        *,
        heads: int,
        eigenvectors: int,
        attention_dropout: float = 0.0,
        edge_encoder: nn.Module | None = None,
    ) -> None:
        if shape.dim % heads:
            raise ValueError(f"{heads} heads do not divide the width {shape.dim}")
        edges = edge_encoder is not None
        messages = [
            _NeighborAttention(shape, heads, attention_dropout, edges, depth == shape.layers)
            for depth in range(1, shape.layers + 1)
        ]
        super().__init__(encoder, shape, messages, edge_encoder)
        self.positions = nn.Linear(eigenvectors, shape.dim) if eigenvectors else None

    def first_embedding(self, data: Data) -> Tensor:
        x = self.diffusion(self.encoder, data)
        if self.positions is None:
            return x
        vectors = data.lap_vectors
        if self.training:
            vectors = flip_signs(vectors, *graph_ids(data))
        return x + self.positions(vectors)
