"""The top K by α s_ij + β p_ij without looking at every pair: the samplers' CPU path.

p_ij is zero unless two Jaccard vectors overlap. So the best nodes are among the best by s_ij alone,
which branch and bound finds in a k-d tree, and those that an inverted index of the vectors lists.
The index's short lists are read first. The long ones, of hubs, are read only while a node that is
in no other could still win. Without a budget the result is exact. With one, each query scores that
many boxes and points at most, and reads that many entries of long lists.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.attention.jaccard import TINY, shared_weight
from graphgps_dgtat.ops.graph.adjacency import first_at_least
from graphgps_dgtat.ops.kernels import simd
from graphgps_dgtat.ops.kernels.simd import LANES, larger, load, prefetch, smaller, whole_lanes
from graphgps_dgtat.ops.kernels.threads import Array, inner, kernel, over_rows
from graphgps_dgtat.ops.pairs import arrays
from graphgps_dgtat.ops.topk.inverted_index import (
    InvertedIndex,
    LongLists,
    find_long_lists,
    invert,
    prefetch_lists,
    read_short_lists,
)
from graphgps_dgtat.ops.topk.kd_tree import POINT, KDTree, build_tree
from graphgps_dgtat.ops.topk.topology import Topology

_NO_LIMIT = 2**56
#: Bounds and scores round differently; nothing is passed over on less than this.
_SLACK = np.float32(1e-6)


class _Scores(NamedTuple):
    """Equation 2, with α folded into ``weight``.

    A row of ``right`` goes on with the sum of the node's Jaccard vector and ends in its signature,
    which is read through the view ``words``: a candidate then costs one cache line, not three.
    """

    left: Array
    right: Array
    weight: Array
    slope: Any
    words: Array


class _Query(NamedTuple):
    """The search for one node: its best scores and ids so far, and who has been dealt with."""

    number: int
    node: int
    budget: int
    together: bool
    seen: Array
    best: Array
    ids: Array


class _Found(NamedTuple):
    """The nodes to try next. ``shared`` has, by id, the part of their Σ min that has been read."""

    ids: Array
    shared: Array
    #: Room for the most that each can score, and for whether that is its score.
    most: Array
    sure: Array


class Search:
    """An index of one layer's scores, for any number of queries.

    No budget applies within a graph of up to ``exact_nodes`` nodes, whatever else is in the batch.

    With a ``tolerance``, ids do not decide what the budget is spent on. A long list is cut only
    between leaves of the tree, and the best nodes by s_ij are tried without those that tie with the
    last of them. That score is then the least that is given, in the padding too.
    """

    def __init__(
        self, affinity: Affinity, topology: Topology, exact_nodes: int = 0, tolerance: float = 0.0
    ) -> None:
        s, p = affinity.both(len(topology.batch))
        left, right, weight = arrays(
            *map(whole_lanes, (s.left, s.right, affinity.alpha * s.weight))
        )
        members, weights = arrays(whole_lanes(p.members, -1), whole_lanes(p.weights))
        number = weight.dtype.type
        self._topology, self._small = topology, topology.ptr.diff().numpy() <= exact_nodes
        (rows,) = arrays(F.pad(torch.from_numpy(right), (0, LANES)))
        self._scores = scores = _Scores(left, rows, weight, number(s.slope), rows.view(np.uint64))
        self._tree = build_tree(right, weight, *arrays(topology.ptr))
        inverse = invert(members, weights, self._tree.order, rows, scores.words, members.max() + 1)
        self._index = InvertedIndex._make(
            (members, weights, *inverse, number(affinity.beta.item()))
        )
        self._tolerance = float(tolerance)
        if tolerance and not self._small.all():  # the nodes of a leaf share its first one's rank
            leaves, rank = np.sort(self._tree.start[self._tree.child < 0]), self._index.rank
            rank[:] = leaves[leaves.searchsorted(rank, "right") - 1]

    def top(self, count: int, budget: int | None = None, nodes: Tensor | None = None) -> Tensor:
        """The top nodes [nodes, count], best first and padded with -1; for all nodes by default."""
        return self.scored(count, budget, nodes)[0]

    def scored(
        self, count: int, budget: int | None = None, nodes: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The same nodes, and their scores, which are -inf in the padding."""
        topology = self._topology
        nodes = torch.arange(len(topology.batch)) if nodes is None else nodes
        shape = len(nodes), count
        out = np.empty(shape, np.int64), np.empty(shape, self._scores.weight.dtype)
        tables = arrays(nodes, topology.batch, *topology.neighbours)
        budgets = np.where(self._small, _NO_LIMIT, budget or _NO_LIMIT)
        search = self._scores, self._tree, self._index, budgets, self._tolerance
        over_rows(_top, len(nodes), *tables, *search, *out, work=2000 * len(nodes))
        return torch.from_numpy(out[0]), torch.from_numpy(out[1])


@kernel
def _top(
    start: int, stop: int, nodes: Array, batch: Array, neighbour_ptr: Array, neighbours: Array,
    scores: _Scores, tree: KDTree, index: InvertedIndex, budgets: Array, tolerance: float,
    top: Array, reached: Array,
) -> None:  # fmt: skip
    dtype = scores.weight.dtype
    seen = np.full(len(batch), -1, np.int32)  # the last query that ruled out or scored each node
    stack, limits = np.empty(len(tree.child), np.int64), np.empty(len(tree.child), dtype)
    best, ids = np.empty(top.shape[1], dtype), np.empty(top.shape[1], np.int64)
    size, slots = len(batch) + len(ids) + 1, index.members.shape[1]
    ids_found, sure = np.empty(size, np.uint32), np.empty(size, np.bool_)
    found = _Found(ids_found, np.zeros(size, dtype), np.empty(size, dtype), sure)
    room = np.empty(slots, np.int64), np.empty(slots, np.uint64), np.empty(slots, dtype)
    for number in range(start, stop):
        i = nodes[number]
        prefetch_lists(index, nodes, min(number + 1, stop - 1), min(number + 2, stop - 1))
        budget = budgets[batch[i]]
        query = _Query(number, i, budget, tolerance > 0 and budget < _NO_LIMIT, seen, best, ids)
        seen[i] = number
        for at in range(neighbour_ptr[i], neighbour_ptr[i + 1]):
            seen[neighbours[at]] = number
        _restart(query, -np.inf)
        stack[0], limits[0] = batch[i], np.inf
        long = LongLists(find_long_lists(index, i, *room), *room)
        if long.size == 0:  # every overlap is known first, which mostly leaves the tree no chance
            count = read_short_lists(index, i, found.ids, 0, found.shared)
            _try_found(query, scores, index, long, found, count)
        _try_tree(query, scores, tree, stack, limits)
        if long.size:
            ceiling = best[-1]  # no node but these K has a higher α s_ij
            like = index.rank[ids[0] if ids[0] >= 0 else i]
            for at in range(len(ids)):
                tied = query.together and best[at] - tolerance * (1 + abs(best[at])) <= ceiling
                found.ids[at] = i if ids[at] < 0 or tied else ids[at]
            _restart(query, ceiling if query.together else -np.inf)
            count = read_short_lists(index, i, found.ids, len(ids), found.shared)
            _try_found(query, scores, index, long, found, count)
            _try_long_lists(query, scores, index, long, found, like, ceiling)
        for at in range(len(ids)):
            top[number, at], reached[number, at] = ids[at], best[at]


@inner
def _try_tree(query: _Query, scores: _Scores, tree: KDTree, stack: Array, limits: Array) -> None:
    """Offer the best nodes by α s_ij alone: depth first from ``stack[0]``, the better box first."""
    i, depth, spent = query.node, 1, 0
    while depth > 0 and (spent < query.budget or query.ids[-1] < 0):
        depth -= 1
        if limits[depth] + _SLACK < query.best[-1]:
            continue
        box = stack[depth]
        child, first, last = tree.child[box], tree.start[box], tree.stop[box]
        if child >= 0:
            one, two = _bound(scores, tree, i, child), _bound(scores, tree, i, child + 1)
            stack[depth], stack[depth + 1] = child + (one >= two), child + (one < two)
            limits[depth], limits[depth + 1] = min(one, two), max(one, two)
            depth, spent = depth + 2, spent + 2
        elif child == POINT:  # equal scores: go round from i, in the order of the tie rule
            score = _structural(scores, i, tree.order[first])
            at = first_at_least(tree.order, first, last, i)
            for _ in range(last - first):
                at = first if at == last else at
                j = tree.order[at]
                if query.seen[j] != query.number and not _offer(query, j, score):
                    break
                at += 1
            spent += 1
        else:
            for position in range(np.uint64(first), np.uint64(last)):
                j = tree.order[position]
                score = _structural(scores, i, j)
                if score >= query.best[-1] and query.seen[j] != query.number:
                    _offer(query, j, score)
            spent += last - first


@inner
def _try_long_lists(
    query: _Query, scores: _Scores, index: InvertedIndex, long: LongLists, found: _Found,
    like: int, ceiling: Any,
) -> None:  # fmt: skip
    """Of a list that is too long for its share of the budget, the part around the rank ``like``."""
    scale = index.beta / max(scores.right[query.node, -LANES], TINY)
    left, share = query.budget, -1  # with ties together, all lists that are cut get one share
    for at in range(long.size):
        k, unread = long.ids[at], 0.0
        for later in range(at, long.size):
            unread += long.weights[later]
        if share < 0 and ceiling + scale * unread + _SLACK < query.best[-1]:
            return
        first, last = index.ptr[k], index.ptr[k + 1]
        length = min(last - first, left // (long.size - at)) if share < 0 else share
        whole, high, left = length == last - first, last - length, left - length
        while first < high:
            middle = (first + high) // 2
            before = index.rank[index.holders[middle + length // 2]] < like
            first, high = (middle + 1, high) if before else (first, middle)
        if query.together and not whole:
            share = length
            first, length = _whole_leaves(index, k, first, first + length)
        bit, long.bits[at] = long.bits[at], 0  # this list's part in Σ min is known
        for position in range(np.uint64(length)):
            found.ids[position] = j = index.holders[np.uint64(first) + position]
            found.shared[j] = min(long.weights[at], index.held[np.uint64(first) + position])
        _try_found(query, scores, index, long, found, length)
        long.bits[at] = 0 if whole else bit


@inner
def _whole_leaves(index: InvertedIndex, k: int, first: int, last: int) -> tuple[int, int]:
    """The start and length of the entries ``first:last`` of list k, less any leaf they cut."""
    rank, holders = index.rank, index.holders
    while index.ptr[k] < first < last and rank[holders[first]] == rank[holders[first - 1]]:
        first += 1
    while first < last < index.ptr[k + 1] and rank[holders[last]] == rank[holders[last - 1]]:
        last -= 1
    return first, last - first


@inner
def _try_found(
    query: _Query, scores: _Scores, index: InvertedIndex, long: LongLists, found: _Found, count: int
) -> None:
    """Offer nodes by their whole scores. The first loop has no branch that is hard to guess."""
    i, own = query.node, scores.right[query.node, -LANES]
    for at in range(np.uint64(count)):
        prefetch(scores.right, (found.ids[at], 0))
    for at in range(np.uint64(count)):
        j = found.ids[at]
        common = most = found.shared[j]
        found.shared[j] = 0
        for hub in range(np.uint64(long.size)):
            most += long.weights[hub] * (scores.words[j, -1] & long.bits[hub] != 0)
        other = scores.right[j, -LANES]
        positional = _positional(index, min(most, other), own + other)
        found.most[at] = _structural(scores, i, np.int64(j)) + positional
        found.sure[at] = most == common
    for at in range(np.uint64(count)):
        j, score = np.int64(found.ids[at]), found.most[at]
        if score + _SLACK < query.best[-1] or query.seen[j] == query.number:
            continue
        query.seen[j] = query.number
        if not found.sure[at]:
            common = shared_weight(index.weights, index.members, index.members.shape[1], i, j)
            score = _structural(scores, i, j) + _positional(
                index, common, own + scores.right[j, -LANES]
            )
        _offer(query, j, score)


@inner
def _positional(index: InvertedIndex, common: Any, both: Any) -> Any:
    return index.beta * common / max(both - common, index.held.dtype.type(TINY))


@inner
def _structural(scores: _Scores, i: int, j: int) -> Any:
    terms = _terms(scores, i, j, 0)  # mostly the only block, and then no loop is set up
    for c in range(LANES, len(scores.weight), LANES):
        terms += _terms(scores, i, j, c)
    return simd.total(terms)


@inner
def _terms(scores: _Scores, i: int, j: int, c: int) -> Any:
    z = load(scores.left, (i, c)) + load(scores.right, (j, c))
    return load(scores.weight, (c,)) * larger(z, z * scores.slope)


@inner
def _bound(scores: _Scores, tree: KDTree, i: int, box: int) -> Any:
    """The most that i can score in a box: each term peaks at one end or at LeakyReLU's kink."""
    terms, slope = simd.zeros(scores.weight), scores.slope
    for c in range(0, len(scores.weight), LANES):
        left, weight = load(scores.left, (i, c)), load(scores.weight, (c,))
        low, high = left + load(tree.low, (box, c)), left + load(tree.high, (box, c))
        kink = smaller(larger(low, 0), high)
        ends = larger(weight * larger(low, low * slope), weight * larger(high, high * slope))
        terms += larger(ends, weight * larger(kink, kink * slope))
    return simd.total(terms)


@inner
def _restart(query: _Query, least: Any) -> None:
    for at in range(len(query.ids)):
        query.best[at], query.ids[at] = least, -1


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
