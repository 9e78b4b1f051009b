"""DGTAT's encodings as plain columns, to be concatenated with another model's features."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings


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
