"""DGTAT on batches of nodes, with its sampled and virtual nodes still spanning the whole graph."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch, NodeBatchModel, check_block
from graphgps_dgtat.models.minibatch.senders import PlannedSenders
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.layer import DGTATLayer
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.nn.dgtat.senders import Pool, virtual_links
from graphgps_dgtat.nn.dgtat.state import State, read_walks
from graphgps_dgtat.ops.attention.jaccard import jaccard_vectors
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
            top_k=pick if self.options.sampling else None,
            uniform_sample=witnesses,
        )
        return self._run(batch, plan)

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        self._index = None  # its memory is needed
        return self._run(batch, whole_plan(batch.graph.incoming))

    @property
    def _attentions(self) -> list[TripleAttention]:
        return [cast(DGTATLayer, layer).attention for layer in self.model.layers]

    def _run(self, batch: NodeBatch, plan: Plan) -> Tensor:
        model, state = (
            self.model,
            self._start(batch.graph, plan, self.device, batch.fan_out is None),
        )
        laplacian = state.graph.laplacian

        def embed(rows: slice) -> Tensor:
            x = batch.features(plan.nodes[rows]).to(self.device)
            return model.act(model.stem(x, laplacian[rows]))

        states = [self.by_rows(embed, len(plan.nodes))]
        for layer in model.layers:
            x, state = layer(states[-1], state, states[0])
            states.append(x)
        return self.by_rows(
            lambda rows: model.head(model.readout([x[rows] for x in states])), len(states[-1])
        )

    def _start(self, graph: LargeGraph, plan: Plan, device: torch.device, whole: bool) -> State:
        """The first layer's state, for the plan's nodes."""
        dtype, ids, incoming = self.pooled.dtype, plan.nodes.numpy(), graph.incoming
        near, hops, structure, laplacian = (
            graph.rows(f"dgtat_{name}", plan.nodes).to(device)
            for name in ("near", "hops", "rwse", "lap")
        )
        degree = incoming.degree(ids)
        if self._attentions[0].block_options.self_loops:
            degree = degree + (incoming.loops[ids] == 0)
        encoded = graph.rows("dgtat_id", plan.nodes) if "dgtat_id" in graph.data else plan.nodes
        encoded = encoded.to(device, torch.int64)
        members, position = jaccard_vectors(near, hops, encoded, dtype)
        senders = PlannedSenders(
            ids=encoded,
            members=members,
            hops=hops,
            laplacian=laplacian.to(dtype),
            root_degree=torch.from_numpy(degree).clamp(min=1).to(device, dtype).sqrt(),
            plan=plan,
            topology=lambda: graph.topology,
            encoded=partial(self._with_loops, graph, plan.nodes),
            read=partial(self._read, len(ids) if whole else plan.uniform_sample),
        )
        structure = read_walks(structure.to(dtype), self.options)
        return State(senders, structure, position, structure[:0])

    def _read(self, nodes: int | Tensor | None, depth: int, pool: Pool) -> Tensor:
        """Equation 9 on all ``nodes`` (their number), on witnesses, or on the running mean."""
        if nodes is None:
            return self.pooled[depth]
        count = nodes if isinstance(nodes, int) else len(nodes)
        one_graph = torch.zeros(count, dtype=torch.int64, device=self.device)
        links = virtual_links(one_graph, self.sizes.virtual_nodes)
        if isinstance(nodes, int):
            return pool(links, None)
        pooled = pool(links, nodes)
        mean = self.pooled[depth].lerp(pooled.detach(), max(_MOMENTUM, 1 / int(self.passes)))
        self.pooled[depth] = mean
        return mean + (pooled - pooled.detach())

    def _with_loops(self, graph: LargeGraph, nodes: Tensor, part: Part) -> tuple[Part, Tensor]:
        """The part with the self-loops that the model adds, and e for each of its edges."""
        loops = torch.arange(part.targets.start, part.targets.stop)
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
        state = self._start(graph, whole_plan(graph.incoming), weights.device, whole=True)
        structure, rankings = state.structure, []
        for attention in attentions:
            x = structure[:, :0]  # no ranking reads the nodes' states
            affinity = attention.affinity(x, replace(state, structure=structure))
            sampler, count = self.options.sampler, self.sizes.samples
            rankings.append(ranking(sampler, affinity, graph.topology, count))
            structure = attention.next_structure(structure)
        self._index = _Index(graph, weights, rankings)
        return rankings


def _ranking_parameters(attentions: Sequence[TripleAttention]) -> list[nn.Parameter]:
    """The weights that α s + β p depends on, apart from equation 8's."""
    modules = [part for layer in attentions for part in (layer.affinity, layer.structure_update)]
    return [weight for module in modules if module is not None for weight in module.parameters()]
