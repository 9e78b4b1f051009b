"""TokenGT's input: node identifiers, and a token for every node and every edge."""

from typing import Literal

import torch
from torch import Tensor, nn

from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.graph.identifiers import fixed_orthogonal_rows, flip_signs, orthogonal_rows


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
