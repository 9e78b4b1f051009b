"""TokenGT's input: node identifiers, and a token for every node and every edge."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphgps_dgtat.ops.dropout import dropout


def orthogonal_rows(sizes: Tensor, dim: int, generator: torch.Generator | None = None) -> Tensor:
    """Random unit rows [Σ sizes, dim] for graphs of the given sizes, on the device of ``sizes``.

    A graph of n <= dim nodes gets n orthonormal rows. A larger one gets the rows of an n × dim
    matrix with orthonormal columns, each scaled to unit length.
    """
    rows = torch.arange(max(int(sizes.max()), dim), device=sizes.device)
    gaussian = torch.randn(len(sizes), len(rows), dim, generator=generator, device=sizes.device)
    q, r = torch.linalg.qr(gaussian * (rows < sizes.clamp(min=dim)[:, None])[..., None])
    # QR picks signs by a fixed rule; undoing it makes every rotation equally likely.
    q = q * r.diagonal(dim1=1, dim2=2).sign()[:, None]
    return F.normalize(q[rows < sizes[:, None]], dim=1)


def fixed_orthogonal_rows(sizes: Tensor, dim: int) -> Tensor:
    """As :func:`orthogonal_rows`, but a graph's draw depends on nothing except its size."""
    listed = sizes.tolist()
    draws = {
        size: orthogonal_rows(torch.tensor([size]), dim, torch.Generator().manual_seed(size))
        for size in set(listed)
    }
    return torch.cat([draws[size] for size in listed]).to(sizes.device)


def flip_signs(vectors: Tensor, graph: Tensor, num_graphs: int) -> Tensor:
    """Negate each column of ``vectors`` [N, k] with probability 1/2, once per graph."""
    signs = torch.randint(2, (num_graphs, vectors.shape[1]), device=vectors.device) * 2 - 1
    return vectors * signs[graph]


class NodeIdentifiers(nn.Module):
    """The identifiers P [N, dim].

    ``laplacian`` passes eigenvectors on; in training it drops single entries, then flips each
    vector's sign once per graph. ``orf`` draws orthogonal random rows: anew on every training
    pass, and in evaluation from a seed that depends only on the graph's size.
    """

    def __init__(self, kind: Literal["laplacian", "orf"], dim: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.kind, self.dim, self.dropout = kind, dim, dropout

    def forward(self, eigenvectors: Tensor | None, graph: Tensor, num_graphs: int) -> Tensor:
        if self.kind == "orf":
            draw = orthogonal_rows if self.training else fixed_orthogonal_rows
            return draw(torch.bincount(graph, minlength=num_graphs), self.dim)
        if eigenvectors is None:
            raise ValueError("The graph has no identifiers: apply AddLaplacianVectors first.")
        if not self.training:
            return eigenvectors
        return flip_signs(dropout(eigenvectors, self.dropout, True), graph, num_graphs)


def identifier_pairs(identifiers: Tensor, edge_index: Tensor) -> Tensor:
    """[P_v, P_v] for each node, then [P_u, P_v] for each edge: [N + E, 2 · width of P]."""
    nodes = torch.arange(len(identifiers), device=edge_index.device).expand(2, -1)
    return identifiers[torch.cat([nodes, edge_index], dim=1).T].flatten(1)


class GraphTokenizer(nn.Module):
    """Turns B graphs into tokens, with learned types T and one bias-free map W:

        node v:       x_v + W [P_v, P_v] + T_node
        edge (u, v):  e_uv + W [P_u, P_v] + T_edge

    The type follows from what a token is, so a self-loop never passes for a node. The order is:
    each graph's learned ``[graph]`` token, each one's ``[null]`` token if asked for, nodes, edges.

    Shapes:
        x [N, dim], edge_attr [E, dim] or None, identifiers [N, dim_identifiers] or None
        -> tokens [T, dim] and the graph of each [T], where T = B (+ B) + N + E
    """

    def __init__(self, dim: int, dim_identifiers: int, null_token: bool) -> None:
        super().__init__()
        self.types = nn.Parameter(0.02 * torch.randn(2, dim))
        self.special = nn.Parameter(0.02 * torch.randn(1 + null_token, dim))
        self.pairs = nn.Linear(2 * dim_identifiers, dim, bias=False) if dim_identifiers else None

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None,
        identifiers: Tensor | None,
        graph: Tensor,
        num_graphs: int,
    ) -> tuple[Tensor, Tensor]:
        edges = self.types[1].expand(edge_index.shape[1], -1)
        tokens = torch.cat([x + self.types[0], edges if edge_attr is None else edges + edge_attr])
        if self.pairs is not None and identifiers is not None:
            tokens = tokens + self.pairs(identifier_pairs(identifiers, edge_index).to(x.dtype))
        special = self.special.repeat_interleave(num_graphs, dim=0)
        graphs = torch.arange(num_graphs, device=graph.device).repeat(len(self.special))
        return torch.cat([special, tokens]), torch.cat([graphs, graph, graph[edge_index[0]]])
