"""W_P a_i of equation 8, in the form that has one weight for each hop count."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.kernels import simd
from graphgps_dgtat.ops.kernels.simd import LANES, blocks_of, load, whole_lanes
from graphgps_dgtat.ops.kernels.threads import Array, kernel
from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.transforms import differentiable_as


def attention_to_members(
    a: Tensor, w: Tensor, members: Tensor, hops: Tensor, pairs: Pairs
) -> Tensor:
    """w[hops_ik] a_ik for each member k of each Jaccard vector i, with a averaged over the heads.

    A pair's source is an id among ``members``, and its target a row. Rows of ``a`` beyond the pairs
    are not read.

    Shapes: a [P or more, H], w [levels], members and hops [targets, M] -> [targets, M]
    """
    return (_MemberAttention.apply if fusable(a, w) else _plain)(a, w, members, hops, *pairs)


def _plain(a: Tensor, w: Tensor, members: Tensor, hops: Tensor, *pairs: Tensor) -> Tensor:
    source, target = pairs
    hits = (members.index_select(0, target) == source[:, None]) * a[: source.size(0)].mean(1, True)
    return hits.new_zeros(members.shape).index_add(0, target, hits) * w[hops.long().clamp(min=0)]


class _MemberAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *args: Tensor) -> Tensor:
        a, w, members, hops, source, target = args
        members = whole_lanes(members, -1)
        sums, out = a.new_zeros(members.shape), a.new_empty(hops.shape)
        inputs = arrays(a, w, members, hops, source, target, sums, out)
        _forward(blocks_of(members), simd.unrolled(a.size(1)), *inputs)
        ctx.save_for_backward(*args, members, sums)
        return out

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        a, w, _, hops, source, target, members, sums = ctx.saved_tensors
        grads = a.new_zeros(a.shape), torch.zeros_like(w)
        inputs = arrays(w, members, hops, source, target, sums, grad, *grads)
        _backward(blocks_of(members), simd.unrolled(a.size(1)), *inputs)
        return *grads, None, None, None, None


@kernel
def _forward(
    blocks: Any, heads: Any, a: Array, w: Array, members: Array, hops: Array, source: Array,
    target: Array,
    sums: Array, out: Array,
) -> None:  # fmt: skip
    for p in range(len(source)):
        mean = simd.zeros(a)
        for h in range(len(heads)):
            mean += a[p, h] / len(heads)
        for c in range(0, LANES * len(blocks), LANES):
            hit = simd.same(load(members, (target[p], c)), source[p])
            simd.add_to(sums, (target[p], c), simd.where(hit, mean, 0))
    for i in range(len(hops)):
        for slot in range(hops.shape[1]):
            out[i, slot] = sums[i, slot] * w[np.uint64(max(hops[i, slot], 0))]


@kernel
def _backward(
    blocks: Any, heads: Any, w: Array, members: Array, hops: Array, source: Array, target: Array,
    sums: Array, grad: Array,
    grad_a: Array, grad_w: Array,
) -> None:  # fmt: skip
    back, by_slot = np.zeros_like(sums), np.zeros((hops.shape[1], len(w)), w.dtype)
    for i in range(len(hops)):
        for slot in range(hops.shape[1]):
            hop = np.uint64(max(hops[i, slot], 0))
            back[i, slot] = grad[i, slot] * w[hop]
            by_slot[slot, hop] += grad[i, slot] * sums[i, slot]  # so that no sum waits for the last
    for slot, level in np.ndindex(by_slot.shape):
        grad_w[level] += by_slot[slot, level]
    for p in range(len(source)):
        found = simd.zeros(back)
        for c in range(0, LANES * len(blocks), LANES):
            hit = simd.same(load(members, (target[p], c)), source[p])
            found += simd.where(hit, load(back, (target[p], c)), 0)
        for h in range(len(heads)):
            grad_a[p, h] = simd.total(found) / len(heads)
