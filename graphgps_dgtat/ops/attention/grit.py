"""GRIT's attention over a list of pairs: a plain torch form, and a fused one for the CPU.

For a pair in which i attends to j, and per head:

    s_ij = act(ρ((q_i + k_j) ⊙ w_ij) + b_ij)          ρ(z) = sign(z) √|z|, with slope 0 at 0
    a_ij = keep_ij softmax_j(clip(s_ij · u, ±clamp))

Shapes, for N nodes, P pairs and H heads that are d wide together:
    q, k, v [N, d]; wb [P, 2d], all of w and then all of b; u [H, d / H];
    keep [P, H], the factors of dropout, or None
    -> s [P, d]; Σ_j a_ij v_j [N, d]; Σ_j a_ij s_ij [N, d]
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.utils import softmax

from graphgps_dgtat.ops.graph.relative_walks import WalkPairs
from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows
from graphgps_dgtat.ops.pairs import arrays
from graphgps_dgtat.ops.transforms import differentiable_as

Attended = tuple[Tensor, Tensor, Tensor]


def plain_attention(
    qkv: Attended,
    wb: Tensor,
    u: Tensor,
    keep: Tensor | None,
    pairs: WalkPairs,
    clamp: float,
    act: Callable[[Tensor], Tensor],
) -> Attended:
    """On any device, with any activation."""
    (q, k, v), (w, b) = qkv, wb.chunk(2, dim=1)
    z = (q.index_select(0, pairs.target) + k.index_select(0, pairs.source)) * w
    s = act(z.sign() * z.abs().masked_fill(z == 0, 1.0).sqrt() + b)
    scores = (s.unflatten(1, u.shape) * u).sum(-1).clamp(-clamp, clamp)
    weights = softmax(scores, pairs.target, num_nodes=len(q))
    weights = (weights if keep is None else weights * keep)[:, :, None]

    def total(values: Tensor) -> Tensor:
        weighted = (weights * values.unflatten(1, u.shape)).flatten(1)
        return weighted.new_zeros(q.shape).index_add(0, pairs.target, weighted)

    return s, total(v.index_select(0, pairs.source)), total(s)


def fused_attention(
    qkv: Attended, wb: Tensor, u: Tensor, keep: Tensor | None, pairs: WalkPairs, clamp: float
) -> Attended:
    """With ReLU, for float32 or float64 on the CPU. Makes no [P, d] tensor but its result."""
    keep = wb.new_ones(len(wb), len(u)) if keep is None else keep
    return _Fused.apply(*qkv, wb, u, keep, pairs, clamp)


def _plain(*args: Any) -> Attended:
    q, k, v, wb, u, keep, pairs, clamp = args
    return plain_attention((q, k, v), wb, u, keep, pairs, clamp, torch.relu)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *args: Any) -> Attended:
        q, k, v, wb, u, keep, pairs, clamp = args
        s, scores = q.new_empty(len(wb), q.size(1)), keep.new_empty(keep.shape)
        graph, work = arrays(pairs.ptr, pairs.source), 8 * s.numel()
        over_rows(_states, len(q), *graph, *arrays(q, k, wb, u, s, scores), work=work)
        inside = scores.abs() <= clamp
        scores.clamp_(-clamp, clamp)
        weights = softmax(scores, pairs.target, num_nodes=len(q))
        values, states = q.new_zeros(q.shape), q.new_zeros(q.shape)
        over_rows(_sums, len(q), *graph, *arrays(weights * keep, v, s, values, states), work=work)
        ctx.save_for_backward(q, k, v, wb, u, keep, s, weights, inside)
        ctx.constants = pairs, clamp
        return s, values, states

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        saved, pairs = ctx.saved_tensors, ctx.constants[0]
        q, k, v, wb, u = saved[:5]
        dq, dk, dv, du = (tensor.new_zeros(tensor.shape) for tensor in (q, k, v, u))
        dwb = wb.new_empty(wb.shape)
        inputs = arrays(pairs.ptr, pairs.source, *saved, *given, dq, dwb)
        over_rows(_gradients, len(q), *inputs, work=16 * wb.numel(), sums=arrays(dk, dv, du))
        return dq, dk, dv, dwb, du, None, None, None


@kernel
def _head_sums(row: Array, out: Array) -> None:
    """``[d] -> [H]``."""
    width = len(row) // len(out)
    for head in range(len(out)):
        total = row.dtype.type(0)
        for c in range(width):
            total += row[np.uint64(head * width + c)]
        out[head] = total


@kernel
def _spread(per_head: Array, out: Array) -> None:
    """``[H] -> [d]``."""
    width = len(out) // len(per_head)
    for head in range(len(per_head)):
        for c in range(width):
            out[np.uint64(head * width + c)] = per_head[head]


@kernel
def _states(
    start: int, stop: int, ptr: Array, source: Array, q: Array, k: Array, wb: Array, u: Array,
    s: Array, scores: Array,
) -> None:  # fmt: skip
    dim, zero = q.shape[1], q.dtype.type(0)
    row, u = np.empty(dim, q.dtype), u.ravel()
    for i in range(start, stop):
        for p in range(ptr[i], ptr[i + 1]):
            qi, kj, w, b, out = q[i], k[source[p]], wb[p, :dim], wb[p, dim:], s[p]
            for c in range(dim):
                z = (qi[c] + kj[c]) * w[c]
                state = np.copysign(np.sqrt(abs(z)), z) + b[c]
                out[c] = zero if state < 0 else state
            for c in range(dim):
                row[c] = out[c] * u[c]
            _head_sums(row, scores[p])


@kernel
def _sums(
    start: int, stop: int, ptr: Array, source: Array, weights: Array, v: Array, s: Array,
    values: Array, states: Array,
) -> None:  # fmt: skip
    dim = v.shape[1]
    weight = np.empty(dim, v.dtype)
    for i in range(start, stop):
        for p in range(ptr[i], ptr[i + 1]):
            _spread(weights[p], weight)
            j = source[p]
            for c in range(dim):
                values[i, c] += weight[c] * v[j, c]
            for c in range(dim):
                states[i, c] += weight[c] * s[p, c]


@kernel
def _gradients(
    start: int, stop: int, ptr: Array, source: Array, q: Array, k: Array, v: Array, wb: Array,
    u: Array, keep: Array, s: Array, weights: Array, inside: Array,
    ds: Array, dvalues: Array, dstates: Array,
    dq: Array, dwb: Array, dk: Array, dv: Array, du: Array,
) -> None:  # fmt: skip
    dim, heads = q.shape[1], len(u)
    zero, half = q.dtype.type(0), q.dtype.type(0.5)
    u, du = u.ravel(), du.ravel()
    row, weight, dscore = np.empty((3, dim), q.dtype)
    mean, per_head = np.empty((2, heads), q.dtype)
    dweights = np.empty((np.diff(ptr[start : stop + 1]).max(), heads), q.dtype)
    for i in range(start, stop):
        first = ptr[i]
        # The softmax's gradient needs the weighted mean over all of node i's pairs first.
        mean[:] = 0
        for p in range(first, ptr[i + 1]):
            j, dweight = source[p], dweights[p - first]
            for c in range(dim):
                row[c] = dvalues[i, c] * v[j, c] + dstates[i, c] * s[p, c]
            _head_sums(row, dweight)
            for h in range(heads):
                dweight[h] *= keep[p, h]
                mean[h] += weights[p, h] * dweight[h]
        for p in range(first, ptr[i + 1]):
            j, dweight = source[p], dweights[p - first]
            for h in range(heads):
                per_head[h] = weights[p, h] * (dweight[h] - mean[h]) if inside[p, h] else zero
            _spread(per_head, dscore)
            for h in range(heads):
                per_head[h] = weights[p, h] * keep[p, h]
            _spread(per_head, weight)
            w, dw, db = wb[p, :dim], dwb[p, :dim], dwb[p, dim:]
            for c in range(dim):
                dv[j, c] += weight[c] * dvalues[i, c]
            for c in range(dim):
                du[c] += dscore[c] * s[p, c]
            for c in range(dim):
                total = ds[p, c] + weight[c] * dstates[i, c] + dscore[c] * u[c]
                db[c] = total if s[p, c] > 0 else zero
            for c in range(dim):
                both = q[i, c] + k[j, c]
                root = np.sqrt(abs(both * w[c]))
                dz = half * db[c] / root
                dz = dz if root > 0 else zero
                dw[c] = dz * both
                row[c] = dz * w[c]
            for c in range(dim):
                dq[i, c] += row[c]
                dk[j, c] += row[c]
