"""The update of an edge's encoding: equation 4."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgps_dgtat.ops import simd
from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.root import SMOOTHING, signed_root
from graphgps_dgtat.ops.simd import LANES, add_to, load, sqrt, store, whole_lanes
from graphgps_dgtat.ops.threads import kernel, over_rows


def edge_update(
    left: Tensor, right: Tensor, gain: Tensor, shift: Tensor, s: Tensor, edges: Pairs
) -> Tensor:
    """ReLU(ρ((left_i + right_j) ⊙ gain_ij) + s_ij shift_ij) for each edge j -> i.

    Shapes: left, right [N, D]; gain, shift [E, D]; s [E] -> [E, D]
    """
    if fusable(left, right, gain, shift, s):
        padded = map(whole_lanes, (left, right, gain, shift))
        return _EdgeUpdate.apply(*padded, s, *edges)[:, : gain.size(1)]
    product = (left[edges.target] + right[edges.source]) * gain
    return (signed_root(product) + s[:, None] * shift).relu()


class _EdgeUpdate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        out = torch.empty_like(inputs[2])
        over_rows(_forward, len(out), *arrays(*inputs, out), work=2 * out.numel())
        ctx.save_for_backward(*inputs, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        of_nodes = [torch.zeros_like(tensor) for tensor in saved[:2]]
        of_edges = [torch.empty_like(tensor) for tensor in saved[2:5]]
        inputs = arrays(*saved, grad, *of_edges)
        over_rows(_backward, len(grad), *inputs, work=4 * grad.numel(), sums=arrays(*of_nodes))
        return *of_nodes, *of_edges, None, None


@kernel
def _forward(
    start: int,
    stop: int,
    left: np.ndarray,
    right: np.ndarray,
    gain: np.ndarray,
    shift: np.ndarray,
    s: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    out: np.ndarray,
) -> None:
    for p in range(start, stop):
        j, i = source[p], target[p]
        for c in range(0, out.shape[1], LANES):
            z = (load(left, (i, c)) + load(right, (j, c))) * load(gain, (p, c))
            root = z / sqrt(sqrt(z * z + SMOOTHING))
            store(out, (p, c), simd.larger(root + load(shift, (p, c)) * s[p], 0))


@kernel
def _backward(
    start: int,
    stop: int,
    left: np.ndarray,
    right: np.ndarray,
    gain: np.ndarray,
    shift: np.ndarray,
    s: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    out: np.ndarray,
    grad: np.ndarray,
    grad_gain: np.ndarray,
    grad_shift: np.ndarray,
    grad_s: np.ndarray,
    grad_left: np.ndarray,
    grad_right: np.ndarray,
) -> None:
    for p in range(start, stop):
        j, i, to_s = source[p], target[p], simd.zeros(out)
        for c in range(0, out.shape[1], LANES):
            live = simd.where(simd.above(load(out, (p, c)), 0), load(grad, (p, c)), 0)
            to_s += live * load(shift, (p, c))
            store(grad_shift, (p, c), live * s[p])
            both, factor = load(left, (i, c)) + load(right, (j, c)), load(gain, (p, c))
            square = both * factor * both * factor + SMOOTHING
            inside = live * (square + SMOOTHING) / (square * sqrt(sqrt(square)) * 2)
            store(grad_gain, (p, c), inside * both)
            add_to(grad_left, (i, c), inside * factor)
            add_to(grad_right, (j, c), inside * factor)
        grad_s[p] = simd.total(to_s)
