"""GRIT: a graph transformer without message passing (Ma et al., 2023)."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.models.frame import FeatureEncoder
from graphgps_dgtat.nn.grit import GRITLayer, GRITOptions
from graphgps_dgtat.nn.heads import named
from graphgps_dgtat.ops.graph.relative_walks import relative_walks


class GRIT(nn.Module):
    """Attention between pairs of nodes, whose states start from random-walk probabilities.

    With R_ij the entries (i, j) of T⁰ … T^(steps-1), a map of R_ii is added to node i, and the
    state with which i attends to j is a map of R_ij plus the features of an edge j -> i. R is
    made for each batch, so no encodings are stored.

    Args:
        pre_mp: applied to the nodes before the first layer.
        full: attend between all nodes of a graph; else only where R is not zero, and on edges.
        update_pairs: False keeps the pair states as they start.

    Shapes:
        data -> [N, dim_out] or [graphs, dim_out], as the head has it
    """

    def __init__(
        self,
        encoder: FeatureEncoder,
        head: nn.Module,
        options: GRITOptions,
        *,
        layers: int,
        steps: int,
        pre_mp: nn.Module | None = None,
        full: bool = True,
        update_pairs: bool = True,
    ) -> None:
        super().__init__()
        self.steps, self.full = steps, full
        self.encoder = encoder
        self.rrwp_abs_encoder = _walk_map(steps, options.dim)
        self.rrwp_rel_encoder = _walk_map(steps, options.dim)
        # Always zero; GRIT's checkpoints hold it.
        self.rrwp_rel_encoder.register_buffer("padding", torch.zeros(1, options.dim))
        self.pre_mp = pre_mp or nn.Identity()
        self.layers = nn.ModuleList(
            GRITLayer(options, update_pairs and depth < layers - 1) for depth in range(layers)
        )
        self.post_mp = head

    def forward(self, data: Data) -> Tensor:
        x, edge_features = self.encoder(data)
        x = x.to_dense()
        pairs = relative_walks(data.edge_index, data.batch, len(x), self.steps, full=self.full)
        walks = pairs.walks.to(x.dtype)
        x = self.pre_mp(x + self.rrwp_abs_encoder(walks[pairs.own]))
        e = self.rrwp_rel_encoder(walks)
        if edge_features is not None:
            e.index_add_(0, pairs.edges, edge_features.to(e.dtype))
        degree = torch.bincount(data.edge_index[0], minlength=len(x))
        log_degree = degree.log1p().to(x.dtype)[:, None]
        for layer in self.layers:
            x, e = layer(x, e, pairs, log_degree)
        return self.post_mp(x, data.batch, getattr(data, "num_graphs", 1))


def _walk_map(steps: int, dim: int) -> nn.Module:
    linear = nn.Linear(steps, dim, bias=False)
    nn.init.xavier_uniform_(linear.weight)
    return named("fc", linear)
