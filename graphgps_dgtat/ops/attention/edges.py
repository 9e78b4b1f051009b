"""The update of an edge's encoding: equation 4."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.root import SMOOTHING, signed_root
from graphgps_dgtat.ops.kernels import simd
from graphgps_dgtat.ops.kernels.simd import LANES, add_to, blocks_of, load, sqrt, store, whole_lanes
from graphgps_dgtat.ops.kernels.threads import Array, kernel, over_rows
from graphgps_dgtat.ops.pairs import Pairs, arrays, fusable
from graphgps_dgtat.ops.transforms import differentiable_as


class EdgeWeights(NamedTuple):
    """W_EW above W_Eb, [2, D, F]; their biases, [2, D]; and W_A, [H, D]."""

    maps: Tensor
    biases: Tensor
    score: Tensor


def edge_update(
    left: Tensor, right: Tensor, edge: Tensor, s: Tensor, weights: EdgeWeights, edges: Pairs
) -> tuple[Tensor, Tensor]:
    """W_A ê and ê = ReLU(ρ((left_i + right_j) ⊙ W_EW e_ij) + s_ij W_Eb e_ij) for each edge j -> i.

    Shapes: left, right [N, D]; edge [E, F]; s [E] -> [E, H], [E, D]
    """
    maps = weights.maps.permute(2, 0, 1)
    if not fusable(left, right, edge, s, *weights):
        return _plain(edge, maps.flatten(1), left, right, *weights[1:], s, *edges)
    padded = (whole_lanes(tensor).contiguous() for tensor in (left, right, *weights[1:]))
    scores, updated = _EdgeUpdate.apply(
        edge, whole_lanes(maps).flatten(1), *padded, s.contiguous(), *edges
    )
    return scores, updated if updated.size(1) == left.size(1) else updated[:, : left.size(1)]


def _plain(edge: Tensor, maps: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
    left, right, biases, score, s, source, target = rest
    gain, shift = ((edge @ maps).unflatten(1, (2, -1)) + biases).unbind(1)
    product = (left.index_select(0, target) + right.index_select(0, source)) * gain
    updated = (signed_root(product) + s[:, None] * shift).relu()
    return updated @ score.T, updated


class _EdgeUpdate(torch.autograd.Function):
    """One product makes ``mapped`` [E, 2, D], which holds W_EW e and W_Eb e."""

    @staticmethod
    def forward(ctx: Any, edge: Tensor, maps: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
        mapped = (edge @ maps).unflatten(1, (2, -1))
        scores, out = (edge.new_empty(len(edge), size) for size in rest[3].shape)
        inputs = arrays(mapped, *rest, out, scores)
        over_rows(_forward, len(out), blocks_of(out), *inputs, work=4 * out.numel())
        ctx.save_for_backward(edge, maps, *rest, mapped, out)
        return scores, out

    @staticmethod
    @differentiable_as(_plain)
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        edge, maps, *rest, mapped, out = ctx.saved_tensors
        of_mapped, of_s = torch.empty_like(mapped), torch.empty_like(rest[4])
        shared = [torch.zeros_like(tensor) for tensor in rest[:4]]
        inputs, work = arrays(mapped, *rest, out, *grads, of_mapped, of_s), 4 * mapped.numel()
        over_rows(
            _backward, len(edge), blocks_of(of_mapped), *inputs, work=work, sums=arrays(*shared)
        )
        of_mapped = of_mapped.flatten(1)
        of_edge = of_mapped @ maps.T if ctx.needs_input_grad[0] else None
        return of_edge, edge.T @ of_mapped, *shared, of_s, None, None


@kernel
def _forward(
    start: int, stop: int, blocks: Any, mapped: Array, left: Array, right: Array,
    biases: Array, score: Array, s: Array, source: Array, target: Array,
    out: Array, scores: Array,
) -> None:  # fmt: skip
    for p in range(np.uint64(start), np.uint64(stop)):
        j, i = source[p], target[p]
        for c in range(0, LANES * len(blocks), LANES):
            gain = load(mapped, (p, 0, c)) + load(biases, (0, c))
            shift = load(mapped, (p, 1, c)) + load(biases, (1, c))
            z = (load(left, (i, c)) + load(right, (j, c))) * gain
            store(out, (p, c), simd.larger(z / sqrt(sqrt(z * z + SMOOTHING)) + shift * s[p], 0))
        for h in range(len(score)):
            terms = simd.zeros(out)
            for c in range(0, LANES * len(blocks), LANES):
                terms += load(out, (p, c)) * load(score, (h, c))
            scores[p, h] = simd.total(terms)


@kernel
def _backward(
    start: int, stop: int, blocks: Any, mapped: Array, left: Array, right: Array,
    biases: Array, score: Array, s: Array, source: Array, target: Array, out: Array,
    grad_scores: Array, grad_out: Array,
    grad_mapped: Array, grad_s: Array, grad_left: Array, grad_right: Array, grad_biases: Array,
    grad_score: Array,
) -> None:  # fmt: skip
    for p in range(np.uint64(start), np.uint64(stop)):
        j, i, to_s = source[p], target[p], simd.zeros(out)
        for c in range(0, LANES * len(blocks), LANES):
            updated, live = load(out, (p, c)), load(grad_out, (p, c))
            for h in range(len(score)):
                add_to(grad_score, (h, c), updated * grad_scores[p, h])
                live += load(score, (h, c)) * grad_scores[p, h]
            live = simd.where(simd.above(updated, 0), live, 0)
            to_s += live * (load(mapped, (p, 1, c)) + load(biases, (1, c)))
            both = load(left, (i, c)) + load(right, (j, c))
            gain = load(mapped, (p, 0, c)) + load(biases, (0, c))
            square = both * gain * both * gain + SMOOTHING
            inside = live * (square + SMOOTHING) / (square * sqrt(sqrt(square)) * 2)
            store(grad_mapped, (p, 0, c), inside * both)
            store(grad_mapped, (p, 1, c), live * s[p])
            add_to(grad_biases, (0, c), inside * both)
            add_to(grad_biases, (1, c), live * s[p])
            add_to(grad_left, (i, c), inside * gain)
            add_to(grad_right, (j, c), inside * gain)
        grad_s[p] = simd.total(to_s)
