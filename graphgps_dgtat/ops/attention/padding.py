"""One padded sequence for each graph, and softmax attention within it."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.transforms import refuse_tracing


@dataclass(frozen=True)
class Padding:
    """Where N rows lie in B sequences of length L. Made once per batch and shared by the layers.

    A single graph, or graphs of one size, need no padding: ``mask`` and ``slots`` are then None,
    and both moves are free.
    """

    graphs: int
    length: int
    #: ``[B, L]``, True on real rows.
    mask: Tensor | None = None
    #: ``[N]``, each row's position among the ``B * L``.
    slots: Tensor | None = None

    @classmethod
    def of(cls, batch: Tensor | None, rows: int) -> "Padding":
        """Lay out ``rows`` rows with the sorted graph ids ``batch`` (None for one graph)."""
        refuse_tracing()
        if batch is None or rows == 0:
            return cls(1, rows)
        sizes = torch.bincount(batch)
        graphs, length = len(sizes), int(sizes.max())
        if graphs * length == rows:
            return cls(graphs, length)
        mask = torch.arange(length, device=batch.device) < sizes[:, None]
        return cls(graphs, length, mask, mask.flatten().nonzero()[:, 0])

    def real(self, device: torch.device) -> Tensor:
        """``mask``, also where nothing is padded."""
        if self.mask is not None:
            return self.mask
        return torch.ones(self.graphs, self.length, dtype=torch.bool, device=device)

    def pad(self, x: Tensor) -> Tensor:
        """``[N, ...] -> [B, L, ...]``, with zeros in the padding."""
        if self.slots is not None:
            x = x.new_zeros(self.graphs * self.length, *x.shape[1:]).index_copy_(0, self.slots, x)
        return x.unflatten(0, (self.graphs, self.length))

    def unpad(self, x: Tensor) -> Tensor:
        """``[B, L, ...] -> [N, ...]``."""
        x = x.flatten(0, 1)
        return x if self.slots is None else x.index_select(0, self.slots)


def split_heads(x: Tensor, padding: Padding, heads: int) -> Tensor:
    """``[N, heads · c] -> [B, heads, L, c]``."""
    return padding.pad(x).unflatten(2, (heads, -1)).transpose(1, 2)


def join_heads(x: Tensor, padding: Padding) -> Tensor:
    """``[B, heads, L, c] -> [N, heads · c]``."""
    return padding.unpad(x.transpose(1, 2)).flatten(1)


def dense_attention(
    q: Tensor, k: Tensor, v: Tensor, padding: Padding, bias: Tensor | None = None, rate: float = 0.0
) -> Tensor:
    """drop(softmax(Q Kᵀ / √c + bias)) V, over the real rows of each sequence.

    Shapes:
        q, k, v [B, H, L, c], bias [B, H, L, L] -> [B, H, L, c]
    """
    if padding.mask is not None:
        padded = ~padding.mask[:, None, None, :]
        bias = (q.new_zeros(padded.shape) if bias is None else bias).masked_fill(padded, -math.inf)
    if not (rate and q.is_cpu):
        return F.scaled_dot_product_attention(q, k, v, bias, dropout_p=rate)
    # torch's fused CPU kernel has no dropout, and its fallback is slow.
    scores = (q * q.size(-1) ** -0.5) @ k.mT
    if bias is not None:
        scores += bias
    return dropout(scores.softmax(-1), rate, training=True) @ v
