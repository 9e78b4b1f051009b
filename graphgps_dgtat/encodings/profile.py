"""A node's surroundings in four numbers, as input features."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.graph.walks import walk_probabilities

PROFILE_COLUMNS = 4
#: A return probability below this counts as none.
_FLOOR = 1e-4


@dataclass
class AddStructureProfile(Encoding):
    """Adds ``structure_profile`` [N, 4], for the simple undirected graph.

    The columns are log(1 + degree), log(1 + the neighbours' mean degree), and the logarithms of
    the probabilities of returning after 2 and 3 steps, which are exact at any size.
    """

    def compute(self, data: Data) -> dict[str, Tensor]:
        graph = simple_adjacency(data.edge_index, data.num_nodes)
        degree = graph.degree.astype(np.float64)
        degrees = np.stack([degree, graph.to_scipy() @ degree / degree.clip(min=1)], axis=1)
        returns = walk_probabilities(graph, data.edge_index[:, :0], 4)[0][:, 2:]
        columns = torch.from_numpy(np.log1p(degrees)).float(), (returns + _FLOOR).log()
        return {"structure_profile": torch.cat(columns, dim=1).to(data.edge_index.device)}
