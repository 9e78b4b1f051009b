"""Any network, with encodings appended to its node and edge features (as in Table 9)."""

from copy import copy
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError


class Concatenated(nn.Module):
    """Gives ``network`` x ‖ ``node_encodings`` ‖ profile ‖ labels, edge_attr ‖ ``edge_encodings``.

    Args:
        nodes, edges: turn the data's own features into numbers [rows, width] first, as category
            ids need. None appends nothing on that side.
        standardized: the width of ``node_encodings``, to standardise them as in training; or 0.
        profile: the width of ``structure_profile``, or 0. It is standardised as in training.
        classes: the width of ``known_labels`` as one-hot rows, or 0. A label of -1 gives zeros.
        hidden_share: of those labels, in training; as in dropout, the rest make up for them.
    """

    def __init__(
        self,
        network: nn.Module,
        nodes: nn.Module | None,
        edges: nn.Module | None,
        *,
        standardized: int = 0,
        profile: int = 0,
        classes: int = 0,
        hidden_share: float = 0.0,
    ) -> None:
        super().__init__()
        self.network, self.nodes, self.edges = network, nodes, edges
        self.classes, self.hidden_share = classes, hidden_share
        self.standardize = _standardizer(standardized, 1e-5) if standardized else nn.Identity()
        # The large epsilon keeps a column that hardly varies from being blown up.
        self.profile = _standardizer(profile, 1e-2) if profile else None

    def forward(self, data: Data) -> Tensor:
        data, batch = copy(data), data.get("node_batch")
        if batch is not None:  # a mini-batch fetches its own rows of x
            whole, known = batch.graph.data, data.get("known_labels")
            data.node_batch = replace(batch, widen=lambda x, ids: self._widen(x, whole, known, ids))
        elif self.nodes is not None:
            data.x = self._widen(data.x, data, data.get("known_labels"), slice(None))
        if self.edges is not None:
            own = data.edge_encodings[:, :0] if data.edge_attr is None else data.edge_attr
            data.edge_attr = append_columns(self.edges(own), data.edge_encodings.float())
        return self.network(data)

    def _widen(self, x: Tensor, graph: Data, known: Tensor | None, ids: Tensor | slice) -> Tensor:
        assert self.nodes is not None
        device = next(self.parameters()).device
        columns = []
        if "node_encodings" in graph:
            columns.append(self.standardize(graph.node_encodings[ids].to(device)))
        if self.profile is not None:
            columns.append(self.profile(graph.structure_profile[ids].to(device)))
        if self.classes:
            if known is None:
                raise InputError(
                    "This model reads labels: set data.known_labels to each node's class, or to -1."
                )
            one_hot = known[ids].to(device)[:, None] == torch.arange(self.classes, device=device)
            columns.append(one_hot / (1 - self.hidden_share if self.training else 1.0))
        x = self.nodes(x.to(device))
        return append_columns(x, torch.cat(columns, dim=1)) if columns else x


def _standardizer(width: int, epsilon: float) -> nn.Module:
    """BatchNorm without weights, which evaluates by the mean statistics of all training batches."""
    return nn.BatchNorm1d(width, epsilon, momentum=None, affine=False)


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
    old_starts, entries = x.crow_indices().long(), len(x.values())
    new, shift = torch.arange(extra, device=x.device), torch.arange(rows + 1, device=x.device)
    starts = old_starts + extra * shift
    moved = (extra * shift[:-1]).repeat_interleave(old_starts.diff(), output_size=entries)
    moved += torch.arange(entries, device=x.device)
    ends = (starts[1:, None] - extra + new).flatten()  # each row ends with its new entries

    def merged(old: Tensor, added: Tensor) -> Tensor:
        out = old.new_empty(entries + len(ends)).scatter_(0, moved, old)
        return out.scatter_(0, ends, added.to(old.dtype).flatten())

    indices = merged(x.col_indices().long(), (width + new).repeat(rows))
    return torch.sparse_csr_tensor(
        starts, indices, merged(x.values(), columns), (rows, width + extra), check_invariants=False
    )
