"""Softmax attention between all nodes of each graph."""

import math

import torch.nn.functional as F
from torch import Tensor

from graphgps_dgtat.ops.attention.padding import Padding
from graphgps_dgtat.ops.dropout import dropout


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
