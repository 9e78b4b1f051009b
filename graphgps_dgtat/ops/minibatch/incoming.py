"""The edges of one large graph by target, and random draws among them. All on the CPU."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.ops.graph.adjacency import edge_array
from graphgps_dgtat.ops.kernels.threads import kernel, over_rows
from graphgps_dgtat.ops.pairs import Pairs, arrays
from graphgps_dgtat.ops.topk.topology import Topology


class Incoming(NamedTuple):
    """Node i receives the entries ``ptr[i]:ptr[i + 1]``. Self-loops and repeats stay."""

    ptr: np.ndarray  # int64 [N + 1]
    #: Each entry's source, and its column of ``edge_index``; uint32 [E].
    sources: np.ndarray
    columns: np.ndarray
    #: How many of each node's entries are self-loops.
    loops: np.ndarray

    @classmethod
    def of(cls, edge_index: Tensor, num_nodes: int) -> "Incoming":
        edges = edge_array(edge_index)
        if edges.size and not 0 <= edges.min() <= edges.max() < num_nodes:
            raise ValueError(f"edge_index names nodes outside 0 … {num_nodes - 1}")
        if num_nodes >= 2**31 or edges.shape[1] >= 2**32:
            raise ValueError("mini-batches take fewer than 2³¹ nodes and 2³² edges")
        return cls(*_by_target(edges, num_nodes))

    @property
    def num_nodes(self) -> int:
        return len(self.loops)

    def degree(self, nodes: np.ndarray) -> np.ndarray:
        """The number of entries of each of ``nodes``."""
        return self.ptr[nodes + 1] - self.ptr[nodes]

    def others(self) -> np.ndarray:
        """For every node, the number of its entries that are not self-loops."""
        return np.diff(self.ptr) - self.loops

    def draw(self, nodes: np.ndarray, size: int, key: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to ``size`` different entries of each node, uniformly; all of them if ``size`` is -1.

        A node's draw follows from ``key`` and its id alone, whichever nodes are asked with it.

        Returns:
            The entries, node after node, and how many each node has.
        """
        counts = self.degree(nodes) if size < 0 else np.minimum(self.degree(nodes), size)
        return _draw(self.ptr, nodes, counts, np.uint64(key)), counts

    def topology(self, edge_index: Tensor) -> Topology:
        """That of the same edges. If they are sorted and symmetric, it shares these lists."""
        edges, ptr = Pairs(*edge_index), torch.tensor([0, self.num_nodes])
        if _is_own_transpose(edge_array(edge_index), self.ptr, self.sources):
            return _SymmetricTopology(edges, ptr, self)
        return Topology(edges, ptr)

    def sum_with_own(self, x: Tensor) -> Tensor:
        """(A + I) x for x [N, D], where A has no self-loops."""
        out = x.clone(memory_format=torch.contiguous_format)
        work = len(self.sources) * x.size(1)
        over_rows(_add_sources, len(x), self.ptr, self.sources, *arrays(x, out), work=work)
        return out


@dataclass(frozen=True, eq=False)
class _SymmetricTopology(Topology):
    incoming: Incoming

    @cached_property
    def neighbours(self) -> tuple[Tensor, Tensor]:
        ptr, sources = self.incoming[:2]
        return torch.from_numpy(ptr), torch.from_numpy(sources.view(np.int32))


@kernel
def _is_own_transpose(edges: np.ndarray, ptr: np.ndarray, sources: np.ndarray) -> bool:
    for i in range(len(ptr) - 1):
        for entry in range(ptr[i], ptr[i + 1]):
            if edges[0, entry] != i or edges[1, entry] != sources[entry]:
                return False
    return True


@kernel
def _by_target(edges: np.ndarray, num_nodes: int) -> tuple[np.ndarray, ...]:
    ptr, loops = np.zeros(num_nodes + 2, np.int64), np.zeros(num_nodes, np.int64)
    for e in range(edges.shape[1]):
        ptr[edges[1, e] + 2] += 1
        if edges[0, e] == edges[1, e]:
            loops[edges[1, e]] += 1
    for i in range(1, len(ptr)):
        ptr[i] += ptr[i - 1]
    sources, columns = np.empty(ptr[-1], np.uint32), np.empty(ptr[-1], np.uint32)
    for e in range(edges.shape[1]):
        at = ptr[edges[1, e] + 1]
        sources[at], columns[at] = edges[0, e], e
        ptr[edges[1, e] + 1] += 1
    return ptr[:-1], sources, columns, loops


@kernel
def _scramble(state: np.uint64) -> np.uint64:
    """One step of the SplitMix64 generator."""
    state += np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def _draw(ptr: np.ndarray, nodes: np.ndarray, counts: np.ndarray, key: np.uint64) -> np.ndarray:
    """Floyd's sampling without replacement, whose cost does not grow with a hub's degree."""
    entries, end = np.empty(counts.sum(), np.int64), 0
    for at, i in enumerate(nodes):
        first, start, spare = ptr[i], end, ptr[i + 1] - ptr[i] - counts[at]
        state = _scramble(key) ^ np.uint64(i)
        for last in range(spare, spare + counts[at]):
            entries[end] = first + last
            if spare:
                state = _scramble(state)
                drawn, fresh = first + np.int64(state % np.uint64(last + 1)), True
                for earlier in range(start, end):
                    fresh &= entries[earlier] != drawn
                if fresh:
                    entries[end] = drawn
            end += 1
    return entries


@kernel
def _add_sources(
    start: int, stop: int, ptr: np.ndarray, sources: np.ndarray, x: np.ndarray, out: np.ndarray
) -> None:
    for i in range(start, stop):
        for j in sources[ptr[i] : ptr[i + 1]]:
            if j != i:
                for c in range(x.shape[1]):
                    out[i, c] += x[j, c]
