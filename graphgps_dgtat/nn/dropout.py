"""``nn.Dropout`` with the quick masks of ``ops.dropout``."""

from torch import Tensor, nn

from graphgps_dgtat.ops.dropout import dropout


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.p, self.training)
