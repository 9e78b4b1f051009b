"""The update of an edge's encoding: equation 4."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.root import SMOOTHING, signed_root
from graphgps_dgtat.ops.threads import kernel, over_rows


def edge_update(
    left: Tensor, right: Tensor, gain: Tensor, shift: Tensor, s: Tensor, edges: Pairs
) -> Tensor:
    """ReLU(ρ((left_i + right_j) ⊙ gain_ij) + s_ij shift_ij) for each edge j -> i.

    Shapes: left, right [N, D]; gain, shift [E, D]; s [E] -> [E, D]
    """
    if fusable(left, right, gain, shift, s):
        return _EdgeUpdate.apply(left, right, gain, shift, s, *edges)
    product = (left[edges.target] + right[edges.source]) * gain
    return (signed_root(product) + s[:, None] * shift).relu()


class _EdgeUpdate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        out = torch.empty_like(inputs[2])
        over_rows(_forward, len(out), *arrays(*inputs, out), work=8 * out.numel())
        ctx.save_for_backward(*inputs, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        of_nodes = [torch.zeros_like(tensor) for tensor in saved[:2]]
        of_edges = [torch.empty_like(tensor) for tensor in saved[2:5]]
        inputs = arrays(*saved, grad, *of_edges)
        over_rows(_backward, len(grad), *inputs, work=16 * grad.numel(), sums=arrays(*of_nodes))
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
    smoothing, zero = out.dtype.type(SMOOTHING), out.dtype.type(0)
    for p in range(start, stop):
        j, i, s_ij = source[p], target[p], s[p]
        for c in range(out.shape[1]):
            z = (left[i, c] + right[j, c]) * gain[p, c]
            out[p, c] = max(z / np.sqrt(np.sqrt(z * z + smoothing)) + s_ij * shift[p, c], zero)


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
    smoothing, zero, half = out.dtype.type(SMOOTHING), out.dtype.type(0), out.dtype.type(0.5)
    # Short loops with one output each: the compiler vectorises only those.
    live, inner = np.empty(out.shape[1], out.dtype), np.empty(out.shape[1], out.dtype)
    for p in range(start, stop):
        j, i, s_ij, total = source[p], target[p], s[p], zero
        for c in range(len(live)):
            live[c] = grad[p, c] * out.dtype.type(out[p, c] > 0)
        for c in range(len(live)):
            z = (left[i, c] + right[j, c]) * gain[p, c]
            square = z * z + smoothing
            inner[c] = live[c] * half * (square + smoothing) / (square * np.sqrt(np.sqrt(square)))
        for c in range(len(live)):
            total += live[c] * shift[p, c]
            grad_shift[p, c] = live[c] * s_ij
            grad_gain[p, c] = inner[c] * (left[i, c] + right[j, c])
        for c in range(len(live)):
            grad_left[i, c] += inner[c] * gain[p, c]
            grad_right[j, c] += inner[c] * gain[p, c]
        grad_s[p] = total
