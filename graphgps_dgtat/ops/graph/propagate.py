"""Products with a fixed sparse matrix, which a deep network repeats in every layer."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.transforms import eager, first_order


class Propagation:
    """The map x [N, d] -> y [N, d] with y_i = Σ w_ij x_j, for constant weights [P] on pairs.

    The matrix is kept in compressed rows and applied as a weighted embedding bag, which on a CPU
    is three times as quick as torch's own sparse product.
    """

    def __init__(self, pairs: Pairs, weights: Tensor, num_nodes: int) -> None:
        self._target, order = pairs.target.sort(stable=True)
        self._source, self._weights = pairs.source[order], weights[order]
        self._starts = torch.searchsorted(
            self._target, torch.arange(num_nodes, device=order.device)
        )

    def __call__(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self) if eager() else self._plain(x)

    def _plain(self, x: Tensor) -> Tensor:
        weights = self._weights[:, None].to(x.dtype)
        messages = weights * x.index_select(0, self._source)
        return torch.zeros_like(x).index_add(0, self._target, messages)

    @cached_property
    def _transposed(self) -> "Propagation":
        return Propagation(Pairs(self._target, self._source), self._weights, len(self._starts))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Propagation) -> Tensor:
        ctx.matrix = matrix
        table, weights = x.detach().contiguous(), matrix._weights.to(x.dtype)
        return F.embedding_bag(
            matrix._source, table, matrix._starts, mode="sum", per_sample_weights=weights
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        transposed = ctx.matrix._transposed
        return transposed(grad) if first_order(grad) else transposed._plain(grad), None
