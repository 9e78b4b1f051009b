"""The triple attention (Decoupled Graph Triple Attention Networks, equations 2 to 9)."""

import warnings
from dataclasses import replace
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.channels import CHANNELS
from graphgps_dgtat.nn.dgtat.graph import Chunk, FarNodes, Update
from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.position import FullPositionUpdate, SharedPositionUpdate
from graphgps_dgtat.nn.dgtat.scores import AffinityScore, EdgeScore, halves
from graphgps_dgtat.nn.dgtat.search_period import SearchPeriod
from graphgps_dgtat.nn.dgtat.state import State, edge_width, full_precision, start_state
from graphgps_dgtat.nn.dgtat.terms import ScoreTerms
from graphgps_dgtat.nn.dgtat.trace import Trace
from graphgps_dgtat.nn.dgtat.virtual import LinkScore, VirtualUpdate
from graphgps_dgtat.nn.rows import Rows
from graphgps_dgtat.ops.attention.affinity import Affinity, Structure
from graphgps_dgtat.ops.attention.aggregate import aggregate
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.dropout import dropout
from graphgps_dgtat.ops.pairs import Pairs


class TripleAttention(nn.Module):
    """Equations 2 to 9 and nothing else: no residual, norm or activation.

    Node i attends to three kinds of node::

        neighbour j    α s_ij + β p_ij + W_A ê_ij                                          (5)
        sampled j      α s_ij + β p_ij + ρ(a_eᵀ LeakyReLU(W_AE [x_i ‖ x_j])) + offset      (6)
        virtual v      link(s_i)_v     + ρ(a_eᵀ LeakyReLU(W_AE [x_i ‖ z_v])) + offset

    They share one normalisation. ``self.channels`` can change that: see ``GatedChannels``.

    Args:
        k: the paper's K, or each size apart.
        block: read for ``self_loops``, ``scaling`` and ``transform``.
        depth: this layer's number among the DGTAT layers, from 1.
        last: whether no DGTAT layer follows; then s and p are not updated. Given neither, the layer
            works at any depth, and owns some weights that a first or a last layer does not use.
            Given only one, the other is 1 or True.
        edge_features: the width of the edge features given to ``start``.
        num_nodes: the graph's size, for ``position_update="full"`` alone.

    Shapes: x [N, dim], state -> [targets, dim], state. In a whole graph all N nodes are targets.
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
        anywhere = depth is None and last is None
        self.depth, self.last = depth or 1, not anywhere if last is None else last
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

        self.channels = CHANNELS[options.channels]
        own_map = self.channels.maps_sampled_nodes and options.sampling
        self.sampled_value = None
        if own_map and block.transform == "linear":
            self.sampled_value = nn.Linear(dim, dim, bias=False)
        reads_either = anywhere and options.learnable and encoded != width
        self.later_edge = EdgeScore(width, options) if reads_either else None
        self.terms = ScoreTerms(term(dim, heads) for term in options.terms)
        self.edge_mask = EdgeMask()
        keeps = options.sampling and options.search_period > 1
        self.search_period = SearchPeriod(options.search_period) if keeps else None
        self._trace: Trace | None = None

    @full_precision
    def forward(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        self._check(x, state)
        # The virtual nodes z update first, so that a single layer already sees the whole graph.
        z = None if self.virtual is None else self.virtual(x, state)  # (9)
        x_z = x if z is None else torch.cat([x, z])

        # Every product with a weight matrix is taken once for each node, and not for each pair.
        values = self.channels.values(self, x, x_z)  # W_V x
        add_terms = self.terms(x, state.structure)
        affinity = self.affinity(x, state)  # α, β, W_s s and p
        w_ae = halves(self.attribute(x_z))  # W_AE [x_i ‖ x_j] = w_ae[0][i] + w_ae[1][j]

        def attend(chunk: Chunk) -> Update:
            edges, sampled, links = chunk.counts
            s, p = chunk.s_and_p(affinity)  # (2), (3)
            alpha_s, beta_p = affinity.alpha * s, affinity.beta * p
            of_edges, of_sampled = add_terms(alpha_s + beta_p, chunk.real).split([edges, sampled])

            w_a_e, e_hat = self._edge_score(chunk.e)(*w_ae, chunk.e, s[:edges], chunk.edges)  # (4)
            scores = of_edges + w_a_e  # (5)
            if self.far_score is not None:
                rho = signed_root(additive_score(*w_ae, self.far_score, chunk.far))  # (6)
                link = 0 if self.link is None else self.link(chunk.of_attending(state.structure))
                sampled_offset, virtual_offset = self.channels.offsets(self)
                rho_sampled, rho_virtual = rho.split([sampled, links])
                to_sampled = of_sampled + sampled_offset + rho_sampled  # (6)
                to_virtual = link + virtual_offset + rho_virtual
                scores = torch.cat([scores, to_sampled, to_virtual])

            a = self.channels.normalize(self, scores, chunk)
            x_hat = self._weighted_sum(a, values, e_hat, chunk)  # (7)
            p_hat = chunk.targets.of(state.position)
            if self.position_update is not None:
                p_hat = self.position_update(p_hat, a, chunk)  # (8)
            trace = Trace(chunk.pairs, chunk.counts, alpha_s, beta_p, scores, a, chunk.live)
            return Update(x_hat, p_hat, e_hat, trace)

        only = state.output_rows if self.last else None
        update = state.graph.propagate(attend, state.edge, self._far_nodes(affinity), only)
        return update.x, self._next_state(state, update, z, affinity, w_ae)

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

    def next_structure(self, structure: Tensor) -> Tensor:
        """The s of the next layer: a linear map of this one's, and never a function of x."""
        if self.structure_update is None:
            return structure
        return structure + self.structure_update(structure)

    @property
    def trace(self) -> Trace | None:
        """What the latest pass did, if it was over a whole graph and in evaluation mode."""
        return None if self._trace is None else self._trace.without_padding()

    def diagnostics(self) -> dict[str, float]:
        return {} if (trace := self.trace) is None else trace.summary()

    def _weighted_sum(self, a: Tensor, values: Tensor, e_hat: Tensor, chunk: Chunk) -> Tensor:
        """Equation 7, with what the options add to it: dropout, degree scaling and W_EV Σ a ê."""
        a = self.edge_mask.applied(dropout(a, self.options.dropout, self.training))
        if self.block_options.scaling == "symmetric":
            a = a * self.channels.degree_scaling(chunk)[:, None]
        pairs = Pairs(self.channels.value_rows(self, chunk), chunk.rows)
        x_hat = aggregate(a, values, pairs, chunk.targets.size)
        if self.edge_value is None:
            return x_hat
        edges = chunk.counts[0]
        pairs = Pairs(torch.arange(edges, device=a.device), chunk.rows[:edges])
        return x_hat + self.edge_value(aggregate(a[:edges], e_hat, pairs, chunk.targets.size))

    def _far_nodes(self, affinity: Affinity) -> FarNodes:
        options, sizes = self.options, self.sizes
        sampler = options.sampler if options.sampling else None
        virtual = sizes.virtual_nodes * options.virtual_nodes
        period = self.search_period if self.training else None
        return FarNodes(sampler, affinity, sizes.samples, virtual, period)

    def _next_state(
        self,
        state: State,
        update: Update,
        z: Tensor | None,
        affinity: Affinity,
        w_ae: tuple[Tensor, Tensor],
    ) -> State:
        if not torch.compiler.is_exporting():
            self._trace = None if self.training or update.trace is None else update.trace.detach()
        targets, learnable = update.x.size(0), self.options.learnable
        update_edges = partial(self._updated_edges, affinity.structure, w_ae) if learnable else None
        return replace(
            state,
            graph=state.graph.for_next_layer(targets, update_edges),
            structure=self.next_structure(Rows(0, targets).of(state.structure)),
            position=update.p,
            edge=update.e if learnable else state.edge,
            virtual=state.virtual if z is None else z,
            trace=update.trace,
            after_last=self.last,
        )

    def _updated_edges(
        self, structure: Structure | None, w_ae: tuple[Tensor, Tensor], e: Tensor, edges: Pairs
    ) -> Tensor:
        """Equation 4 once more, for the edges that a later layer of a mini-batch draws."""
        s = structure.between(edges) if structure else e.new_zeros(len(e))
        return self._edge_score(e)(*w_ae, e, s, edges)[1]

    def _edge_score(self, e: Tensor) -> EdgeScore:
        """The weights of equation 4 that fit e, whose width the first layer changes."""
        for score in (self.edge, self.later_edge):
            if score is not None and score.gain.in_features == e.size(1):
                return score
        raise InputError(
            f"this layer has depth {self.depth}, and its state comes from another depth: "
            "number the layers with depth=1, 2, …, or give none of them depth or last"
        )

    def _check(self, x: Tensor, state: State) -> None:
        if x.size(0) != state.structure.size(0):
            raise InputError(f"x has {len(x)} rows, but the graph {len(state.structure)} nodes")
        if state.after_last and self.options.learnable:
            warnings.warn(
                "A DGTAT layer follows one that was built as the last, and so did not update s "
                "and p. Give last=False to every layer but the final one.",
                stacklevel=3,
            )


class EdgeMask(MessagePassing):
    """Scales edges' weights by the mask that ``Explainer`` gives to every ``MessagePassing``."""

    def applied(self, weights: Tensor) -> Tensor:
        """``weights`` [P, heads] has the caller's edges first; the other pairs are not masked."""
        if not self.explain or self._edge_mask is None:
            return weights
        mask = self._edge_mask.sigmoid() if self._apply_sigmoid else self._edge_mask
        return weights * F.pad(mask, (0, weights.size(0) - mask.size(0)), value=1)[:, None]
