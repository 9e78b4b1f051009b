"""Any network for nodes, under a head that answers for pairs of them."""

from copy import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.nn.concatenated import append_columns
from graphgps_dgtat.ops.graph.pair_quantities import by_degree

#: The pairs that are scored at a time, outside training.
_BLOCK = 1 << 15


class PairNetwork(nn.Module):
    """Answers for ``edge_index_labeled`` [2, P], whose own features, if any, are ``pair_attr``.

    Known edge labels arrive as the columns ``labels_at_nodes`` and ``labels_at_edges``, and are
    concatenated with the features.

    Args:
        network: data -> the node states [N, dim].
        head: has ``per_node(states, data)``, which runs once in a pass, and
            ``per_pair(nodes, pairs, pair_attr)``.

    Shapes: data -> [P, dim_out]
    """

    def __init__(self, network: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.head: Any = head

    def forward(self, data: Data) -> Tensor:
        nodes = self.head.per_node(self.network(as_nodes(data)), data)
        pairs, own = data.edge_index_labeled, data.get("pair_attr")
        if self.training or pairs.size(1) <= _BLOCK:
            return self.head.per_pair(nodes, pairs, own)
        # Pairs that share their end of higher degree share one search, so they stay together.
        degree = data.edge_index.flatten().bincount(minlength=data.num_nodes).cpu().numpy()
        first = torch.from_numpy(by_degree(degree, pairs.cpu().numpy())[0]).to(pairs.device)
        order = first.argsort(stable=True)
        answers = [
            self.head.per_pair(nodes, pairs[:, rows], None if own is None else own[rows])
            for rows in order.split(_BLOCK)
        ]
        return torch.cat(answers)[order.argsort()]


def as_nodes(data: Data) -> Data:
    """The graph as the network for nodes reads it."""
    graph = copy(data)
    graph.y = data.edge_index.new_zeros(data.num_nodes)  # GraphGym's heads pick rows of it
    if "labels_at_nodes" in data:
        graph.x = append_columns(data.x, data.labels_at_nodes)
        own = [] if data.edge_attr is None else [data.edge_attr]
        graph.edge_attr = torch.column_stack([*own, data.labels_at_edges])
    return graph
