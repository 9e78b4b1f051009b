"""Weighted Jaccard similarity of sparse vectors: equation 3.

A vector is one row of two [N, M] tables: ``members`` holds int32 ids, with -1 as padding at the
end, and ``weights`` their non-negative values, with 0 as padding.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.kernels import simd
from graphgps_dgtat.ops.kernels.simd import LANES, above, blocks_of, load, where, whole_lanes
from graphgps_dgtat.ops.kernels.threads import Array, inner, kernel, over_rows
from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.transforms import differentiable_as

#: Floor of the denominator: two vectors of zeros have similarity 0.
TINY = 1e-12


def jaccard_vectors(
    near: Tensor, hops: Tensor, nodes: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """The members and values of p for ``nodes``, from their rows of the two encodings."""
    members = torch.where(hops >= 0, near + nodes.int()[:, None], -1).int()
    return members, (hops.to(dtype).square() / -2).exp() * (hops >= 0)


def jaccard(members: Tensor, weights: Tensor, pairs: Pairs) -> Tensor:
    """Σ min(p_i, p_j) / Σ max(p_i, p_j) for each pair, as a vector [P]."""
    if fusable(weights):
        return _Jaccard.apply(whole_lanes(weights), whole_lanes(members, -1), *pairs)
    return _plain(weights, members, *pairs)


def _plain(weights: Tensor, members: Tensor, source: Tensor, target: Tensor) -> Tensor:
    ordered, columns = members.sort(dim=1)
    ids, theirs = members[target], ordered[source]
    slots = torch.searchsorted(theirs, ids).clamp(max=members.size(1) - 1)
    aligned = weights.gather(1, columns).index_select(0, source).gather(1, slots)
    least = torch.minimum(weights.index_select(0, target), aligned)
    shared = (least * ((theirs.gather(1, slots) == ids) & (least > 0))).sum(1)
    total = weights.sum(1)
    both = total.index_select(0, source) + total.index_select(0, target)
    return shared / (both - shared).clamp(min=TINY)


class _Jaccard(torch.autograd.Function):
    """A tie in Σ min shares its gradient equally, as in ``torch.minimum``."""

    @staticmethod
    def forward(
        ctx: Any, weights: Tensor, members: Tensor, source: Tensor, target: Tensor
    ) -> Tensor:
        out, either = weights.new_empty(len(source)), weights.new_empty(len(source))
        inputs = arrays(weights, members, source, target, out, either, weights.sum(1))
        work = 3 * len(out) * members.size(1)
        over_rows(_forward, len(out), blocks_of(members), *inputs, work=work)
        ctx.save_for_backward(weights, members, source, target, out, either)
        return out

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        out = grad.new_zeros(ctx.saved_tensors[0].shape)
        inputs, work = arrays(*ctx.saved_tensors, grad), 6 * len(grad) * out.size(1)
        over_rows(_backward, len(grad), blocks_of(out), *inputs, work=work, sums=arrays(out))
        return out, None, None, None


@inner
def _aligned(weights: Array, members: Array, width: int, i: int, j: int, c: int) -> Any:
    """Row i's values at the ids that row j lists from column c on."""
    ids, found = load(members, (j, c)), simd.zeros(weights)
    for block in range(0, width, LANES):
        if block and members[np.uint64(i), block] < 0:  # the rest is padding
            break
        for lane in range(LANES):  # of a fixed length, so that it unrolls
            slot = np.uint64(block + lane)
            hit = simd.same(ids, members[np.uint64(i), slot])
            found = where(hit, simd.zeros(weights) + weights[np.uint64(i), slot], found)
    return found


@inner
def shared_weight(weights: Array, members: Array, width: int, i: int, j: int) -> Any:
    """Σ min(p_i, p_j), for kernels; both tables must have a ``width`` of whole lanes."""
    least = simd.zeros(weights)
    for c in range(0, width, LANES):
        if c and members[np.uint64(j), c] < 0:
            break
        least += simd.smaller(_aligned(weights, members, width, i, j, c), load(weights, (j, c)))
    return simd.total(least)


@kernel
def _forward(
    start: int, stop: int, blocks: Any, weights: Array, members: Array, source: Array,
    target: Array,
    out: Array, either: Array, sums: Array,
) -> None:  # fmt: skip
    for p in range(start, stop):
        j, i = source[p], target[p]
        shared = shared_weight(weights, members, LANES * len(blocks), i, j)
        either[p] = max(sums[i] + sums[j] - shared, TINY)
        out[p] = shared / either[p]


@kernel
def _backward(
    start: int, stop: int, blocks: Any, weights: Array, members: Array, source: Array,
    target: Array, similarity: Array, either: Array, grad: Array,
    out: Array,
) -> None:  # fmt: skip
    """With J = Σ min / Σ max, dJ = ((1 + J) dΣ min − J d(Σ p_i + Σ p_j)) / Σ max."""
    width = LANES * len(blocks)
    for p in range(start, stop):
        scale = grad[p] / either[p]
        to_sums = scale * similarity[p]
        whole = simd.zeros(grad) + (scale + to_sums)
        for i, j in ((target[p], source[p]), (source[p], target[p])):
            for c in range(0, width, LANES):
                own, padding = load(weights, (j, c)), c and members[np.uint64(j), c] < 0
                other = own if padding else _aligned(weights, members, width, i, j, c)
                if_no_more = where(above(other, own), whole, whole * 0.5)
                share = where(above(own, other), simd.zeros(grad), if_no_more)
                simd.add_to(out, (j, c), where(above(own, 0), share, 0) - to_sums)
