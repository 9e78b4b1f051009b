"""The top K by α s_ij + β p_ij without looking at every pair: the samplers' CPU path.

p_ij is zero unless two Jaccard vectors overlap. So the best nodes are among the best by s_ij alone,
which branch and bound finds in a k-d tree, and those that an inverted index of the vectors lists.
Without a budget the result is exact. With one, each query scores that many boxes and points at
most, and reads that many entries of the index.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.boxes import POINT, Boxes, build_boxes
from graphgps_dgtat.ops.jaccard import TINY, shared_weight
from graphgps_dgtat.ops.pairs import arrays
from graphgps_dgtat.ops.simd import LANES, larger, load, smaller, total, whole_lanes, zeros
from graphgps_dgtat.ops.threads import inner, kernel, over_rows
from graphgps_dgtat.ops.topology import Topology

_NO_LIMIT = 2**56
#: Bounds and scores round differently; nothing is passed over on less than this.
_SLACK = np.float32(1e-6)


class _Scores(NamedTuple):
    """Equation 2, with α folded into ``weight``."""

    left: np.ndarray
    right: np.ndarray
    weight: np.ndarray
    slope: Any


class _Overlaps(NamedTuple):
    """The Jaccard vectors, their sums, and their inverse.

    Id k is held by ``holders[ptr[k]:ptr[k + 1]]``, with the weights ``held``, in the order of
    ``rank``: the nodes' places in the k-d tree, where nodes that score alike lie together.
    """

    members: np.ndarray
    weights: np.ndarray
    sums: np.ndarray
    ptr: np.ndarray
    holders: np.ndarray
    held: np.ndarray
    rank: np.ndarray
    beta: Any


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
        s = affinity.structure or Structure(nothing, nothing, nothing.sum(0), 0.0)
        p = affinity.position or Position(nothing.int(), nothing)
        left, right, weight = arrays(
            *map(whole_lanes, (s.left, s.right, affinity.alpha * s.weight))
        )
        members, weights = arrays(whole_lanes(p.members, -1), whole_lanes(p.weights))
        number = weight.dtype.type
        self._topology = topology
        self._scores = _Scores(left, right, weight, number(s.slope))
        self._boxes = build_boxes(right, weight, *arrays(topology.ptr))
        inverse = _invert(members, weights, self._boxes.order, members.max(initial=0) + 1)
        self._overlaps = _Overlaps._make((members, weights, *inverse, number(affinity.beta.item())))

    def top(self, count: int, budget: int | None = None, nodes: Tensor | None = None) -> Tensor:
        """Picks [nodes, count], best first and padded with -1; for all nodes by default."""
        topology = self._topology
        nodes = torch.arange(len(topology.batch)) if nodes is None else nodes
        picks = torch.full((len(nodes), count), -1)
        tables = arrays(nodes, topology.batch, *topology.neighbours)
        index = self._scores, self._boxes, self._overlaps, budget or _NO_LIMIT
        over_rows(_top, len(nodes), *tables, *index, picks.numpy(), work=3000 * len(nodes))
        return picks


@kernel
def _invert(
    members: np.ndarray, weights: np.ndarray, order: np.ndarray, ids: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    sums, ptr = np.zeros(len(order), weights.dtype), np.zeros(ids + 2, np.int64)
    for i in range(len(order)):
        for slot in range(members.shape[1]):
            sums[i] += weights[i, slot]
            ptr[np.uint64(members[i, slot] + 2)] += weights[i, slot] > 0
    for k in range(1, len(ptr)):
        ptr[k] += ptr[k - 1]
    holders, rank = np.empty(ptr[-1], np.uint32), np.empty(len(order), np.uint32)
    held = np.empty(ptr[-1], weights.dtype)
    for place, i in enumerate(order):
        rank[i] = place
        for slot in range(members.shape[1]):
            if weights[i, slot] > 0:
                cursor = np.uint64(members[i, slot] + 1)
                at = np.uint64(ptr[cursor])
                holders[at], held[at] = i, weights[i, slot]
                ptr[cursor] += 1
    return sums, ptr, holders, held, rank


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
    stack, limits = np.empty(len(boxes.child), np.int64), np.empty(len(boxes.child), dtype)
    best, ids = np.empty(picks.shape[1], dtype), np.empty(picks.shape[1], np.int64)
    shared, found = np.zeros(len(batch), dtype), np.empty(len(batch) + len(ids) + 1, np.uint32)
    for number in range(start, stop):
        i = nodes[number]
        query = _Query(number, i, budget, seen, best, ids)
        seen[i] = number
        for at in range(neighbour_ptr[i], neighbour_ptr[i + 1]):
            seen[neighbours[at]] = number
        _forget(query)
        stack[0], limits[0] = batch[i], np.inf
        _try_boxes(query, scores, boxes, stack, limits)
        for at in range(len(ids)):
            found[at] = ids[at] if ids[at] >= 0 else i
        ceiling = best[-1]  # no node but these K has a higher α s_ij
        count, unread = _read_lists(query, overlaps, np.int64(found[0]), shared, found)
        _forget(query)
        _try_found(query, scores, overlaps, found[:count], shared, unread, ceiling)
        for at in range(len(ids)):
            picks[number, at] = ids[at]


@inner
def _try_boxes(
    query: _Query, scores: _Scores, boxes: Boxes, stack: np.ndarray, limits: np.ndarray
) -> None:
    """Offer the best nodes by α s_ij alone: depth first from ``stack[0]``, the better box first."""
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
            score, at = _structural(scores, i, boxes.order[first]), first
            beyond = last
            while at < beyond:
                middle = (at + beyond) // 2
                at, beyond = (middle + 1, beyond) if boxes.order[middle] < i else (at, middle)
            for _ in range(last - first):
                at = first if at == last else at
                j = boxes.order[at]
                if query.seen[j] != query.number and not _offer(query, j, score):
                    break
                at += 1
            spent += 1
        else:
            for place in range(np.uint64(first), np.uint64(last)):
                j = boxes.order[place]
                score = _structural(scores, i, j)
                if score >= query.best[-1] and query.seen[j] != query.number:
                    _offer(query, j, score)
            spent += last - first


@inner
def _read_lists(
    query: _Query, overlaps: _Overlaps, like: int, shared: np.ndarray, found: np.ndarray
) -> tuple[int, Any]:
    """Add to ``found`` the nodes that share an id with i, and sum their Σ min in ``shared``.

    Of a list that is too long for the budget, the part around the node ``like`` is read. Returns
    the number found, and i's weight on such lists.
    """
    i, slots, rank = query.node, overlaps.members.shape[1], overlaps.rank
    count, unread = len(query.ids), shared.dtype.type(0)
    allowed = _longest_allowed(overlaps, i, query.budget)
    for slot in range(slots):
        k, weight = overlaps.members[i, slot], overlaps.weights[i, slot]
        if not weight > 0:
            continue
        first, last = overlaps.ptr[k], overlaps.ptr[k + 1]
        if last - first > allowed:
            high = last - allowed
            while first < high:
                middle = (first + high) // 2
                before = rank[overlaps.holders[middle + allowed // 2]] < rank[like]
                first, high = (middle + 1, high) if before else (first, middle)
            last, unread = first + allowed, unread + weight
        for entry in range(np.uint64(first), np.uint64(last)):
            j = overlaps.holders[entry]
            found[np.uint64(count)] = j
            count += shared[j] == 0
            shared[j] += min(weight, overlaps.held[entry])
    return count, unread


@inner
def _longest_allowed(overlaps: _Overlaps, i: int, budget: int) -> int:
    """A length to cut i's lists to, so that together they stay within the budget."""
    allowed = budget
    while allowed > 1:
        entries = 0
        for slot in range(overlaps.members.shape[1]):
            if overlaps.weights[i, slot] > 0:
                k = overlaps.members[i, slot]
                entries += min(overlaps.ptr[k + 1] - overlaps.ptr[k], allowed + 1)
        if entries <= budget:
            break
        allowed = 3 * allowed // 4
    return allowed


@inner
def _try_found(
    query: _Query,
    scores: _Scores,
    overlaps: _Overlaps,
    found: np.ndarray,
    shared: np.ndarray,
    unread: Any,
    ceiling: Any,
) -> None:
    """Offer the nodes found, by their whole scores; bounds rule most out before they are scored."""
    i = query.node
    scale = overlaps.beta / max(overlaps.sums[i], shared.dtype.type(TINY))
    for at in range(len(found)):
        j = found[at]
        common, shared[j] = shared[j], 0
        hopeless = ceiling + scale * (common + unread) + _SLACK < query.best[-1]
        if (hopeless and at >= len(query.ids)) or query.seen[j] == query.number:
            continue
        query.seen[j] = query.number
        structural = _structural(scores, i, np.int64(j))
        if unread > 0 and structural + scale * (common + unread) + _SLACK >= query.best[-1]:
            common = shared_weight(overlaps.weights, overlaps.members, i, np.int64(j))
        either = max(overlaps.sums[i] + overlaps.sums[j] - common, shared.dtype.type(TINY))
        score = structural + overlaps.beta * common / either
        if score >= query.best[-1]:
            _offer(query, np.int64(j), score)


@inner
def _structural(scores: _Scores, i: int, j: int) -> Any:
    terms = zeros(scores.weight)
    for c in range(0, len(scores.weight), LANES):
        z = load(scores.left, (i, c)) + load(scores.right, (j, c))
        terms += load(scores.weight, (c,)) * larger(z, z * scores.slope)
    return total(terms)


@inner
def _bound(scores: _Scores, boxes: Boxes, i: int, box: int) -> Any:
    """The most that i can score in a box: each term peaks at one end or at LeakyReLU's kink."""
    terms, slope = zeros(scores.weight), scores.slope
    for c in range(0, len(scores.weight), LANES):
        left, weight = load(scores.left, (i, c)), load(scores.weight, (c,))
        low, high = left + load(boxes.low, (box, c)), left + load(boxes.high, (box, c))
        kink = smaller(larger(low, 0), high)
        ends = larger(weight * larger(low, low * slope), weight * larger(high, high * slope))
        terms += larger(ends, weight * larger(kink, kink * slope))
    return total(terms)


@inner
def _forget(query: _Query) -> None:
    for at in range(len(query.ids)):
        query.best[at], query.ids[at] = -np.inf, -1


@inner
def _offer(query: _Query, j: int, score: Any) -> bool:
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
