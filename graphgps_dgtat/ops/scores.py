"""GATv2's score of a pair, which equations 2, 6 and 9 share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.threads import kernel, over_rows

#: LeakyReLU's slope below zero, as in GAT.
SLOPE = 0.2


def additive_score(
    left: Tensor, right: Tensor, weight: Tensor, pairs: Pairs, slope: float = SLOPE
) -> Tensor:
    """weight_h · LeakyReLU(left_i + right_j) for each pair j -> i and each head h.

    With ``left`` and ``right`` two linear maps of the nodes, the sum is W [x_i ‖ x_j].

    Shapes: left [targets, D], right [sources, D], weight [H, D] -> [P, H]
    """
    if fusable(left, right, weight):
        return _AdditiveScore.apply(left, right, weight, *pairs, slope)
    hidden = left[pairs.target] + right[pairs.source]
    return torch.nn.functional.leaky_relu(hidden, slope) @ weight.T


class _AdditiveScore(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        left: Tensor,
        right: Tensor,
        weight: Tensor,
        source: Tensor,
        target: Tensor,
        slope: float,
    ) -> Tensor:
        saved = left.contiguous(), right.contiguous(), weight, source, target
        ctx.save_for_backward(*saved)
        ctx.slope = slope
        out = left.new_empty(len(source), len(weight))
        work = 2 * len(source) * weight.numel()
        over_rows(_forward, len(source), slope, *arrays(*saved, out), work=work)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        grads = [tensor.new_zeros(tensor.shape) for tensor in saved[:3]]
        inputs, work = arrays(*saved, grad), 5 * len(grad) * saved[2].numel()
        over_rows(_backward, len(grad), ctx.slope, *inputs, work=work, sums=arrays(*grads))
        return *grads, None, None, None


@kernel
def _forward(
    start: int,
    stop: int,
    slope: float,
    left: np.ndarray,
    right: np.ndarray,
    weight: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    out: np.ndarray,
) -> None:
    leak = out.dtype.type(slope)
    for p in range(start, stop):
        j, i = source[p], target[p]
        for h in range(weight.shape[0]):
            total = out.dtype.type(0)
            for c in range(weight.shape[1]):
                z = left[i, c] + right[j, c]
                total += weight[h, c] * (z if z > 0 else leak * z)
            out[p, h] = total


@kernel
def _backward(
    start: int,
    stop: int,
    slope: float,
    left: np.ndarray,
    right: np.ndarray,
    weight: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    grad: np.ndarray,
    grad_left: np.ndarray,
    grad_right: np.ndarray,
    grad_weight: np.ndarray,
) -> None:
    leak, one = grad.dtype.type(slope), grad.dtype.type(1)
    for p in range(start, stop):
        j, i = source[p], target[p]
        for h in range(weight.shape[0]):
            g = grad[p, h]
            for c in range(weight.shape[1]):
                z = left[i, c] + right[j, c]
                through = g * (one if z > 0 else leak)
                grad_weight[h, c] += through * z
                grad_left[i, c] += through * weight[h, c]
                grad_right[j, c] += through * weight[h, c]
