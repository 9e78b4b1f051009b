"""The triple attention (Decoupled Graph Triple Attention Networks, equations 2 to 9)."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.edge_mask import EdgeMask
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.position import FullPositionUpdate, SharedPositionUpdate
from graphgps_dgtat.nn.dgtat.precision import full_precision
from graphgps_dgtat.nn.dgtat.scores import AffinityScore, EdgeScore, halves
from graphgps_dgtat.nn.dgtat.senders import Inbox, Rows
from graphgps_dgtat.nn.dgtat.state import State, edge_width, start_state
from graphgps_dgtat.nn.dgtat.trace import Trace
from graphgps_dgtat.nn.dgtat.virtual import LinkScore, VirtualUpdate
from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.pairs import Pairs, join


class Nodes(NamedTuple):
    """What a layer computes once for each of its N nodes, and for the V virtual ones after them."""

    affinity: Affinity
    #: The halves of W_AE [x_i ‖ x_j], [N + V, width].
    left: Tensor
    right: Tensor
    #: W_V x, [N + V, dim]. With a value map for sampled nodes, N rows of that follow.
    values: Tensor
    #: What each further term of the score needs.
    terms: list[Tensor]


class TripleAttention(nn.Module):
    """Equations 2 to 9 and nothing else: no residual, norm or activation.

    Node i attends to three kinds of node::

        neighbour j    α s_ij + β p_ij + W_A ê_ij                                          (5)
        sampled j      α s_ij + β p_ij + ρ(a_eᵀ LeakyReLU(W_AE [x_i ‖ x_j])) + offset      (6)
        virtual v      link(s_i)_v     + ρ(a_eᵀ LeakyReLU(W_AE [x_i ‖ z_v])) + offset

    They share one normalisation. With ``channels="gated"`` each kind has its own, and the weights
    of the last two are multiplied by sigmoid(offset).

    Args:
        k: the paper's K, or each size apart.
        block: read for ``self_loops``, ``scaling`` and ``transform``.
        depth: this layer's number among the DGTAT layers, from 1.
        last: whether no DGTAT layer follows; then s and p are not updated. Given neither, the layer
            works at any place, and owns some weights that the first or last place does not use.
            Given only one, the other is 1 or True.
        edge_features: the width of the edge features given to ``start``.
        num_nodes: the graph's size, for ``position_update="full"`` alone.

    Shapes: x [N, dim], state -> [receivers, dim], state. In a whole graph all N nodes receive.
    """

    roles: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("affinity", "attribute", "edge", "later_edge", "terms"), "attention"),
        **dict.fromkeys(("far_score", "link", "structure_update", "position_update"), "attention"),
        **dict.fromkeys(("sampled_offset", "virtual_offset"), "attention_gate"),
        **dict.fromkeys(("value", "sampled_value", "edge_value", "virtual"), "propagation"),
    }

    def __init__(
        self,
        dim: int,
        k: int | Sizes = 3,
        *,
        attention: AttentionOptions | None = None,
        block: BlockOptions | None = None,
        depth: int | None = None,
        last: bool | None = None,
        edge_features: int = 0,
        num_nodes: int | None = None,
    ) -> None:
        super().__init__()
        self.sizes = sizes = Sizes.of(k)
        self.options = options = attention or AttentionOptions()
        self.block_options = block = block or BlockOptions()
        self.anywhere = depth is None and last is None
        self.depth, self.last = depth or 1, not self.anywhere if last is None else last
        self.edge_features = edge_features
        heads, width, updates = options.heads, options.width, options.learnable and not self.last
        if dim % heads:
            raise InputError(f"{heads} heads do not divide the width {dim}")

        def offset(wanted: bool) -> nn.Parameter | None:
            return nn.Parameter(torch.full((heads,), float(options.offset))) if wanted else None

        self.affinity = AffinityScore(dim, sizes, options)
        self.attribute = nn.Linear(dim, 2 * width)  # W_AE, as its two halves
        encoded = edge_width(edge_features, sizes, options)
        self.edge = EdgeScore(width if options.learnable and self.depth > 1 else encoded, options)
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

        own_map = options.gated and options.sampling and block.transform == "linear"
        self.sampled_value = nn.Linear(dim, dim, bias=False) if own_map else None
        reads_either = self.anywhere and options.learnable and encoded != width
        self.later_edge = EdgeScore(width, options) if reads_either else None
        self.terms: Any = nn.ModuleList(term(dim, heads) for term in options.terms)
        self.edge_mask = EdgeMask()
        self._traced: tuple[Trace, Tensor | None] | None = None

    @property
    def trace(self) -> Trace | None:
        """What the latest pass over a whole graph did, in evaluation mode."""
        return None if self._traced is None else Trace.only(*self._traced)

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

    @full_precision
    def forward(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        options, sizes = self.options, self.sizes
        if len(x) != len(state.structure):
            raise InputError(f"x has {len(x)} rows, but the graph {len(state.structure)} nodes")
        if state.after_last and options.learnable:
            warnings.warn(_NOT_LAST, stacklevel=2)
        virtual = None if self.virtual is None else self.virtual(x, state)  # (9)
        nodes = self.per_node(x, virtual, state)

        messages, positions = [], []
        sampler = options.sampler if options.sampling else None
        counts = sizes.samples, sizes.virtual_nodes * options.virtual_nodes
        for inbox in state.graph.inboxes(state.edge, nodes.affinity, sampler, *counts):
            message, position, edge = self.per_pair(nodes, inbox, state)
            messages.append(message)
            positions.append(position)

        receivers, update = inbox.receivers.stop, None
        if options.learnable:
            update = partial(self._updated_edges, self._edge_score(inbox.edge), *nodes[:3])
        graph, edge = state.graph.following(receivers, edge if update else state.edge, update)
        return _joined(messages), replace(
            state,
            graph=graph,
            structure=self.next_structure(Rows(0, receivers).of(state.structure)),
            position=_joined(positions),
            edge=edge,
            virtual=state.virtual if virtual is None else virtual,
            after_last=self.last,
        )

    def per_node(self, x: Tensor, virtual: Tensor | None, state: State) -> Nodes:
        senders = x if virtual is None else torch.cat([x, virtual])
        values = self.value(senders)
        if self.sampled_value is not None:
            values = torch.cat([values, self.sampled_value(x)])
        terms = [term.per_node(x, state.structure) for term in self.terms]
        return Nodes(self.affinity(x, state), *halves(self.attribute(senders)), values, terms)

    def per_pair(self, nodes: Nodes, inbox: Inbox, state: State) -> tuple[Tensor, Tensor, Tensor]:
        """The message and the next p of each of the inbox's receivers, and ê of its edges."""
        rows, affinity = inbox.receivers, nodes.affinity
        pairs = join(inbox.edges, inbox.sampled, inbox.links)
        counts = len(inbox.edges.source), len(inbox.sampled.source), len(inbox.links.source)
        edges, real = counts[0], pairs.between(0, counts[0] + counts[1])

        s, p = affinity.parts(real, trusted=True)  # (2), (3)
        structural, positional = affinity.alpha * s, affinity.beta * p
        attribute, edge = self._edge_score(inbox.edge)(
            nodes.left, nodes.right, inbox.edge, s[:edges], inbox.edges
        )  # (4)
        if self.far_score is not None:
            far = additive_score(nodes.left, nodes.right, self.far_score, pairs.between(edges))
            attribute = torch.cat([attribute, signed_root(far)])
        for term, table in zip(self.terms, nodes.terms, strict=True):
            value = term.per_pair(table, real)
            value = value[:, None] if value.dim() == 1 else value
            attribute = attribute + F.pad(value, (0, 0, 0, counts[2]))
        on_edges, on_sampled = (structural + positional)[:, None].split(list(counts[:2]))
        priors = self.priors(on_edges, on_sampled, counts[2], rows.of(state.structure))

        local = pairs.target - rows.start if rows.start else pairs.target
        weights = self._weights(attribute + priors, local, counts, inbox)  # (5), (6)
        message = self._sum(weights, nodes, edge, Pairs(pairs.source, local), inbox, state)  # (7)
        position = rows.of(state.position)
        if self.position_update is not None:  # (8), by what each drawn edge has on its own account
            attention = weights[: len(real.source)].mean(1)
            if inbox.scale is not None:
                attention = attention / F.pad(inbox.scale, (0, counts[1]), value=1)
            position = self.position_update(position, state.graph, inbox, attention)

        self._traced = None
        if not self.training and inbox.scale is None:
            parts = (part.detach() for part in (structural, positional, attribute, weights))
            self._traced = Trace(pairs, counts, *parts), inbox.live
        return message, position, edge

    def priors(self, on_edges: Tensor, on_sampled: Tensor, links: int, structure: Tensor) -> Tensor:
        """The part of each pair's score that reads no node's features, [P, heads]."""
        heads, share = self.options.heads, 0 if self.options.gated else 1
        parts = [on_edges.expand(-1, heads)]
        if self.sampled_offset is not None:
            parts.append(on_sampled.add(self.sampled_offset, alpha=share))
        if self.virtual_offset is not None:
            own = structure.new_zeros(links, heads) if self.link is None else self.link(structure)
            parts.append(own.add(self.virtual_offset, alpha=share))
        return torch.cat(parts)

    def next_structure(self, structure: Tensor) -> Tensor:
        """The s of the next layer: a linear map of this one's, and never a function of x."""
        if self.structure_update is None:
            return structure
        return structure + self.structure_update(structure)

    def with_edges(self, sums: Tensor, weights: Tensor, edge: Tensor, target: Tensor) -> Tensor:
        """``sums`` + W_EV Σ_j a_ij ê_ij, with ``edge_values``. Edges come first among the pairs."""
        if self.edge_value is None:
            return sums
        rows = Pairs(torch.arange(len(edge), device=edge.device), target[: len(edge)])
        return sums + self.edge_value(aggregate(weights[: len(edge)], edge, rows, len(sums)))

    def diagnostics(self) -> dict[str, float]:
        return {} if (trace := self.trace) is None else trace.summary()

    def _edge_score(self, edge: Tensor) -> EdgeScore:
        for score in (self.edge, self.later_edge):
            if score is not None and score.gain.in_features == edge.size(1):
                return score
        raise InputError(
            f"this layer has depth {self.depth}, and its state comes from another place in the "
            "stack: number the layers with depth=1, 2, …, or give none of them depth or last"
        )

    def _weights(
        self, scores: Tensor, target: Tensor, counts: tuple[int, int, int], inbox: Inbox
    ) -> Tensor:
        rows, how = inbox.receivers.size, self.options.normalization
        scale = inbox.scale if inbox.live is None else inbox.live.to(scores.dtype)
        scale = None if scale is None else F.pad(scale, (0, len(scores) - len(scale)), value=1)
        if not self.options.gated or self.far_score is None:
            return normalize(scores, target, rows, how, scale)
        groups = [ids + kind * rows for kind, ids in enumerate(target.split(list(counts)))]
        near, *far = normalize(scores, torch.cat(groups), 3 * rows, how, scale).split(list(counts))
        gates = zip(far, (self.sampled_offset, self.virtual_offset), strict=True)
        return torch.cat([near, *(w * gate.sigmoid() for w, gate in gates if gate is not None)])

    def _sum(
        self, weights: Tensor, nodes: Nodes, edge: Tensor, pairs: Pairs, inbox: Inbox, state: State
    ) -> Tensor:
        """``pairs`` counts its targets from the inbox's first receiver."""
        rows, (source, target) = inbox.receivers, pairs
        weights = self.edge_mask.applied(dropout(weights, self.options.dropout, self.training))
        if self.block_options.scaling == "symmetric":  # a virtual node counts as of degree 1
            root = state.graph.root_degree
            root = F.pad(root, (0, len(nodes.left) - len(root)), value=1)
            ratio = rows.of(root).take(target) / root.take(source)
            if self.options.gated:  # the far channels are plain means
                ratio[len(edge) :].fill_(1)
            weights = weights * ratio[:, None]
        if self.sampled_value is not None:
            sampled = inbox.sampled.source + len(nodes.left)
            source = torch.cat([inbox.edges.source, sampled, inbox.links.source])
        sums = aggregate(weights, nodes.values, Pairs(source, target), rows.size)
        return self.with_edges(sums, weights, edge, target)

    @staticmethod
    def _updated_edges(
        score: EdgeScore, affinity: Affinity, left: Tensor, right: Tensor, e: Tensor, edges: Pairs
    ) -> Tensor:
        s = affinity.structure.between(edges) if affinity.structure else e.new_zeros(len(e))
        return score(left, right, e, s, edges)[1]

    def _load_from_state_dict(self, weights: dict[str, Any], prefix: str, *args: Any) -> None:
        """Release 0.1 saved a layer without ``depth`` and ``last`` as a first and last one."""
        for name, value in self.state_dict(prefix=prefix).items() if self.anywhere else ():
            if name.removeprefix(prefix).startswith(_ONLY_IN_A_STACK):
                weights.setdefault(name, torch.zeros_like(value))
        super()._load_from_state_dict(weights, prefix, *args)


_ONLY_IN_A_STACK = ("later_edge.", "structure_update.", "position_update.")
_NOT_LAST = (
    "A DGTAT layer follows one that was built as the last, and so did not update s and p. "
    "Give last=False to every layer but the final one."
)


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
