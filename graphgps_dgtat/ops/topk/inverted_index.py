"""An inverted index of the Jaccard vectors: for each id, the list of the nodes that hold it."""

from typing import Any, NamedTuple

import numpy as np

from graphgps_dgtat.ops.kernels.simd import LANES, prefetch
from graphgps_dgtat.ops.kernels.threads import Array, inner, kernel

#: The most entries of a short list.
_SHORT = 64


class InvertedIndex(NamedTuple):
    """The Jaccard vectors, and their inverse.

    Id k is held by ``holders[ptr[k]:ptr[k + 1]]``, with the weights ``held``, in the order of
    ``rank``: the nodes' positions in the k-d tree, where nodes that score alike lie together. An id
    with a long list has one of 64 ``bits``, and a node's signature joins those of its ids.
    """

    members: Array
    weights: Array
    ptr: Array
    holders: Array
    held: Array
    rank: Array
    bits: Array
    beta: Any


class LongLists(NamedTuple):
    """The long lists of one node, shortest first: their ids, those ids' bits, and its weights."""

    size: int
    ids: Array
    bits: Array
    weights: Array


@kernel
def invert(
    members: Array, weights: Array, order: Array,
    rows: Array, words: Array, ids: int,
) -> tuple[Array, ...]:  # fmt: skip
    """The index's part of ``InvertedIndex``.

    The last block of each node's row gets the sum of its vector in the first lane, and, through
    the uint64 view ``words``, its signature at the end.
    """
    ptr = np.zeros(ids + 2, np.int64)
    for i in range(len(order)):
        for slot in range(members.shape[1]):
            rows[i, -LANES] += weights[i, slot]
            ptr[np.uint64(members[i, slot] + 2)] += weights[i, slot] > 0
    bits, hubs = np.zeros(ids, np.uint64), 0
    for k in range(ids):
        if ptr[k + 2] > _SHORT:
            bits[k], hubs = np.uint64(1) << np.uint64(hubs % 64), hubs + 1
        ptr[k + 2] += ptr[k + 1]
    holders, rank = np.empty(ptr[-1], np.uint32), np.empty(len(order), np.uint32)
    held = np.empty(ptr[-1], weights.dtype)
    for position, i in enumerate(order):
        rank[i] = position
        for slot in range(members.shape[1]):
            if weights[i, slot] > 0:
                cursor = np.uint64(members[i, slot] + 1)
                at = np.uint64(ptr[cursor])
                holders[at], held[at] = i, weights[i, slot]
                ptr[cursor] += 1
                words[i, -1] |= bits[members[i, slot]]
    return ptr, holders, held, rank, bits


@inner
def prefetch_lists(index: InvertedIndex, nodes: Array, following: int, after: int) -> None:
    """Waiting for memory is most of a search's time, so ask early for the next queries' lists."""
    for slot in range(index.members.shape[1]):
        prefetch(index.ptr, (index.members[nodes[after], slot],))
        prefetch(index.bits, (index.members[nodes[after], slot],))
        first = index.ptr[index.members[nodes[following], slot]]
        for entry in (first, first + 15):
            prefetch(index.holders, (entry,))
            prefetch(index.held, (entry,))


@inner
def read_short_lists(index: InvertedIndex, i: int, found: Array, start: int, shared: Array) -> int:
    """Put the nodes of i's short lists in ``found[start:]``, and add their Σ min to ``shared``.

    Gives the end of what has been found.
    """
    count = np.uint64(start)
    for slot in range(index.members.shape[1]):
        k, weight = index.members[i, slot], index.weights[i, slot]
        if weight > 0 and not index.bits[k]:
            for entry in range(np.uint64(index.ptr[k]), np.uint64(index.ptr[k + 1])):
                found[count] = j = index.holders[entry]
                before = shared[j]
                shared[j] = before + min(weight, index.held[entry])
                count += np.uint64(before == 0)
    return np.int64(count)  # type: ignore[return-value]


@inner
def find_long_lists(index: InvertedIndex, i: int, ids: Array, bits: Array, weights: Array) -> int:
    """Fill the arrays of ``LongLists``, and give their size."""
    count, ptr = 0, index.ptr
    for slot in range(index.members.shape[1]):
        k, weight = index.members[i, slot], index.weights[i, slot]
        if weight > 0 and index.bits[k]:
            at, count = count, count + 1
            while at > 0 and ptr[ids[at - 1] + 1] - ptr[ids[at - 1]] > ptr[k + 1] - ptr[k]:
                ids[at], weights[at] = ids[at - 1], weights[at - 1]
                at -= 1
            ids[at], weights[at] = k, weight
    for at in range(count):
        bits[at] = index.bits[ids[at]]
    return count
