"""The MLP, GCN and NAGphormer on batches of nodes."""

from functools import partial

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.models.gcn import GCN, MLP
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch, NodeBatchModel, check_block
from graphgps_dgtat.models.nagphormer import NAGphormer
from graphgps_dgtat.nn.rows import by_rows
from graphgps_dgtat.ops.attention.aggregate import aggregate
from graphgps_dgtat.ops.minibatch.plans import Part, Plan, sampled_plan, whole_plan
from graphgps_dgtat.ops.pairs import Pairs

#: Sequences that pass through NAGphormer at a time in evaluation.
SEQUENCES = 1000


class MiniBatchMLP(NodeBatchModel):
    def __init__(self, model: MLP) -> None:
        super().__init__()
        check_block(model.shape.block)
        self.model = model

    def some_nodes(self, batch: NodeBatch) -> Tensor:
        return self._answer(batch, batch.nodes)

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        nodes = torch.arange(batch.graph.data.num_nodes)
        return by_rows(self, partial(self._answer, batch), [nodes])

    def _answer(self, batch: NodeBatch, nodes: Tensor) -> Tensor:
        return self.model(Data(batch.features(nodes), nodes.new_empty(2, 0)).to(self.device))


class MiniBatchNAGphormer(NodeBatchModel):
    """Reads the table that ``AddHopFeatures`` made."""

    def __init__(self, model: NAGphormer) -> None:
        super().__init__()
        self.model = model

    def some_nodes(self, batch: NodeBatch) -> Tensor:
        return self._answer(batch.graph, batch.nodes)

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        graph, nodes = batch.graph, torch.arange(batch.graph.data.num_nodes)
        return by_rows(self, partial(self._answer, graph), [nodes], step=SEQUENCES)

    def _answer(self, graph: LargeGraph, nodes: Tensor) -> Tensor:
        model, width = self.model, self.model.features.in_features
        hops = graph.rows("hop_features", nodes).to(model.bias).flatten(0, 1)
        tokens = model.features(hops[:, :width]) + model.bias
        if model.positions is not None:
            tokens = tokens + model.positions(hops[:, width:])
        return model.classify(tokens.unflatten(0, (len(nodes), -1)))


class MiniBatchGCN(NodeBatchModel):
    """Each drawn edge counts for the edges that it stands for. Degrees are the whole graph's."""

    def __init__(self, model: GCN) -> None:
        super().__init__()
        check_block(model.shape.block)
        self.model = model

    def some_nodes(self, batch: NodeBatch) -> Tensor:
        fan_out = batch.fan_out or ()
        plan = batch.plan or sampled_plan(batch.graph.incoming, batch.nodes, fan_out, batch.key)
        return self._run(batch, plan)

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        return self._run(batch, whole_plan(batch.graph.incoming))

    def _run(self, batch: NodeBatch, plan: Plan) -> Tensor:
        model, incoming, ids = self.model, batch.graph.incoming, plan.nodes.numpy()

        def embed(nodes: Tensor) -> Tensor:
            return model.first_embedding(Data(batch.features(nodes).to(self.device)))

        states = [by_rows(self, embed, [plan.nodes])]
        degree = incoming.degree(ids) - incoming.loops[ids] + model.shape.block.self_loops
        degrees = torch.from_numpy(degree).clamp(min=1).to(states[0])
        for depth in range(len(model.blocks)):
            states.append(self._layer(depth, plan, states, degrees))
        return by_rows(self, lambda *x: model.head(model.readout(x)), states, len(states[-1]))

    def _layer(self, depth: int, plan: Plan, states: list[Tensor], degrees: Tensor) -> Tensor:
        block, x = self.model.blocks[depth], states[-1]
        own = block.get_submodule("dropout")(x)
        values = self.model.messages[depth].get_submodule("values")(own)
        out = torch.empty_like(x)
        for part in plan.parts(depth):
            rows, message = part.targets, self._propagate(part, values, degrees)
            out[rows] = block(message, x=x[rows], own=own[rows], initial=states[0][rows])
        return out[: rows.stop]

    def _propagate(self, part: Part, values: Tensor, degrees: Tensor) -> Tensor:
        options, rows = self.model.shape.block, part.targets
        source, target = (end.to(self.device) for end in part.edges)
        weights = part.scale.to(values) * (source != target)
        if options.scaling == "symmetric":
            weights = weights * (degrees[target] / degrees[source]).sqrt()
        edges = Pairs(source, target - rows.start)
        total = aggregate(weights[:, None], values, edges, rows.stop - rows.start)
        return (total + values[rows] if options.self_loops else total) / degrees[rows, None]
