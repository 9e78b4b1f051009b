"""The first product of a network, which keeps sparse features sparse."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.ops.attention.aggregate import aggregate
from graphgps_dgtat.ops.pairs import Pairs


class FeatureLinear(nn.Linear):
    """Dropout, then a linear map, of dense or sparse CSR features.

    Bag-of-words rows are about 1% non-zero, and only those entries are dropped and multiplied.

    Shapes: x [N, dim_in] -> [N, dim_out]
    """

    #: Whether the bias starts at 0. A random one drowns rows that are scaled to sum 1.
    zero_bias = False

    def __init__(self, dim_in: int, dim_out: int, bias: bool = True, dropout: float = 0.0) -> None:
        super().__init__(dim_in, dim_out, bias)
        self.dropout = Dropout(dropout)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.zero_bias and self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() != 2 or x.size(1) != self.in_features:
            raise InputError(
                f"the model takes {self.in_features} features per row, but got {list(x.shape)}"
            )
        if x.layout == torch.strided:
            return F.linear(self.dropout(x.to(self.weight.dtype)), self.weight, self.bias)
        if x.is_cpu:
            x = x.to_sparse_coo().coalesce()
            (rows, columns), entries = x.indices(), self.dropout(x.values().to(self.weight.dtype))
            out = aggregate(entries[:, None], self.weight.T, Pairs(columns, rows), len(x))
        else:  # torch's own sparse products make the GPU wait for the CPU
            x = x.to_sparse_csr()
            entries, starts = self.dropout(x.values().to(self.weight.dtype)), x.crow_indices()[:-1]
            table = self.weight.T.contiguous()
            out = F.embedding_bag(
                x.col_indices(), table, starts, mode="sum", per_sample_weights=entries
            )
        return out if self.bias is None else out + self.bias
