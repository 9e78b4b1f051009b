"""NAGphormer (Chen et al., 2023, "A Tokenized Graph Transformer for Node Classification")."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.features import FeatureLinear
from graphgps_dgtat.nn.prenorm import PreNormBlock, TransformerShape, init_normal
from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.graph.neighbors import neighbors_of

#: Sequences that pass through the blocks at a time, which bounds memory in evaluation.
_CHUNK = 2000


class NAGphormer(nn.Module):
    """A Transformer over each node's own sequence of K + 1 hop tokens.

    With X the features and ``data.lap_vectors`` side by side, token k is the node's row of
    Â^k X W + b. The blocks and a LayerNorm give z_0 … z_K, and an MLP reads z_0 + Σ a_k z_k, with
    a the softmax over k >= 1 of a linear score of [z_0, z_k]. Without ``hop_readout`` the MLP reads
    z_0 alone, and the hops reach it only through attention. ``input_dropout``, which the published
    model lacks, drops entries of the features.

    Tokens are computed as Â^k (X W): the same numbers, while X stays sparse and no
    [N, K + 1, dim_in] table is stored. If ``data.dgtat_rows`` lists the nodes that the caller will
    read, only those pass through the Transformer, and the other rows of the result are zero.

    Shapes:
        x [N, dim_in], dense or sparse CSR; edge_index [2, E] -> [N, dim_out]
    """

    def __init__(
        self,
        dim_in: int,
        dim_out: int,
        shape: TransformerShape,
        *,
        hops: int,
        eigenvectors: int,
        hop_readout: bool = True,
        input_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        dim, half = shape.dim, max(shape.dim // 2, 1)
        self.hops = hops
        self.features = FeatureLinear(dim_in, dim, bias=False, dropout=input_dropout)
        self.positions = nn.Linear(eigenvectors, dim, bias=False) if eigenvectors else None
        self.bias = nn.Parameter(torch.zeros(dim))
        self.blocks = nn.ModuleList(PreNormBlock(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(dim)
        # The score's term in z_0 and its bias are the same for all k, and cancel in the softmax.
        self.hop_score = nn.Linear(dim, 1, bias=False) if hop_readout else None
        self.head = nn.Sequential(nn.Linear(dim, half), nn.ReLU(), nn.Linear(half, dim_out))
        init_normal(self, 0.02 / shape.layers**0.5)

    def forward(self, data: Data) -> Tensor:
        rows = data.get("dgtat_rows")
        out = torch.cat([self.classify(part) for part in self.tokens(data, rows).split(_CHUNK)])
        if rows is None:
            return out
        return out.new_zeros(data.num_nodes, out.shape[1]).index_copy(0, rows, out)

    def tokens(self, data: Data, rows: Tensor | None = None) -> Tensor:
        """The sequences of the nodes ``rows``, or of all nodes: [rows, K + 1, dim]."""
        neighbors = neighbors_of(data)
        x = self.features(data.x)
        if self.positions is not None:
            x = x + self.positions(data.lap_vectors)
        tokens = []
        for hop in range(self.hops + 1):
            x = neighbors.propagate(x) if hop else x
            tokens.append(x if rows is None else x.index_select(0, rows))
        return torch.stack(tokens, dim=1) + self.bias

    def classify(self, tokens: Tensor) -> Tensor:
        """[rows, K + 1, dim] -> [rows, dim_out]; no row depends on another."""
        x = tokens.flatten(0, 1)
        owner = torch.arange(len(tokens), device=x.device).repeat_interleave(self.hops + 1)
        padding = Padding.of(owner, len(x))
        for block in self.blocks:
            x = block(x, owner, padding)
        z = self.norm(x).view_as(tokens)
        own, hops = z[:, 0], z[:, 1:]
        if self.hop_score is None:
            return self.head(own)
        return self.head(own + (self.hop_score(hops).softmax(1) * hops).sum(1))
