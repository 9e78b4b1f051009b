"""How the three kinds of node share a target's attention: neighbours, sampled and virtual nodes.

A layer asks its ``channels`` for every step in which the two forms differ. They hold no weights of
their own, and read the layer's. For a third form, subclass one and assign it to ``layer.channels``.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from graphgps_dgtat.nn.dgtat.graph import Chunk
from graphgps_dgtat.ops.attention.aggregate import normalize


class JointChannels:
    """As published: one normalisation and one value map for all three kinds."""

    #: Whether the layer needs ``sampled_value``, a second value map.
    maps_sampled_nodes = False

    def offsets(self, layer: Any) -> tuple[Tensor | int, Tensor | int]:
        """What is added to the score of each sampled node, and of each virtual node."""
        sampled, virtual = layer.sampled_offset, layer.virtual_offset
        return 0 if sampled is None else sampled, 0 if virtual is None else virtual

    def normalize(self, layer: Any, scores: Tensor, chunk: Chunk) -> Tensor:
        """From scores to weights, both [P, heads]."""
        how = layer.options.normalization
        return normalize(scores, chunk.rows, chunk.targets.size, how, chunk.scale)

    def values(self, layer: Any, x: Tensor, x_z: Tensor) -> Tensor:
        """The table of values, from the nodes' states without and with the virtual nodes'."""
        return layer.value(x_z)

    def value_rows(self, layer: Any, chunk: Chunk) -> Tensor:
        """Each pair's row of that table, [P]."""
        return chunk.pairs.source

    def degree_scaling(self, chunk: Chunk) -> Tensor:
        """GCN's sqrt(degree_i / degree_j) for each pair, [P]. A virtual node has degree 1."""
        root = chunk.graph.root_degree
        of_sources = F.pad(root.take(chunk.real.source), (0, chunk.counts[2]), value=1)
        return root.take(chunk.pairs.target) / of_sources


class GatedChannels(JointChannels):
    """Each kind is normalised apart, and the two far kinds are multiplied by sigmoid(offset).

    Sampled nodes have a value map of their own, and only edges are scaled by degree.
    """

    maps_sampled_nodes = True

    def offsets(self, layer: Any) -> tuple[Tensor | int, Tensor | int]:
        return 0, 0  # an offset would cancel within its kind

    def normalize(self, layer: Any, scores: Tensor, chunk: Chunk) -> Tensor:
        if layer.far_score is None:  # there are only neighbours
            return super().normalize(layer, scores, chunk)
        counts, targets = list(chunk.counts), chunk.targets.size
        edges, sampled, links = chunk.rows.split(counts)
        groups = torch.cat([edges, sampled + targets, links + 2 * targets])
        weights = normalize(scores, groups, 3 * targets, layer.options.normalization, chunk.scale)
        near, *far = weights.split(counts)
        gates = zip(far, (layer.sampled_offset, layer.virtual_offset), strict=True)
        return torch.cat([near, *(a * gate.sigmoid() for a, gate in gates if gate is not None)])

    def values(self, layer: Any, x: Tensor, x_z: Tensor) -> Tensor:
        if layer.sampled_value is None:
            return layer.value(x_z)
        return torch.cat([layer.value(x_z), layer.sampled_value(x)])

    def value_rows(self, layer: Any, chunk: Chunk) -> Tensor:
        if layer.sampled_value is None:
            return chunk.pairs.source
        virtual = chunk.graph.num_graphs * layer.sizes.virtual_nodes * layer.options.virtual_nodes
        sampled = chunk.sampled.source + (chunk.graph.ids.size(0) + virtual)
        return torch.cat([chunk.edges.source, sampled, chunk.links.source])

    def degree_scaling(self, chunk: Chunk) -> Tensor:
        root, (source, target) = chunk.graph.root_degree, chunk.edges
        return F.pad(root.take(target) / root.take(source), (0, sum(chunk.counts[1:])), value=1)


CHANNELS = {"joint": JointChannels(), "gated": GatedChannels()}
