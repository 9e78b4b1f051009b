"""From scores of pairs to weighted sums of values: equation 7."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.kernels import simd
from graphgps_dgtat.ops.kernels.simd import LANES, add_to, blocks_of, load, unrolled, whole_lanes
from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows
from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.transforms import differentiable_as, first_order

Normalization = Literal["softmax", "linear"]


def normalize(
    scores: Tensor, target: Tensor, rows: int, how: Normalization, scale: Tensor | None = None
) -> Tensor:
    """Turn scores [P, H] into weights that sum to 1 over the pairs of each target.

    ``softmax`` divides exp(a) by its sum, and ``linear`` divides softplus(a) by its sum. With
    ``scale`` [P], each pair counts as so many. A target whose pairs all count as 0 gets zeros.
    """
    if how == "linear":  # softplus can underflow to 0
        scores = (torch.nn.functional.softplus(scores) + 1e-12).log()
    if scale is not None:
        if scale.requires_grad:  # so that the gradient at 0 is 0, and not 0 / 0
            scale = scale.masked_fill(scale == 0, 0)
        scores = scores + scale.log()[:, None]
    if fusable(scores):
        return _Softmax.apply(scores, target, rows)
    top = scores.new_full((rows, scores.size(1)), torch.finfo(scores.dtype).min)
    top = top.scatter_reduce(0, target[:, None].expand_as(scores), scores.detach(), "amax")
    mass = (scores - top.index_select(0, target)).exp()
    sums = mass.new_zeros(top.shape).index_add(0, target, mass)
    return mass / sums.clamp(min=0.5).index_select(0, target)  # at least 1, unless all is padding


def aggregate(weights: Tensor, values: Tensor, pairs: Pairs, rows: int) -> Tensor:
    """out_i = Σ_j w_ij v_j, each of H heads weighting its own share of the D columns.

    Shapes: weights [P, H], values [sources, D] -> [rows, D]
    """
    heads, width = weights.size(1), values.size(1)
    values = values.reshape(-1, heads, width // heads)
    if fusable(weights, values):
        out = _Aggregate.apply(weights, whole_lanes(values), *pairs, rows)
        out = out if out.size(2) == values.size(2) else out[:, :, : values.size(2)]
    else:
        out = _plain(weights, values, *pairs, rows)
    return out.reshape(rows, width)


def _plain(weights: Tensor, values: Tensor, source: Tensor, target: Tensor, rows: int) -> Tensor:
    messages = weights[:, :, None] * values.index_select(0, source)
    return messages.new_zeros(rows, *values.shape[1:]).index_add(0, target, messages)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, target: Tensor, rows: int) -> Tensor:
        out, ctx.rows, heads = scores.new_empty(scores.shape), rows, unrolled(scores.size(1))
        given, ids, weights = arrays(scores, target, out)
        _below_largest(heads, rows, ids, given, weights)
        out.exp_()
        _divide_by_sums(heads, rows, ids, weights)
        ctx.save_for_backward(out, target)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        weights, target = ctx.saved_tensors
        if not first_order(grad):  # from the weights, which saves keeping the scores
            mean = grad.new_zeros(ctx.rows, grad.size(1)).index_add(0, target, grad * weights)
            return weights * (grad - mean.index_select(0, target)), None, None
        out = grad.new_empty(grad.shape)
        _softmax_backward(unrolled(grad.size(1)), ctx.rows, *arrays(target, grad, weights, out))
        return out, None, None


class _Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weights: Tensor, values: Tensor, source: Tensor, target: Tensor, rows: int
    ) -> Tensor:
        ctx.save_for_backward(weights, values, source, target)
        ctx.constants = (rows,)
        return _weighted_sums(weights, values, source, target, rows)

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        weights, values, source, target = saved = ctx.saved_tensors
        if not ctx.needs_input_grad[0]:  # the same sum, against the direction of the pairs
            return None, _weighted_sums(weights, grad, target, source, len(values)), *[None] * 3
        of_weights, of_values = weights.new_empty(weights.shape), values.new_zeros(values.shape)
        *inputs, sums = arrays(*saved, grad, of_weights, of_values)
        work = weights.numel() * values.size(2)
        over_rows(_backward, len(source), blocks_of(values), *inputs, work=work, sums=[sums])
        return of_weights, of_values, None, None, None


def _weighted_sums(
    weights: Tensor, values: Tensor, source: Tensor, target: Tensor, rows: int
) -> Tensor:
    out = values.new_zeros(rows, *values.shape[1:])
    *inputs, sums = arrays(weights, values, source, target, out)
    work = weights.numel() * values.size(2) / 2
    over_rows(_forward, len(source), blocks_of(values), *inputs, work=work, sums=[sums])
    return out


@kernel
def _below_largest(heads: Any, rows: int, target: Array, scores: Array, out: Array) -> None:
    ids = target.view(np.uint64)
    top = np.full((rows, len(heads)), np.finfo(scores.dtype).min, scores.dtype)
    for p in range(len(ids)):
        i = ids[p]
        for h in range(len(heads)):
            top[i, h] = max(top[i, h], scores[p, h])
    for p in range(len(ids)):
        i = ids[p]
        for h in range(len(heads)):
            out[p, h] = scores[p, h] - top[i, h]


@kernel
def _divide_by_sums(heads: Any, rows: int, target: Array, mass: Array) -> None:
    sums, ids = np.zeros((rows, len(heads)), mass.dtype), target.view(np.uint64)
    for p in range(len(ids)):
        i = ids[p]
        for h in range(len(heads)):
            sums[i, h] += mass[p, h]
    shares = np.reciprocal(np.maximum(sums, mass.dtype.type(0.5)))
    for p in range(len(ids)):
        i = ids[p]
        for h in range(len(heads)):
            mass[p, h] *= shares[i, h]


@kernel
def _softmax_backward(
    heads: Any, rows: int, target: Array, grad: Array, weights: Array, out: Array
) -> None:
    mean, ids = np.zeros((rows, len(heads)), grad.dtype), target.view(np.uint64)
    for p in range(len(ids)):
        i = ids[p]
        for h in range(len(heads)):
            mean[i, h] += grad[p, h] * weights[p, h]
    for p in range(len(ids)):
        i = ids[p]
        for h in range(len(heads)):
            out[p, h] = weights[p, h] * (grad[p, h] - mean[i, h])


@kernel
def _forward(
    start: int, stop: int, blocks: Any, weights: Array, values: Array, source: Array, target: Array,
    out: Array,
) -> None:  # fmt: skip
    for p in range(np.uint64(start), np.uint64(stop)):
        j, i = source[p], target[p]
        for h in range(values.shape[1]):
            weight = weights[p, h]
            for c in range(0, LANES * len(blocks), LANES):
                add_to(out, (i, h, c), load(values, (j, h, c)) * weight)


@kernel
def _backward(
    start: int, stop: int, blocks: Any, weights: Array, values: Array, source: Array, target: Array,
    grad: Array,
    grad_weights: Array, grad_values: Array,
) -> None:  # fmt: skip
    for p in range(np.uint64(start), np.uint64(stop)):
        j, i = source[p], target[p]
        for h in range(values.shape[1]):
            weight, products = weights[p, h], simd.zeros(grad)
            for c in range(0, LANES * len(blocks), LANES):
                back = load(grad, (i, h, c))
                products += back * load(values, (j, h, c))
                add_to(grad_values, (j, h, c), back * weight)
            grad_weights[p, h] = simd.total(products)
