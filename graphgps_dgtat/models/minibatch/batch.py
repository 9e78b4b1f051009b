"""What these networks are given. The graph stays on the CPU, and they fetch the rows they need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.ops.minibatch.incoming import Incoming
from graphgps_dgtat.ops.minibatch.plans import Plan
from graphgps_dgtat.ops.topk.topology import Topology


@dataclass(frozen=True, eq=False)
class LargeGraph:
    """One encoded graph, and the indexes of its edges that all batches share."""

    data: Data

    @cached_property
    def incoming(self) -> Incoming:
        return Incoming.of(self.data.edge_index, self.data.num_nodes)

    @cached_property
    def topology(self) -> Topology:
        return self.incoming.topology(self.data.edge_index)

    def rows(self, field: str, ids: Tensor | None) -> Tensor:
        """Some rows of a dense or sparse CSR field; without ``ids``, the field itself."""
        table = self.data[field]
        if ids is None:
            return table
        if table.layout == torch.strided:
            return table.index_select(0, ids)
        starts = table.crow_indices()[ids]
        counts = table.crow_indices()[ids + 1] - starts
        ptr = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
        entries = torch.arange(int(ptr[-1])) + (starts - ptr[:-1]).repeat_interleave(counts)
        content = ptr, table.col_indices()[entries], table.values()[entries]
        return torch.sparse_csr_tensor(*content, (len(ids), table.size(1)), check_invariants=False)


@dataclass(frozen=True)
class NodeBatch:
    """A request for the outputs of some distinct nodes."""

    graph: LargeGraph
    nodes: Tensor
    #: Edges drawn for each node, from the last layer back. None asks for exact outputs, which
    #: cost a pass over the whole graph.
    fan_out: Sequence[int] | None = None
    #: Decides every draw of nodes and edges. A node's sample does not depend on its batch.
    key: int = 0
    #: A subgraph on ``nodes`` that takes the place of their neighbourhoods.
    plan: Plan | None = None
    #: Hides the features of random nodes.
    hide: Callable[[Tensor], Tensor] | None = None
    #: Appends columns to the features of the nodes with the given ids.
    widen: Callable[[Tensor, Tensor], Tensor] | None = None

    def features(self, ids: Tensor | None) -> Tensor:
        """The features of these nodes, or of all."""
        x = self.graph.rows("x", ids)
        x = self.hide(x) if self.hide else x
        return self.widen(x, torch.arange(len(x)) if ids is None else ids) if self.widen else x


def check_block(options: BlockOptions) -> None:
    """Refuse the options of the block that a batch's neighbourhood does not cover."""
    for name, off in (("diffusion", "0"), ("input_norm", "false")):
        if getattr(options, name):
            raise InputError(
                f"{name} reaches further than a mini-batch: set it to {off}, or train in full "
                "batches."
            )


class NodeBatchModel(nn.Module):
    """Gives a row for each node of ``data.node_batch``; or, given a plain graph, for all nodes."""

    def forward(self, data: Data) -> Tensor:
        batch = data.get("node_batch")
        if batch is None:
            batch = NodeBatch(LargeGraph(data.cpu()), torch.arange(data.num_nodes))
        if batch.fan_out is None:
            return self.all_nodes(batch)[batch.nodes.to(self.device)]
        return self.some_nodes(batch)

    def some_nodes(self, batch: NodeBatch) -> Tensor:
        """The outputs of ``batch.nodes``, at a cost that does not grow with the graph."""
        raise NotImplementedError

    def all_nodes(self, batch: NodeBatch) -> Tensor:
        """Every node's output, with nothing drawn at random."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
