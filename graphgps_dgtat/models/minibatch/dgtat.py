"""Mini-batches for DGTAT, in which its sampled and virtual nodes still span the whole graph."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch, NodeBatchModel, check_block
from graphgps_dgtat.models.minibatch.graph import MiniBatchGraph
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.graph import Pool
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.nn.dgtat.state import start_state
from graphgps_dgtat.ops.minibatch.plans import Plan, sampled_plan, whole_plan
from graphgps_dgtat.ops.pairs import join, virtual_links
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
    """Draws the input for a ``NodeBatch``, and calls ``model`` on it. It has no layer of its own.

    The pass over all nodes equals the full-batch model. A sample differs from it in three ways:

    - A drawn edge takes the attention of all the edges that it stands for.
    - The top-k nodes come from an index of the whole graph. It ranks by p as encoded, before
      equation 8, and by the weights as they were at most ``index_period`` passes ago.
    - Virtual nodes read a running mean of what they pooled from a uniform sample in each training
      pass. Gradients flow through the latest sample; evaluation only reads the mean.

    Those weights and means are buffers, so a checkpoint decides every output.

    Args:
        uniform_sample: the number of nodes in that sample.
        all_fields: give the input the drawn edges and every field of the graph, as a user's
            encoder, layer or head may need. Otherwise it has only what DGTAT's own parts read.
    """

    ranked_by: Tensor
    pooled: Tensor
    passes: Tensor

    def __init__(
        self,
        model: DGTAT,
        *,
        uniform_sample: int = 256,
        index_period: int = 100,
        all_fields: bool = False,
    ) -> None:
        super().__init__()
        self.model, self.uniform_sample, self.index_period = model, uniform_sample, index_period
        self.all_fields = all_fields
        check_options(model.options)
        check_block(model.block_options)
        if len(self._attentions) not in (0, len(model.layers)):
            raise InputError("In mini-batches every layer needs one triple attention, or none may.")
        shape = len(model.layers), model.sizes.virtual_nodes, model.hidden_channels
        self.register_buffer("pooled", next(model.parameters()).new_zeros(shape))
        self.register_buffer("ranked_by", self._ranking_weights())
        self.register_buffer("passes", torch.tensor(0))
        self._index: _Index | None = None

    def some_nodes(self, batch: NodeBatch) -> Tensor:
        graph, options, attends = batch.graph, self.model.options, bool(self._attentions)
        if self.training:
            if self.passes % self.index_period == 0:
                self.ranked_by.copy_(self._ranking_weights())
            self.passes += 1
        sample = None
        if self.training and attends and options.virtual_nodes:
            nodes, random = graph.data.num_nodes, np.random.default_rng(batch.key)
            sample = torch.from_numpy(random.choice(nodes, min(self.uniform_sample, nodes), False))

        def top_k(depth: int, targets: Tensor) -> Tensor:
            return self._rankings(graph)[depth](targets)

        plan = sampled_plan(
            graph.incoming,
            batch.nodes,
            batch.fan_out or (),
            batch.key,
            top_k=top_k if attends and options.sampling else None,
            uniform_sample=sample,
        )
        return self.model(self._input(batch, plan))

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        self._index = None  # its memory is needed
        return self.model(self._input(batch, None))

    @property
    def _attentions(self) -> list[TripleAttention]:
        return [part for part in self.model.layers.modules() if isinstance(part, TripleAttention)]

    def _input(self, batch: NodeBatch, plan: Plan | None) -> Data:
        """The plan's subgraph, or else the whole graph, with the ``Graph`` that the layers use."""
        large, nodes, columns = batch.graph, None if plan is None else plan.nodes, None
        if not (self.all_fields or self.model.edge_features):
            edge_index = torch.empty(2, 0, dtype=torch.int64)
        elif plan is None:
            edge_index = large.data.edge_index
        else:  # the edges that any layer drew, each once
            parts = [part for depth in range(len(self.model.layers)) for part in plan.parts(depth)]
            drawn = torch.cat([part.columns for part in parts]).numpy()
            columns, first = map(torch.from_numpy, np.unique(drawn, return_index=True))
            edge_index = torch.stack(join(*(part.edges for part in parts)))[:, first]

        data = Data(batch.features(nodes), edge_index)
        own = ["dgtat_rwse", "edge_attr"] if self.model.edge_features else ["dgtat_rwse"]
        for name, value in large.data:
            if name not in data and name != "num_nodes" and (self.all_fields or name in own):
                if not isinstance(value, Tensor):
                    data[name] = value
                elif large.data.is_edge_attr(name):
                    data[name] = large.rows(name, columns)
                else:
                    data[name] = large.rows(name, nodes) if large.data.is_node_attr(name) else value
        data = data.to(self.device)
        outputs = large.data.num_nodes if plan is None else len(batch.nodes)
        data.dgtat_graph = self._graph(large, plan, self.pooled, outputs, columns)
        return data

    def _graph(
        self,
        large: LargeGraph,
        plan: Plan | None,
        like: Tensor,
        outputs: int,
        columns: Tensor | None = None,
    ) -> MiniBatchGraph:
        return MiniBatchGraph.of(
            large,
            plan or whole_plan(large.incoming),
            like,
            num_outputs=outputs,
            options=self.model.options,
            self_loops=self.model.block_options.self_loops,
            columns=columns,
            read=partial(self._read, plan),
        )

    def _read(self, plan: Plan | None, depth: int, pool: Pool, x: Tensor, s: Tensor) -> Tensor:
        """Equation 9's mean: over all nodes, or else the running mean, which training updates."""
        if plan is not None:
            if plan.uniform_sample is None:
                return self.pooled[depth]
            x, s = x[plan.uniform_sample], s[plan.uniform_sample]
        one_graph = torch.zeros(len(x), dtype=torch.int64, device=x.device)
        pooled = pool(x, s, virtual_links(one_graph, self.model.sizes.virtual_nodes))
        if plan is None:
            return pooled
        mean = self.pooled[depth].lerp(pooled.detach(), max(_MOMENTUM, 1 / int(self.passes)))
        self.pooled[depth] = mean
        return mean + (pooled - pooled.detach())

    def _ranking_weights(self) -> Tensor:
        weights = _ranking_parameters(self._attentions)
        return parameters_to_vector(weights).detach() if weights else torch.empty(0)

    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    def _rankings(self, graph: LargeGraph) -> list[Ranking]:
        """Each layer's index under ``ranked_by``, built when that or the graph has changed."""
        index, weights = self._index, self.ranked_by.to("cpu", copy=True)
        if index and index.graph is graph and torch.equal(index.weights, weights):
            return index.rankings
        self._index = index = None
        attentions = [deepcopy(attention).cpu() for attention in self._attentions]
        vector_to_parameters(weights, _ranking_parameters(attentions))
        options, sizes, rankings = self.model.options, self.model.sizes, []
        everyone = self._graph(graph, None, weights, graph.data.num_nodes)
        data = Data(dgtat_rwse=graph.data.dgtat_rwse, dgtat_graph=everyone)
        state = start_state(data, sizes, options, self_loops=False, dtype=weights.dtype)
        for attention in attentions:
            affinity = attention.affinity(state.structure[:, :0], state)  # no ranking reads x
            rankings.append(ranking(options.sampler, affinity, graph.topology, sizes.samples))
            state = replace(state, structure=attention.next_structure(state.structure))
        self._index = _Index(graph, weights, rankings)
        return rankings


def _ranking_parameters(attentions: Sequence[TripleAttention]) -> list[nn.Parameter]:
    """The weights that α s + β p depends on, apart from equation 8's."""
    modules = [part for layer in attentions for part in (layer.affinity, layer.structure_update)]
    return [weight for module in modules if module is not None for weight in module.parameters()]
