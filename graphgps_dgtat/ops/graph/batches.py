"""Reading a single graph and a batch of graphs alike."""

from torch import Tensor
from torch_geometric.data import Data


def graph_ids(data: Data) -> tuple[Tensor, int]:
    """The graph of each node [N] and the number of graphs, for a ``Data`` or a ``Batch``."""
    if data.batch is None:
        return data.edge_index.new_zeros(data.num_nodes), 1
    return data.batch, data.num_graphs
