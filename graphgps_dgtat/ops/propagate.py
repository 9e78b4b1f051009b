"""Products with a graph's normalised adjacency matrix, with no tensor per edge."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch_geometric.nn.conv.gcn_conv import gcn_norm


class _Rows:
    """A square matrix in compressed rows. A weighted embedding bag is its quickest product."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, size: int) -> None:
        rows, order = rows.sort(stable=True)
        self.starts = torch.searchsorted(rows, torch.arange(size, device=rows.device))
        self.columns, self.values = columns[order], values[order]

    def times(self, x: Tensor) -> Tensor:
        weights = self.values.to(x.dtype)
        table = x.detach().contiguous()
        return F.embedding_bag(
            self.columns, table, self.starts, mode="sum", per_sample_weights=weights
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: _Rows, transposed: _Rows) -> Tensor:
        ctx.transposed = transposed
        return matrix.times(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transposed.times(grad), None, None


class Propagation:
    """The fixed linear map x [N, d] -> y [N, d] with y_i = Σ w_ji x_j over the edges j -> i."""

    def __init__(self, edge_index: Tensor, weights: Tensor, num_nodes: int) -> None:
        senders, receivers = edge_index
        self._matrix = _Rows(receivers, senders, weights, num_nodes)
        self._transposed = _Rows(senders, receivers, weights, num_nodes)

    def __call__(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self._matrix, self._transposed)


@dataclass
class CachedAdjacency:
    """Gives the product with Â = D̃^-1/2 (A + I) D̃^-1/2, built anew only when the graph changes."""

    _last: tuple[Tensor, int, Propagation] | None = None

    def __call__(self, edge_index: Tensor, num_nodes: int) -> Propagation:
        if self._last is not None:
            edges, nodes, propagation = self._last
            if (nodes, edges.device) == (num_nodes, edge_index.device) and edges.equal(edge_index):
                return propagation
        propagation = Propagation(*gcn_norm(edge_index, num_nodes=num_nodes), num_nodes)
        self._last = edge_index.clone(), num_nodes, propagation
        return propagation
