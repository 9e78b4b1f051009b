"""Reading a single graph and a batch of graphs alike."""

import torch
from torch import Tensor
from torch_geometric.data import Data


def node_count(data: Data) -> int:
    """``data.num_nodes``, which ``torch.compile`` cannot follow; there, the rows of x."""
    return data.x.size(0) if torch.compiler.is_compiling() else data.num_nodes


def graph_ids(data: Data) -> tuple[Tensor, int]:
    """The graph of each node [N] and the number of graphs, for a ``Data`` or a ``Batch``."""
    if data.batch is None:
        return data.edge_index.new_zeros(data.num_nodes), 1
    return data.batch, data.num_graphs
