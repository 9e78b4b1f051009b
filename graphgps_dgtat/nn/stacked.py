"""Any network, with encodings appended to its node and edge features (the paper's Table 9)."""

from copy import copy

import torch
from torch import Tensor, nn
from torch_geometric.data import Data


class Stacked(nn.Module):
    """Hands ``network`` x ‖ ``stacked_nodes`` and edge_attr ‖ ``stacked_edges``.

    Args:
        nodes, edges: turn the data's own features into numbers [rows, width] first, as category
            ids need. None appends nothing on that side.
    """

    def __init__(
        self, network: nn.Module, nodes: nn.Module | None, edges: nn.Module | None
    ) -> None:
        super().__init__()
        self.network, self.nodes, self.edges = network, nodes, edges

    def forward(self, data: Data) -> Tensor:
        data = copy(data)
        if self.nodes is not None:
            data.x = append_columns(self.nodes(data.x), data.stacked_nodes)
        if self.edges is not None:
            own = data.stacked_edges[:, :0] if data.edge_attr is None else data.edge_attr
            data.edge_attr = append_columns(self.edges(own), data.stacked_edges.float())
        return self.network(data)


class FirstColumns(nn.Module):
    """Features that are numbers already: the first ``width`` columns, as they are."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, features: Tensor) -> Tensor:
        features = features[:, None] if features.dim() == 1 else features
        return features if features.size(1) == self.width else features[:, : self.width]


def append_columns(x: Tensor, columns: Tensor) -> Tensor:
    """x [N, F] ‖ columns [N, k], which stays sparse if x is CSR."""
    if x.layout == torch.strided:
        return torch.cat([x, columns], dim=1)
    (rows, width), extra = x.shape, columns.size(1)
    new = torch.arange(extra, device=x.device)
    starts = x.crow_indices() + extra * torch.arange(rows + 1, device=x.device)
    is_new = torch.zeros(int(starts[-1]), dtype=torch.bool, device=x.device)
    is_new[starts[1:, None] - extra + new] = True  # each row ends with its new entries

    def merged(old: Tensor, added: Tensor) -> Tensor:
        out = old.new_empty(len(is_new)).masked_scatter_(~is_new, old)
        return out.masked_scatter_(is_new, added.to(old.dtype))

    indices = merged(x.col_indices().long(), (width + new).repeat(rows))
    return torch.sparse_csr_tensor(
        starts, indices, merged(x.values(), columns), (rows, width + extra), check_invariants=False
    )
