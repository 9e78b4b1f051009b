"""GATv2's score of a pair, which equations 2, 6 and 9 share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.kernels import simd
from graphgps_dgtat.ops.kernels.simd import LANES, add_to, blocks_of, larger, load, whole_lanes
from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows
from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.transforms import differentiable_as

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
        padded = (whole_lanes(tensor).contiguous() for tensor in (left, right, weight))
        return _AdditiveScore.apply(*padded, *pairs, slope)
    return _plain(left, right, weight, *pairs, slope)


def _plain(
    left: Tensor, right: Tensor, weight: Tensor, source: Tensor, target: Tensor, slope: float
) -> Tensor:
    hidden = left.index_select(0, target) + right.index_select(0, source)
    return torch.nn.functional.leaky_relu(hidden, slope) @ weight.T


class _AdditiveScore(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *args: Any) -> Tensor:
        *saved, slope = args
        left, _, weight, source, _ = saved
        ctx.save_for_backward(*saved)
        ctx.constants = (slope,)
        out = left.new_empty(len(source), len(weight))
        work, heads = len(source) * weight.numel(), simd.unrolled(len(weight))
        over_rows(
            _forward, len(source), blocks_of(left), heads, slope, *arrays(*saved, out), work=work
        )
        return out

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        grads = [tensor.new_zeros(tensor.shape) for tensor in saved[:3]]
        inputs, work = arrays(*saved, grad), 2 * len(grad) * saved[2].numel()
        fixed = blocks_of(saved[0]), simd.unrolled(len(saved[2])), *ctx.constants
        over_rows(_backward, len(grad), *fixed, *inputs, work=work, sums=arrays(*grads))
        return *grads, None, None, None


@kernel
def _forward(
    start: int, stop: int, blocks: Any, heads: Any, slope: float, left: Array, right: Array,
    weight: Array, source: Array, target: Array,
    out: Array,
) -> None:  # fmt: skip
    for p in range(np.uint64(start), np.uint64(stop)):
        j, i = source[p], target[p]
        for h in range(len(heads)):
            terms = simd.zeros(out)
            for c in range(0, LANES * len(blocks), LANES):
                z = load(left, (i, c)) + load(right, (j, c))
                terms += load(weight, (h, c)) * larger(z, z * slope)
            out[p, h] = simd.total(terms)


@kernel
def _backward(
    start: int, stop: int, blocks: Any, heads: Any, slope: float, left: Array, right: Array,
    weight: Array, source: Array, target: Array, grad: Array,
    grad_left: Array, grad_right: Array, grad_weight: Array,
) -> None:  # fmt: skip
    for p in range(np.uint64(start), np.uint64(stop)):
        j, i = source[p], target[p]
        for c in range(0, LANES * len(blocks), LANES):
            z, back = load(left, (i, c)) + load(right, (j, c)), simd.zeros(grad)
            for h in range(len(heads)):
                given = grad[p, h]
                add_to(grad_weight, (h, c), larger(z, z * slope) * given)
                back += load(weight, (h, c)) * given
            back = simd.where(simd.above(z, 0), back, back * slope)
            add_to(grad_left, (i, c), back)
            add_to(grad_right, (j, c), back)
