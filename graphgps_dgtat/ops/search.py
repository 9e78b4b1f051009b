"""The top K by α s_ij + β p_ij without looking at every pair: the samplers' CPU path.

p_ij is zero unless two Jaccard vectors overlap, so the best nodes are among those that an inverted
index finds and the best by s_ij alone, which branch and bound finds in a k-d tree. Without a
budget the result is exact. With one, each query reads that many index entries at most, and scores
that many boxes and points.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.adjacency import first_at_least
from graphgps_dgtat.ops.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.boxes import POINT, Boxes, build_boxes
from graphgps_dgtat.ops.jaccard import TINY
from graphgps_dgtat.ops.pairs import arrays
from graphgps_dgtat.ops.threads import inner, kernel, over_rows
from graphgps_dgtat.ops.topology import Topology

_NO_LIMIT = 2**60
#: Bounds and scores round differently; nothing is passed over on less than this.
_SLACK = 1e-6


class _Scores(NamedTuple):
    """Equation 2, with α folded into ``weight``."""

    left: np.ndarray
    right: np.ndarray
    weight: np.ndarray
    slope: np.floating


class _Overlaps(NamedTuple):
    """The Jaccard vectors, and their inverse: id k is held by ``holder[ptr[k]:ptr[k + 1]]``."""

    members: np.ndarray
    weights: np.ndarray
    total: np.ndarray
    ptr: np.ndarray
    holder: np.ndarray
    held: np.ndarray
    beta: np.floating


class _Query(NamedTuple):
    """The search for one node: its best scores and ids so far, and who has been dealt with."""

    number: int
    node: int
    budget: int
    seen: np.ndarray
    best: np.ndarray
    ids: np.ndarray


class Search:
    """An index of one layer's scores, for any number of queries."""

    def __init__(self, affinity: Affinity, topology: Topology) -> None:
        nothing = affinity.alpha.new_zeros(len(topology.batch), 0)
        structure = affinity.structure or Structure(nothing, nothing, nothing.sum(0), 0.0)
        position = affinity.position or Position(nothing.long(), nothing)
        left, right, weight = arrays(*structure[:2], affinity.alpha * structure.weight)
        members, weights = arrays(*position)
        number = weight.dtype.type
        self._topology = topology
        self._scores = _Scores(left, right, weight, number(structure.slope))
        self._boxes = build_boxes(right, weight, *arrays(topology.ptr))
        inverse = _invert(members, weights)
        self._overlaps = _Overlaps(members, weights, *inverse, number(affinity.beta.item()))

    def top(self, count: int, budget: int | None = None, nodes: Tensor | None = None) -> Tensor:
        """Picks [nodes, count], best first and padded with -1; for all nodes by default."""
        topology = self._topology
        nodes = torch.arange(len(topology.batch)) if nodes is None else nodes
        picks = torch.full((len(nodes), count), -1)
        tables = arrays(nodes, topology.batch, *topology.neighbours)
        index = self._scores, self._boxes, self._overlaps, budget or _NO_LIMIT
        over_rows(_top, len(nodes), *tables, *index, picks.numpy(), work=2000 * len(nodes))
        return picks


@kernel
def _invert(members: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Row sums and inverted lists; each list starts with the nodes that hold its id nearest."""
    nodes, slots = members.shape
    total = np.zeros(nodes, weights.dtype)
    ptr = np.zeros((members.max() if members.size else 0) + 3, np.int64)
    for i in range(nodes):
        for slot in range(slots):
            if weights[i, slot] > 0:
                total[i] += weights[i, slot]
                ptr[members[i, slot] + 2] += 1
    for k in range(1, len(ptr)):
        ptr[k] += ptr[k - 1]
    holder, held = np.empty(ptr[-1], np.uint32), np.empty(ptr[-1], weights.dtype)
    for slot in range(slots):
        for i in range(nodes):
            if weights[i, slot] > 0:
                at = ptr[members[i, slot] + 1]
                holder[at], held[at] = i, weights[i, slot]
                ptr[members[i, slot] + 1] += 1
    return total, ptr[:-1], holder, held


@inner
def _score(scores: _Scores, i: int, j: int) -> np.floating:
    total = scores.weight.dtype.type(0)
    for c in range(len(scores.weight)):
        z = scores.left[i, c] + scores.right[j, c]
        total += scores.weight[c] * max(z, scores.slope * z)
    return total


@inner
def _bound(scores: _Scores, boxes: Boxes, i: int, box: int) -> np.floating:
    """The most that i can score in a box: each term peaks at one end or at LeakyReLU's kink."""
    zero = scores.weight.dtype.type(0)
    total = zero
    for c in range(len(scores.weight)):
        low, high = scores.left[i, c] + boxes.low[box, c], scores.left[i, c] + boxes.high[box, c]
        kink = min(max(low, zero), high)
        weight, slope = scores.weight[c], scores.slope
        ends = max(weight * max(low, slope * low), weight * max(high, slope * high))
        total += max(ends, weight * max(kink, slope * kink))
    return total


@inner
def _offer(query: _Query, j: int, score: np.floating) -> bool:
    """Keep j if it is among i's best so far. Of equals, the next ids after i win, cyclically."""
    i, best, ids = query.node, query.best, query.ids
    at = len(ids)
    while at > 0 and score >= best[at - 1]:
        if score == best[at - 1] and np.uint64(j - i) > np.uint64(ids[at - 1] - i):
            break
        at -= 1
        if at + 1 < len(ids):
            best[at + 1], ids[at + 1] = best[at], ids[at]
    if at < len(ids):
        best[at], ids[at] = score, j
    return at < len(ids)


@kernel
def _top(
    start: int,
    stop: int,
    nodes: np.ndarray,
    batch: np.ndarray,
    neighbour_ptr: np.ndarray,
    neighbours: np.ndarray,
    scores: _Scores,
    boxes: Boxes,
    overlaps: _Overlaps,
    budget: int,
    picks: np.ndarray,
) -> None:
    dtype = scores.weight.dtype
    seen = np.full(len(batch), -1, np.int32)  # the last query that ruled out or scored each node
    shared, found = np.zeros(len(batch), dtype), np.empty(len(batch) + 1, np.uint32)
    spread = np.zeros(len(overlaps.ptr), dtype)
    stack, limits = np.empty(len(boxes.child), np.int64), np.empty(len(boxes.child), dtype)
    best, ids = np.empty(picks.shape[1], dtype), np.empty(picks.shape[1], np.int64)
    for query in range(start, stop):
        i = nodes[query]
        for at in range(len(ids)):
            best[at], ids[at] = -np.inf, -1
        seen[i] = query
        for at in range(neighbour_ptr[i], neighbour_ptr[i + 1]):
            seen[neighbours[at]] = query
        stack[0], limits[0] = batch[i], _bound(scores, boxes, i, batch[i])
        asked = _Query(query, i, budget, seen, best, ids)
        _try_overlapping(asked, scores, overlaps, limits[0], shared, found, spread)
        _try_boxes(asked, scores, boxes, stack, limits)
        for at in range(len(ids)):
            picks[query, at] = ids[at]


@inner
def _try_overlapping(
    query: _Query,
    scores: _Scores,
    overlaps: _Overlaps,
    ceiling: np.floating,
    shared: np.ndarray,
    found: np.ndarray,
    spread: np.ndarray,
) -> None:
    """Offer the nodes that share an id with i. ``ceiling`` bounds α s_ij; the rest is scratch.

    Lists that are too long for the budget are cut. What they would have added to Σ min is then
    looked up for each candidate, so that every score is exact.
    """
    i, budget, slots = query.node, query.budget, overlaps.members.shape[1]
    count, missing = 0, shared.dtype.type(0)
    for slot in range(slots):
        k, mine = overlaps.members[i, slot], overlaps.weights[i, slot]
        if not mine > 0:
            continue
        spread[k + 1] = mine
        first, last = overlaps.ptr[k], overlaps.ptr[k + 1]
        allowed = 2 * budget // (slots - slot + 1)  # up to twice an even share of what is left
        if last - first > allowed:
            last, missing = first + allowed, missing + mine
        budget -= last - first
        for entry in range(np.uint64(first), np.uint64(last)):
            holder = overlaps.holder[entry]
            found[np.uint64(count)] = holder
            count += shared[holder] == 0
            shared[holder] += min(mine, overlaps.held[entry])

    for at in range(count):
        j = found[at]
        common, shared[j] = shared[j], 0
        if query.seen[j] == query.number:
            continue
        query.seen[j] = query.number
        both = overlaps.total[i] + overlaps.total[j]
        most = min(common + missing, both / 2)
        if ceiling + overlaps.beta * most / (both - most) + _SLACK < query.best[-1]:
            continue
        structural = _score(scores, i, np.int64(j))
        if structural + overlaps.beta * most / (both - most) + _SLACK < query.best[-1]:
            continue
        if missing > 0:
            common = shared.dtype.type(0)
            for slot in range(slots):
                held = spread[np.uint64(overlaps.members[j, slot] + 1)]
                common += min(held, overlaps.weights[j, slot])
        similarity = common / max(both - common, shared.dtype.type(TINY))
        _offer(query, np.int64(j), structural + overlaps.beta * similarity)
    for slot in range(slots):
        spread[overlaps.members[i, slot] + 1] = 0


@inner
def _try_boxes(
    query: _Query, scores: _Scores, boxes: Boxes, stack: np.ndarray, limits: np.ndarray
) -> None:
    """Offer the best other nodes by α s_ij: depth first from ``stack[0]``, the better box first."""
    i, depth, spent = query.node, 1, 0
    while depth > 0 and (spent < query.budget or query.ids[-1] < 0):
        depth -= 1
        if limits[depth] + _SLACK < query.best[-1]:
            continue
        box = stack[depth]
        child, first, last = boxes.child[box], boxes.start[box], boxes.stop[box]
        if child >= 0:
            one, two = _bound(scores, boxes, i, child), _bound(scores, boxes, i, child + 1)
            stack[depth], stack[depth + 1] = child + (one >= two), child + (one < two)
            limits[depth], limits[depth + 1] = min(one, two), max(one, two)
            depth, spent = depth + 2, spent + 2
        elif child == POINT:  # equal scores: go round from i, in the order of the tie rule
            common = _score(scores, i, boxes.order[first])
            after = first_at_least(boxes.order, first, last, i) - first
            for step in range(last - first):
                j = boxes.order[first + (after + step) % (last - first)]
                if query.seen[j] != query.number and not _offer(query, j, common):
                    break
            spent += 1
        else:
            for at in range(first, last):
                if query.seen[boxes.order[at]] != query.number:
                    _offer(query, boxes.order[at], _score(scores, i, boxes.order[at]))
            spent += last - first
