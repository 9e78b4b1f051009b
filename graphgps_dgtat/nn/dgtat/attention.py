"""The DGTAT layer (Decoupled Graph Triple Attention Networks, equations 2 to 9)."""

from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import Block, BlockOptions
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.position import FullPositionUpdate, SharedPositionUpdate
from graphgps_dgtat.nn.dgtat.scores import AffinityScore, EdgeScore, halves
from graphgps_dgtat.nn.dgtat.state import State, edge_width, start_state
from graphgps_dgtat.nn.dgtat.trace import Trace
from graphgps_dgtat.nn.dgtat.virtual import LinkScore, VirtualUpdate
from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.pairs import Pairs, join
from graphgps_dgtat.ops.topk.samplers import as_pairs


class TripleAttention(nn.Module):
    """Equations 2 to 9 and nothing else: no residual, norm or activation.

    Node i attends to three kinds of node, under one normalisation::

        neighbour j    α s_ij + β p_ij + W_A ê_ij                                          (5)
        sampled j      α s_ij + β p_ij + ρ(a_eᵀ LeakyReLU(W_AE [x_i ‖ x_j])) + offset      (6)
        virtual v      link(s_i)_v     + ρ(a_eᵀ LeakyReLU(W_AE [x_i ‖ z_v])) + offset

    Args:
        k: the paper's K, or each size apart.
        block: read for ``self_loops``, ``scaling`` and ``transform``.
        depth: this layer's number among the DGTAT layers, from 1.
        last: whether no DGTAT layer follows; then s and p are not updated.
        edge_features: the width of the edge features given to ``start``.
        num_nodes: the graph's size, for ``position_update="full"`` alone.

    Shapes: x [N, dim], state -> [N, dim], state
    """

    roles: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("affinity", "attribute", "edge", "far_score", "link"), "attention"),
        **dict.fromkeys(("structure_update", "position_update"), "attention"),
        **dict.fromkeys(("sampled_offset", "virtual_offset"), "attention_gate"),
        **dict.fromkeys(("value", "edge_value", "virtual"), "propagation"),
    }

    def __init__(
        self,
        dim: int,
        k: int | Sizes = 3,
        *,
        attention: AttentionOptions | None = None,
        block: BlockOptions | None = None,
        depth: int = 1,
        last: bool = True,
        edge_features: int = 0,
        num_nodes: int | None = None,
    ) -> None:
        super().__init__()
        self.sizes = sizes = Sizes.of(k)
        self.options = options = attention or AttentionOptions()
        self.block_options = block = block or BlockOptions()
        self.depth, self.edge_features = depth, edge_features
        heads, width, updates = options.heads, options.width, options.learnable and not last
        if dim % heads:
            raise InputError(f"{heads} heads do not divide the width {dim}")

        def offset(wanted: bool) -> nn.Parameter | None:
            return nn.Parameter(torch.full((heads,), float(options.offset))) if wanted else None

        self.affinity = AffinityScore(dim, sizes, options)
        self.attribute = nn.Linear(dim, 2 * width)  # W_AE, as its two halves
        updated = options.learnable and depth > 1
        self.edge = EdgeScore(
            width if updated else edge_width(edge_features, sizes, options), options
        )
        far = options.sampling or options.virtual_nodes
        self.far_score = nn.Parameter(torch.zeros(heads, width)) if far else None  # a_e
        self.sampled_offset = offset(options.sampling)
        self.virtual_offset = offset(options.virtual_nodes)
        self.virtual = VirtualUpdate(dim, sizes, options) if options.virtual_nodes else None
        self.link = LinkScore(sizes, heads) if options.virtual_nodes and options.structure else None
        self.value = block.value_map(dim)
        self.edge_value = nn.Linear(width, dim, bias=False) if options.edge_values else None
        self.structure_update = None
        if updates and options.structure:
            self.structure_update = nn.Linear(sizes.walk_length, sizes.walk_length, bias=False)
            nn.init.zeros_(self.structure_update.weight)
        self.position_update: nn.Module | None = None
        if updates and options.jaccard and options.position_update == "shared":
            self.position_update = SharedPositionUpdate(sizes.hops)
        elif updates and options.jaccard and options.position_update == "full":
            self.position_update = FullPositionUpdate(num_nodes)
        #: What the latest pass in evaluation mode did.
        self.trace: Trace | None = None

    def start(self, data: Data, edge_features: Tensor | None = None) -> State:
        """The state to give to the first layer."""
        shape = [data.edge_index.size(1), self.edge_features]
        given = [shape[0], 0] if edge_features is None else list(edge_features.shape)
        if given != shape:
            raise InputError(f"the layer takes edge features of shape {shape}, but got {given}")
        return start_state(
            data,
            self.sizes,
            self.options,
            self_loops=self.block_options.self_loops,
            edge_features=edge_features if self.edge_features else None,
            dtype=self.attribute.weight.dtype,
        )

    def forward(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        graph, nodes = state.graph, len(x)
        if nodes != len(state.structure):
            raise InputError(f"x has {nodes} rows, but the graph {len(state.structure)} nodes")
        edges = graph.topology.edges
        affinity = self.affinity(x, state)
        sampled = self._sample(affinity, state)
        senders, virtual, links = x, state.virtual, Pairs(*(end[:0] for end in edges))
        if self.virtual is not None:
            virtual = self.virtual(x, state)  # (9)
            senders = torch.cat([x, virtual])
            links = Pairs(graph.links.target + nodes, graph.links.source)
        pairs = join(edges, sampled, links)
        counts = len(edges.source), len(sampled.source), len(links.source)
        real = counts[0] + counts[1]

        s, p = affinity.parts(Pairs(pairs.source[:real], pairs.target[:real]))  # (2), (3)
        structural, positional = affinity.alpha * s, affinity.beta * p
        on_edges, on_sampled = (structural + positional)[:, None].split(list(counts[:2]))
        left, right = halves(self.attribute(senders))
        attribute, edge = self.edge(left, right, state.edge, s[: counts[0]], edges)  # (4)
        if self.far_score is not None:
            far = Pairs(pairs.source[counts[0] :], pairs.target[counts[0] :])
            far_scores = signed_root(additive_score(left, right, self.far_score, far))
            attribute = torch.cat([attribute, far_scores])
        scores = attribute + self.priors(on_edges, on_sampled, counts[2], state.structure)  # (5, 6)
        weights = normalize(scores, pairs.target, nodes, self.options.normalization)
        out = self._sum(weights, senders, edge, pairs, state)  # (7)

        self.trace = None
        if not self.training:
            parts = (part.detach() for part in (structural, positional, attribute, weights))
            self.trace = Trace(pairs, counts, *parts)
        state = replace(state, virtual=virtual, edge=edge if self.options.learnable else state.edge)
        if self.structure_update is not None:
            state = replace(state, structure=self.next_structure(state.structure))
        if self.position_update is not None:  # (8)
            position = self.position_update(state, sampled, weights[:real].mean(1))
            state = replace(state, position=position)
        return out, state

    def next_structure(self, structure: Tensor) -> Tensor:
        """The s of the next layer: a linear map of this one's, and never a function of x."""
        if self.structure_update is None:
            return structure
        return structure + self.structure_update(structure)

    def diagnostics(self) -> dict[str, float]:
        return {} if self.trace is None else self.trace.summary()

    @torch.no_grad()
    def _sample(self, affinity: Affinity, state: State) -> Pairs:
        topology = state.graph.topology
        if not self.options.sampling:
            return Pairs(*(end[:0] for end in topology.edges))
        return as_pairs(self.options.sampler(affinity, topology, self.sizes.samples), topology)

    def priors(self, on_edges: Tensor, on_sampled: Tensor, links: int, structure: Tensor) -> Tensor:
        """The part of each pair's score that reads no node's features, [P, heads]."""
        parts = [on_edges.expand(-1, self.options.heads)]
        if self.sampled_offset is not None:
            parts.append(on_sampled + self.sampled_offset)
        if self.virtual_offset is not None:
            offsets = self.virtual_offset.expand(links, -1)
            parts.append(offsets if self.link is None else offsets + self.link(structure))
        return torch.cat(parts)

    def with_edges(self, sums: Tensor, weights: Tensor, edge: Tensor, target: Tensor) -> Tensor:
        """``sums`` + W_EV Σ_j a_ij ê_ij, with ``edge_values``. Edges come first among the pairs."""
        if self.edge_value is None:
            return sums
        rows = Pairs(torch.arange(len(edge), device=edge.device), target[: len(edge)])
        return sums + self.edge_value(aggregate(weights[: len(edge)], edge, rows, len(sums)))

    def _sum(
        self, weights: Tensor, senders: Tensor, edge: Tensor, pairs: Pairs, state: State
    ) -> Tensor:
        weights = dropout(weights, self.options.dropout, self.training)
        nodes = len(state.structure)
        if self.block_options.scaling == "symmetric":  # a virtual node counts as of degree 1
            root = torch.cat([state.graph.root_degree, senders.new_ones(len(senders) - nodes, 1)])
            weights = weights * (root.take(pairs.target) / root.take(pairs.source))[:, None]
        sums = aggregate(weights, self.value(senders), pairs, nodes)
        return self.with_edges(sums, weights, edge, pairs.target)


class DGTATLayer(nn.Module):
    """``TripleAttention`` inside a ``Block``; it takes the same arguments.

    Example::

        first, second = DGTATLayer(64, last=False), DGTATLayer(64, depth=2)
        x, state = first(x, first.start(data))
        x, state = second(x, state)
    """

    def __init__(
        self,
        dim: int,
        k: int | Sizes = 3,
        *,
        attention: AttentionOptions | None = None,
        block: BlockOptions | None = None,
        depth: int = 1,
        last: bool = True,
        edge_features: int = 0,
        num_nodes: int | None = None,
    ) -> None:
        super().__init__()
        self.attention = TripleAttention(
            dim,
            k,
            attention=attention,
            block=block,
            depth=depth,
            last=last,
            edge_features=edge_features,
            num_nodes=num_nodes,
        )
        self.block = Block(dim, self.attention.block_options, depth)

    def start(self, data: Data, edge_features: Tensor | None = None) -> State:
        """The state to give to the first layer."""
        return self.attention.start(data, edge_features)

    def forward(
        self, x: Tensor, state: State, initial: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """``initial`` is the network's first embedding, for ``residual="initial"``."""
        own = self.block.dropout(x)
        message, state = self.attention(own, state)
        return self.block(message, x=x, own=own, initial=x if initial is None else initial), state
