"""GraphSAINT's random-walk subgraphs and their normalisation (Zeng et al., 2020)."""

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from graphgps_dgtat.ops.kernels.threads import kernel
from graphgps_dgtat.ops.minibatch.incoming import Incoming
from graphgps_dgtat.ops.minibatch.plans import Part, Plan, as_ids
from graphgps_dgtat.ops.pairs import Pairs


class WalkSubgraphs:
    """M subgraphs, each induced by walks from uniform roots, which go against the edges.

    They are drawn until a node has appeared ``coverage`` times on average. With C counting
    appearances, the edge u -> v stands for C_v / C_uv edges and the node v for M / C_v nodes.
    Training goes round these same subgraphs, so that over them both estimates have no bias. Only
    the counts are stored: a subgraph is drawn again from its number.
    """

    def __init__(
        self, incoming: Incoming, *, roots: int, length: int, coverage: int, seed: int
    ) -> None:
        self._incoming, self._roots, self._length, self._seed = incoming, roots, length, seed
        self._node_counts = np.zeros(incoming.num_nodes, np.int32)
        self._edge_counts = np.zeros(len(incoming.sources), np.int32)
        self.count, seen, wanted = 0, 0, coverage * incoming.num_nodes
        with tqdm(
            total=wanted, desc="Subgraphs", unit_scale=True, leave=False, disable=None
        ) as bar:
            while seen < wanted:
                nodes, entries, _ = self._draw(self.count)
                self._node_counts[nodes] += 1
                self._edge_counts[entries] += 1
                self.count, seen = self.count + 1, seen + len(nodes)
                bar.update(len(nodes))

    def subgraph(self, number: int) -> tuple[Plan, Tensor]:
        """A plan with the same edges in every layer, and how many nodes each node stands for."""
        nodes, entries, target = self._draw(number % self.count)
        counts = self._node_counts[nodes]
        source = nodes.searchsorted(self._incoming.sources[entries])
        part = Part(
            slice(0, len(nodes)),
            Pairs(as_ids(source), as_ids(target)),
            as_ids(self._incoming.columns[entries]),
            torch.from_numpy(counts[target] / self._edge_counts[entries]),
        )
        return Plan(as_ids(nodes), lambda depth: [part]), torch.from_numpy(self.count / counts)

    def _draw(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nodes, ascending; the entries between them; and the position of each one's target."""
        incoming, random = self._incoming, np.random.default_rng([self._seed, number])
        walkers = random.integers(incoming.num_nodes, size=self._roots)
        inside = np.zeros(incoming.num_nodes, bool)
        inside[walkers] = True
        for _ in range(self._length):
            walkers = walkers[incoming.degree(walkers) > 0]
            entries = incoming.ptr[walkers] + random.integers(incoming.degree(walkers))
            walkers = incoming.sources[entries]
            inside[walkers] = True
        nodes = np.flatnonzero(inside)
        entries = np.empty(incoming.degree(nodes).sum(), np.int64)
        counts = _induce(incoming.ptr, incoming.sources, nodes, inside, entries)
        return nodes, entries[: counts.sum()], np.arange(len(nodes)).repeat(counts)


@kernel
def _induce(
    ptr: np.ndarray, sources: np.ndarray, nodes: np.ndarray, inside: np.ndarray, entries: np.ndarray
) -> np.ndarray:
    """List the entries whose sources are inside, and count them for each node."""
    counts, found = np.empty(len(nodes), np.int64), 0
    for at, i in enumerate(nodes):
        before = found
        for entry in range(ptr[i], ptr[i + 1]):
            entries[found] = entry
            found += inside[sources[entry]]
        counts[at] = found - before
    return counts
