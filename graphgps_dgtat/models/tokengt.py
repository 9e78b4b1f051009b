"""TokenGT (Kim et al., 2022, "Pure Transformers are Powerful Graph Learners")."""

from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.performer import FastAttention
from graphgps_dgtat.nn.prenorm import PreNormBlock, TransformerShape, init_normal, transformer_head
from graphgps_dgtat.nn.tokens import GraphTokenizer, NodeIdentifiers
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.graph.batches import graph_ids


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

    @torch.no_grad()
    def start_matched(self) -> None:
        """Restart from weights under which tokens that share a node attend to each other.

        From the published start that takes many epochs to learn. Here the first columns hold
        [P_u, P_v] alone, and head h compares end h // 2 of a query with end h % 2 of a key.
        """
        pairs, shape = self.tokenizer.pairs, cast(PreNormBlock, self.blocks[0]).shape
        head = shape.dim // shape.heads
        if pairs is None or pairs.in_features > min(2 * head, shape.dim - 1):
            raise InputError(
                "A matched start needs identifiers that are no wider than a head, and under half "
                "of the model's width."
            )
        both, width = pairs.in_features, pairs.in_features // 2
        # The tokens are normalised next, so only the ratio counts: half is features, half ends.
        tables: list[Tensor] = [self.tokenizer.types, self.tokenizer.special]
        for module in nn.ModuleList(filter(None, (self.encoder, self.edge_encoder))).modules():
            if isinstance(module, nn.Embedding | nn.Linear):
                tables.append(
                    module.weight if isinstance(module, nn.Embedding) else module.weight.T
                )
        for table in tables:
            table.mul_(25)[:, :both] = 0
        pairs.weight.copy_(torch.eye(shape.dim, both) * ((shape.dim - both) / 3) ** 0.5)
        gain = (32 * head**0.5 / shape.dim) ** 0.5  # a match then scores about 8
        for block in self.blocks:
            maps = cast(PreNormBlock, block).qkv.weight.view(3, shape.heads, head, shape.dim)
            for h in range(shape.heads):
                for part, end in enumerate((h // 2 % 2, h % 2)):
                    maps[part, h, :width, end * width : (end + 1) * width] += gain * torch.eye(
                        width
                    )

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
