"""How the node states of all depths become one."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dropout import Dropout


class LayerReadout(nn.Module):
    """Combines the first embedding and each layer's output, then readies them for the head.

    ``last`` keeps the last, and ``mean`` averages them as GRAND does. ``gated`` is FSGNN's: each
    is scaled to unit rows and by a learned softmax gate, and they are concatenated and rectified.

    Shapes: layers + 1 states [N, dim] -> [N, dim_out]
    """

    roles: ClassVar[dict[str, str]] = {"gates": "gate"}

    def __init__(self, dim: int, layers: int, options: BlockOptions) -> None:
        super().__init__()
        self.kind = options.readout
        self.gates = nn.Parameter(torch.zeros(layers + 1)) if self.kind == "gated" else None
        self.dim_out = dim * (layers + 1) if self.kind == "gated" else dim
        self.norm = nn.BatchNorm1d(self.dim_out) if options.output_norm else nn.Identity()
        self.dropout = Dropout(options.head_dropout)

    def forward(self, states: Sequence[Tensor]) -> Tensor:
        if self.gates is not None:
            rows = F.normalize(torch.stack(list(states), dim=1), dim=2, eps=1e-6)
            out = (rows * self.gates.softmax(0)[:, None]).flatten(1).relu()
        elif self.kind == "mean":
            out = sum(states[1:], states[0]) / len(states)
        else:
            out = states[-1]
        return self.dropout(self.norm(out))
