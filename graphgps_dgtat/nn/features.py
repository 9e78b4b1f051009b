"""The first product of a network, which keeps sparse features sparse."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dropout import Dropout
from graphgps_dgtat.ops.attention.aggregate import aggregate
from graphgps_dgtat.ops.pairs import Pairs, fusable


class FeatureLinear(nn.Linear):
    """Dropout, then a linear map, of dense or sparse CSR features.

    Bag-of-words rows are about 1% non-zero, and only those entries are dropped and multiplied.

    Shapes: x [N, dim_in] -> [N, dim_out]
    """

    def __init__(self, dim_in: int, dim_out: int, bias: bool = True, dropout: float = 0.0) -> None:
        super().__init__(dim_in, dim_out, bias)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() != 2 or x.size(1) != self.in_features:
            raise InputError(
                f"the model takes {self.in_features} features per row, but got {list(x.shape)}"
            )
        if x.layout == torch.strided:
            return F.linear(self.dropout(x.to(self.weight.dtype)), self.weight, self.bias)
        x = x.to_sparse_coo().coalesce()
        index, entries = x.indices(), self.dropout(x.values().to(self.weight.dtype))
        if fusable(entries):
            out = aggregate(entries[:, None], self.weight.T, Pairs(index[1], index[0]), len(x))
        else:
            dropped = torch.sparse_coo_tensor(index, entries, x.shape, check_invariants=False)
            out = torch.sparse.mm(dropped, self.weight.T)
        return out if self.bias is None else out + self.bias
