"""DGTAT on batches of nodes, with its sampled and virtual nodes still spanning the whole graph."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch, NodeBatchModel, check_block
from graphgps_dgtat.nn.dgtat.attention import DGTATLayer, TripleAttention
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.nn.dgtat.parts import Senders, Streams, pool_all
from graphgps_dgtat.nn.dgtat.state import jaccard_vectors, read_walks
from graphgps_dgtat.ops.attention.affinity import Position
from graphgps_dgtat.ops.minibatch.plans import Part, Plan, sampled_plan, whole_plan
from graphgps_dgtat.ops.pairs import Pairs, join
from graphgps_dgtat.ops.topk.ranking import Ranking, ranking

#: A batch's share in the virtual nodes' running means.
_MOMENTUM = 0.2


@dataclass(frozen=True)
class _Index:
    graph: LargeGraph
    weights: Tensor
    rankings: list[Ranking]


def check_options(options: AttentionOptions) -> None:
    """Refuse the two switches that need every node in every step."""
    if options.position_update == "full":
        raise InputError("position_update full needs the whole graph at once: set it to shared.")
    if options.coupling == "se_pe_ae" and options.sampling:
        raise InputError(
            "coupling se_pe_ae ranks nodes by their states, which a mini-batch has for few of "
            "them: set it to se_pe, or train in full batches."
        )


class MiniBatchDGTAT(NodeBatchModel):
    """Runs a ``DGTAT`` on neighbourhood samples, or layer by layer on all nodes.

    The pass over all nodes equals the full-batch model. A batch differs from it in three ways:

    - A drawn edge takes the attention of all the edges that it stands for.
    - Picks come from an index of the whole graph. It ranks by p as encoded, before equation 8, and
      by the weights as they were at most ``index_period`` passes ago.
    - Virtual nodes read a running mean of what they pooled from ``witnesses`` uniform nodes in each
      training pass. Gradients flow through the latest witnesses; evaluation only reads the mean.

    Those weights and means are buffers, so a checkpoint decides every output.
    """

    ranked_by: Tensor
    pooled: Tensor
    passes: Tensor

    def __init__(self, model: DGTAT, *, witnesses: int = 256, index_period: int = 100) -> None:
        super().__init__()
        self.model, self.witnesses, self.index_period = model, witnesses, index_period
        first = self._attentions[0]
        self.options, self.sizes = first.options, first.sizes
        check_options(self.options)
        check_block(first.block_options)
        shape = len(model.layers), self.sizes.virtual_nodes, first.attribute.in_features
        self.register_buffer("pooled", first.attribute.weight.new_zeros(shape))
        self.register_buffer("ranked_by", self._ranking_weights())
        self.register_buffer("passes", torch.tensor(0))
        self._index: _Index | None = None

    def some_nodes(self, batch: NodeBatch) -> Tensor:
        graph, witnesses = batch.graph, None
        if self.training:
            if self.passes % self.index_period == 0:
                self.ranked_by.copy_(self._ranking_weights())
            self.passes += 1
        if self.training and self.options.virtual_nodes:
            nodes, random = graph.data.num_nodes, np.random.default_rng(batch.key)
            witnesses = torch.from_numpy(random.choice(nodes, min(self.witnesses, nodes), False))

        def pick(depth: int, receivers: Tensor) -> Tensor:
            return self._rankings(graph)[depth](receivers)

        plan = sampled_plan(
            graph.incoming,
            batch.nodes,
            batch.fan_out or (),
            batch.key,
            pick=pick if self.options.sampling else None,
            witnesses=witnesses,
        )
        return self._run(batch, plan)

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        self._index = None  # its memory is needed
        return self._run(batch, whole_plan(batch.graph.incoming))

    @property
    def _attentions(self) -> list[TripleAttention]:
        return [cast(DGTATLayer, layer).attention for layer in self.model.layers]

    def _run(self, batch: NodeBatch, plan: Plan) -> Tensor:
        model, streams = self.model, self._streams(batch.graph, plan.nodes, self.device)

        def embed(rows: slice) -> Tensor:
            x = batch.features(plan.nodes[rows]).to(self.device)
            return model.act(model.stem(x, streams.laplacian[rows]))

        states = [self.by_rows(embed, len(plan.nodes))]
        for depth in range(len(model.layers)):
            x, streams = self._layer(batch, plan, depth, states, streams)
            states.append(x)
        return self.by_rows(
            lambda rows: model.head(model.readout([x[rows] for x in states])), len(states[-1])
        )

    def _layer(
        self, batch: NodeBatch, plan: Plan, depth: int, states: list[Tensor], streams: Streams
    ) -> tuple[Tensor, Streams]:
        layer, whole = cast(DGTATLayer, self.model.layers[depth]), batch.fan_out is None
        x, own = states[-1], layer.block.dropout(states[-1])
        virtual = self._virtual(depth, own, streams, slice(None) if whole else plan.witnesses)
        senders, rank = Senders(layer.attention, own, virtual, streams), None
        if whole and self.options.sampling:
            sampler, topology = self.options.sampler, batch.graph.topology
            rank = ranking(sampler, senders.affinity, topology, self.sizes.samples)
        out, p = torch.empty_like(x), torch.empty_like(streams.position.weights)
        for part in plan.parts(depth):
            rows = part.receivers
            part, encodings = self._with_loops(batch.graph, plan.nodes, part)
            if rank:
                part = part._replace(picks=rank(plan.nodes[rows]))
            message, p[rows] = senders.send(part, encodings)
            out[rows] = layer.block(message, x=x[rows], own=own[rows], initial=states[0][rows])
        return out[: rows.stop], senders.next_streams(p[: rows.stop])

    def _virtual(
        self, depth: int, x: Tensor, streams: Streams, rows: Tensor | slice | None
    ) -> Tensor | None:
        """Equation 9, on all nodes (a slice), on witnesses, or on the running mean alone (None)."""
        update = self._attentions[depth].virtual
        if update is None:
            return None
        z = update.start if streams.virtual is None else update.start + streams.virtual
        if rows is None:
            return update.updated(z, self.pooled[depth])
        pooled = pool_all(update, z, x[rows], streams.structure[rows])
        if isinstance(rows, Tensor):
            mean = self.pooled[depth].lerp(pooled.detach(), max(_MOMENTUM, 1 / int(self.passes)))
            self.pooled[depth] = mean
            pooled = mean + (pooled - pooled.detach())
        return update.updated(z, pooled)

    def _streams(self, graph: LargeGraph, nodes: Tensor, device: torch.device) -> Streams:
        """The encodings of some nodes, as the first layer reads them."""
        dtype, ids, incoming = self.pooled.dtype, nodes.numpy(), graph.incoming
        near, hops, structure, laplacian = (
            graph.rows(f"dgtat_{name}", nodes).to(device)
            for name in ("near", "hops", "rwse", "lap")
        )
        degree = incoming.degree(ids)
        if self._attentions[0].block_options.self_loops:
            degree = degree + (incoming.loops[ids] == 0)
        nodes = nodes.to(device)
        return Streams(
            nodes=nodes,
            root_degree=torch.from_numpy(degree).clamp(min=1).to(device, dtype).sqrt(),
            laplacian=laplacian.to(dtype),
            hops=hops,
            structure=read_walks(structure.to(dtype), self.options),
            position=Position(*jaccard_vectors(near, hops, nodes, dtype)),
        )

    def _with_loops(self, graph: LargeGraph, nodes: Tensor, part: Part) -> tuple[Part, Tensor]:
        """The part with the self-loops that the model adds, and e for each of its edges."""
        loops = torch.arange(part.receivers.start, part.receivers.stop)
        lacking = torch.from_numpy(graph.incoming.loops[nodes[loops].numpy()] == 0)
        loops = loops[lacking & self._attentions[0].block_options.self_loops]
        edges = join(part.edges, Pairs(loops, loops))
        columns = []
        if self.model.edge_features:
            given = graph.rows("edge_attr", part.columns) if "edge_attr" in graph.data else None
            stored = Data(edge_index=torch.stack(part.edges), edge_attr=given).to(self.device)
            features = cast(Tensor, self.model.encode_edges(stored)).to(self.pooled)
            columns.append(nn.functional.pad(features, (0, 0, 0, len(loops))))
        if self.options.position:
            walks = graph.rows("dgtat_rrwp", part.columns), graph.rows("dgtat_rwse", nodes[loops])
            columns.append(read_walks(torch.cat(walks).to(self.pooled), self.options))
        scale = nn.functional.pad(part.scale, (0, len(loops)), value=1)
        encodings = torch.cat(columns, dim=1) if columns else self.pooled.new_ones(len(scale), 1)
        return part._replace(edges=edges, scale=scale), encodings

    def _ranking_weights(self) -> Tensor:
        weights = _ranking_parameters(self._attentions)
        return parameters_to_vector(weights).detach() if weights else torch.empty(0)

    @torch.no_grad()
    def _rankings(self, graph: LargeGraph) -> list[Ranking]:
        """Each layer's index under ``ranked_by``, built when that or the graph has changed."""
        index, weights = self._index, self.ranked_by.to("cpu", copy=True)
        if index and index.graph is graph and torch.equal(index.weights, weights):
            return index.rankings
        self._index = index = None
        attentions = [deepcopy(attention).cpu() for attention in self._attentions]
        vector_to_parameters(weights, _ranking_parameters(attentions))
        streams = self._streams(graph, torch.arange(graph.data.num_nodes), weights.device)
        structure, rankings = streams.structure, []
        for attention in attentions:
            x = structure[:, :0]  # no ranking reads the nodes' states
            affinity = attention.affinity.of(x, structure, streams.position, streams.laplacian)
            sampler, count = self.options.sampler, self.sizes.samples
            rankings.append(ranking(sampler, affinity, graph.topology, count))
            structure = attention.next_structure(structure)
        self._index = _Index(graph, weights, rankings)
        return rankings


def _ranking_parameters(attentions: Sequence[TripleAttention]) -> list[nn.Parameter]:
    """The weights that α s + β p depends on, apart from equation 8's."""
    modules = [part for layer in attentions for part in (layer.affinity, layer.structure_update)]
    return [weight for module in modules if module is not None for weight in module.parameters()]
