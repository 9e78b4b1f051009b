"""The edges of each layer, when only some nodes' outputs are wanted or fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from graphgps_dgtat.ops.minibatch.incoming import Incoming
from graphgps_dgtat.ops.pairs import Pairs

#: A pass over the whole graph holds about this many edges at a time; a node counts as several.
PART_EDGES, EDGES_PER_NODE = 1 << 21, 32


class Part(NamedTuple):
    """The edges into a range of nodes in one layer. Ids are positions in ``Plan.nodes``."""

    targets: slice
    edges: Pairs
    #: Each edge's column of ``edge_index``.
    columns: Tensor
    #: The number of the graph's edges that each stands for: 1 / its chance of being drawn.
    scale: Tensor
    #: The top-k nodes of each target, [targets, K], with -1 as padding.
    sampled: Tensor | None = None


class Plan(NamedTuple):
    """The parts of a layer cover the first so many ``nodes``, and later layers cover no more."""

    #: Ids in the whole graph.
    nodes: Tensor
    #: The parts of a layer, counted from 0.
    parts: Callable[[int], Iterable[Part]]
    #: The positions of nodes that have a state before every layer, even if no edge reads it.
    uniform_sample: Tensor | None = None


def whole_plan(incoming: Incoming) -> Plan:
    """Every node and edge in every layer. A part is made when it is needed."""
    nodes = np.arange(incoming.num_nodes)
    filled = (incoming.ptr[:-1] + EDGES_PER_NODE * nodes) // PART_EDGES
    ranges = list(pairwise([0, *(np.flatnonzero(np.diff(filled)) + 1).tolist(), len(nodes)]))

    def parts(depth: int) -> Iterator[Part]:
        hidden = None if len(ranges) > 1 else True
        for start, stop in tqdm(ranges, f"Layer {depth + 1}", leave=False, disable=hidden):
            entries = slice(incoming.ptr[start], incoming.ptr[stop])
            target = nodes[start:stop].repeat(incoming.degree(nodes[start:stop]))
            edges = Pairs(as_ids(incoming.sources[entries]), as_ids(target))
            columns = as_ids(incoming.columns[entries])
            yield Part(slice(start, stop), edges, columns, torch.ones(len(target)))

    return Plan(as_ids(nodes), parts)


def sampled_plan(
    incoming: Incoming,
    seeds: Tensor,
    fan_out: Sequence[int],
    key: int,
    *,
    top_k: Callable[[int, Tensor], Tensor] | None = None,
    uniform_sample: Tensor | None = None,
) -> Plan:
    """Neighbourhood samples, from the last layer back to the first. The seeds come first.

    Args:
        seeds: distinct ids of the nodes whose outputs are wanted.
        fan_out: edges drawn for each target, starting with the last layer; -1 takes all.
        top_k: from a layer and its targets' ids to their top-k nodes, [targets, K].
        uniform_sample: ids of nodes whose states are wanted before every layer.
    """
    local = _LocalIds(incoming.num_nodes, seeds.numpy())
    layers: dict[int, Part] = {}
    uniform_rows = None
    for depth, size in zip(reversed(range(len(fan_out))), fan_out, strict=True):
        targets = local.nodes
        entries, counts = incoming.draw(targets, size, key + depth)
        target = np.arange(len(targets)).repeat(counts)
        scale = incoming.degree(targets)[target] / counts[target]
        layers[depth] = Part(
            slice(0, len(targets)),
            Pairs(local.of(incoming.sources[entries]), as_ids(target)),
            as_ids(incoming.columns[entries]),
            torch.from_numpy(scale),
            local.of(top_k(depth, as_ids(targets)).numpy()) if top_k else None,
        )
        if uniform_sample is not None:
            uniform_rows = local.of(uniform_sample.numpy())
    return Plan(as_ids(local.nodes), lambda depth: [layers[depth]], uniform_rows)


def as_ids(values: np.ndarray) -> Tensor:
    """An int64 tensor."""
    return torch.from_numpy(values.astype(np.int64, copy=False))


class _LocalIds:
    """Numbers nodes in the order in which they are first asked for."""

    def __init__(self, num_nodes: int, first: np.ndarray) -> None:
        self.nodes = first
        self._table = np.full(num_nodes + 1, -1, np.int32)  # the last entry keeps -1 as it is
        self._table[first] = np.arange(len(first))

    def of(self, ids: np.ndarray) -> Tensor:
        new = np.unique(ids[(self._table[ids] < 0) & (ids >= 0)])
        self._table[new] = len(self.nodes) + np.arange(len(new))
        self.nodes = np.concatenate([self.nodes, new])
        return as_ids(self._table[ids])
