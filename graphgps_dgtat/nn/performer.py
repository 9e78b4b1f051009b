"""Performer attention as a layer."""

import torch
from torch import Tensor, nn

from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.attention.performer import performer_attention, random_projection


class FastAttention(nn.Module):
    """Linear-time attention, together with the random matrix Ω that it needs.

    Args:
        width: of one head.
        redraw_every: training passes after which Ω is drawn anew; None keeps it for ever.

    Shapes:
        q, k, v [B, H, L, width], mask [B, L] (True on real rows) -> [B, H, L, width]
    """

    projection_matrix: Tensor
    passes: Tensor

    def __init__(self, width: int, redraw_every: int | None = None) -> None:
        super().__init__()
        self.redraw_every = redraw_every
        self.register_buffer("projection_matrix", random_projection(width))
        if redraw_every:
            self.register_buffer("passes", torch.tensor(0))

    def forward(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
        if self.training and self.redraw_every:
            if self.passes >= self.redraw_every:
                # A new tensor: an earlier pass may still need the old one for its gradients.
                self.projection_matrix = random_projection(q.size(-1)).to(self.projection_matrix)
                self.passes.zero_()
            self.passes += 1
        return performer_attention(q, k, v, self.projection_matrix, mask)


class PerformerSelfAttention(nn.Module):
    """GPS's Performer branch. Heads are 64 wide whatever ``dim`` is; dropout acts on the output.

    Shapes:
        x [N, dim] -> [N, dim]
    """

    HEAD_WIDTH = 64

    def __init__(self, dim: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        inner = heads * self.HEAD_WIDTH
        self.fast_attention = FastAttention(self.HEAD_WIDTH)
        self.to_q = nn.Linear(dim, inner, bias=False)
        self.to_k = nn.Linear(dim, inner, bias=False)
        self.to_v = nn.Linear(dim, inner, bias=False)
        self.to_out = nn.Linear(inner, dim)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, padding: Padding) -> Tensor:
        q, k, v = (
            padding.pad(linear(x)).unflatten(2, (-1, self.HEAD_WIDTH)).transpose(1, 2)
            for linear in (self.to_q, self.to_k, self.to_v)
        )
        heads = self.fast_attention(q, k, v, padding.mask).transpose(1, 2)
        return self.dropout(self.to_out(padding.unpad(heads).flatten(1)))
