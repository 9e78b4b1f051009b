"""TokenGT (Kim et al., 2022, "Pure Transformers are Powerful Graph Learners")."""

from typing import Literal

from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.performer import FastAttention
from graphgps_dgtat.nn.prenorm import PreNormBlock, TransformerShape, init_normal, transformer_head
from graphgps_dgtat.nn.tokens import GraphTokenizer, NodeIdentifiers
from graphgps_dgtat.ops.batches import graph_ids
from graphgps_dgtat.ops.padding import Padding


class TokenGT(nn.Module):
    """A plain Transformer over a graph's nodes and edges, which only identifiers tie together.

    Tokens (see ``GraphTokenizer``) pass through a LayerNorm and pre-norm blocks. The head reads the
    ``[graph]`` token, or the node tokens in the order of ``data.x``. Laplacian identifiers are
    ``data.lap_vectors``, from ``AddLaplacianVectors``.

    Args:
        encoder: x -> [N, shape.dim].
        edge_encoder: edge_attr -> [E, shape.dim]; without one, edges have no features.
        identifiers: None hides the graph's wiring from the model.
        stochastic_depth: the chance that a graph skips a branch of the last layer; it rises
            linearly with depth.
        redraw_every: training passes between two draws of Performer's random features.
    """

    def __init__(
        self,
        encoder: nn.Module,
        dim_out: int,
        shape: TransformerShape,
        *,
        level: Literal["node", "graph"],
        identifiers: NodeIdentifiers | None,
        edge_encoder: nn.Module | None = None,
        attention: Literal["softmax", "performer"] = "softmax",
        redraw_every: int = 100,
        stochastic_depth: float = 0.0,
        null_token: bool = False,
    ) -> None:
        super().__init__()
        self.level, self.identifiers = level, identifiers
        self.encoder, self.edge_encoder = encoder, edge_encoder
        self.tokenizer = GraphTokenizer(
            shape.dim, identifiers.dim if identifiers else 0, null_token
        )
        self.norm = nn.LayerNorm(shape.dim)
        self.blocks = nn.ModuleList(
            PreNormBlock(
                shape,
                drop_path=stochastic_depth * depth / shape.layers,
                performer=FastAttention(shape.dim // shape.heads, redraw_every)
                if attention == "performer"
                else None,
            )
            for depth in range(1, shape.layers + 1)
        )
        self.head = transformer_head(shape.dim, dim_out)
        init_normal(self, 0.02)

    def forward(self, data: Data) -> Tensor:
        graph, num_graphs = graph_ids(data)
        edges = identifiers = None
        if self.edge_encoder is not None:
            edges = self.edge_encoder(edge_input(data))
        if self.identifiers is not None:
            identifiers = self.identifiers(data.get("lap_vectors"), graph, num_graphs)
        tokens, owner = self.tokenizer(
            self.encoder(data.x), data.edge_index, edges, identifiers, graph, num_graphs
        )
        owner, order = owner.sort(stable=True)
        x = self.norm(tokens).index_select(0, order)
        padding = Padding.of(owner, len(x))
        for block in self.blocks:
            x = block(x, owner, padding)
        if self.level == "graph":
            return self.head(x[order < num_graphs])
        first = num_graphs * len(self.tokenizer.special)
        return self.head(x[(first <= order) & (order < first + len(graph))])
