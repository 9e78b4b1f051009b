"""Encodings as plain columns, to be concatenated with any model's features."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.graph.walks import walk_probabilities

PROFILE_COLUMNS = 4
#: A return probability below this counts as none.
_FLOOR = 1e-4


@dataclass
class AddConcatenatedEncodings(Encoding):
    """Adds the chosen fields of ``AddDGTATEncodings``, each ``size`` columns wide.

    ``node_encodings`` holds the eigenvectors, then RWSE; ``edge_encodings`` holds RRWP. Their own
    names let them stand beside a model's encodings of another size.
    """

    size: int
    laplacian: bool = False
    rwse: bool = False
    rrwp: bool = False

    def compute(self, data: Data) -> dict[str, Tensor]:
        fields = AddDGTATEncodings(
            eigenvectors=self.size * self.laplacian,
            walk_length=self.size if self.rwse or self.rrwp else 1,
            hops=1,
            max_near=1,
            rare_first=False,
            candidates=0,
        ).compute(data)
        added = {"edge_encodings": fields["dgtat_rrwp"]} if self.rrwp else {}
        if self.laplacian or self.rwse:
            columns = ["dgtat_lap", "dgtat_rwse"] if self.rwse else ["dgtat_lap"]
            added["node_encodings"] = torch.cat([fields[name] for name in columns], dim=1)
        return added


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
