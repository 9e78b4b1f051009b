"""SGFormer (Wu et al., 2023, "Simplifying and Empowering Transformers for Large Graphs")."""

import torch
import torch_geometric
from torch import Tensor, nn
from torch_geometric.data import Data


class SGFormer(nn.Module):
    """A linear map of w · GCN(x) + (1 − w) · attention(x), with linear attention over all nodes.

    The parts are those of PyG's ``SGFormer``, without its closing log-softmax, which would leave
    nothing of a binary task's single output.

    Shapes, for one graph:
        x [N, dim_in], edge_index [2, E] -> [N, dim_out]
    """

    def __init__(
        self,
        dim_in: int,
        dim_out: int,
        *,
        dim: int,
        layers: int,
        global_layers: int,
        heads: int,
        dropout: float,
        graph_weight: float,
    ) -> None:
        super().__init__()
        self.parts = torch_geometric.nn.models.SGFormer(
            dim_in,
            dim,
            dim_out,
            trans_num_layers=global_layers,
            trans_num_heads=heads,
            trans_dropout=dropout,
            gnn_num_layers=layers,
            gnn_dropout=dropout,
            graph_weight=graph_weight,
        )

    def forward(self, data: Data) -> Tensor:
        parts, x = self.parts, data.x
        attended = parts.trans_conv(x, x.new_zeros(len(x), dtype=torch.long))
        convolved = parts.graph_conv(x, data.edge_index)
        return parts.fc(attended.lerp(convolved.to(attended.dtype), parts.graph_weight))
