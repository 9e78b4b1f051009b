"""DGTAT's encoders, layer and head for GraphGym's own ``gnn`` model, which passes a batch along.

GraphGym builds every layer alike and tells none its depth, so each starts from the graph's own
encodings. For s, p, e and virtual nodes that pass from layer to layer, use ``model.type: dgtat``.
"""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg as host_cfg
from torch_geometric.graphgym.models.layer import LayerConfig

from graphgps_dgtat.graphgym.networks import dgtat
from graphgps_dgtat.graphgym.networks.options import block_options
from graphgps_dgtat.graphgym.plugin import adopt, loaded_edge_features
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.ends import GraphHead, Stem
from graphgps_dgtat.nn.dgtat.state import start_state
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.features import FeatureLinear


class NodeEncoder(nn.Module):
    """``dataset.node_encoder_name: dgtat``: a linear map of x ‖ Laplacian eigenvectors."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        cfg, features = adopt({}), FeatureLinear(host_cfg.share.dim_in, dim)
        self.stem = Stem(features, dgtat.sizes(cfg).eigenvectors, dim, cfg.dgtat.sign_flip)

    def forward(self, batch: Data) -> Data:
        batch.x = self.stem(batch.x, batch.dgtat_lap)
        return batch


class EdgeEncoder(nn.Module):
    """``dataset.edge_encoder_name: dgtat``: a linear map of an edge's features, if any, ‖ RRWP."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.map = FeatureLinear(loaded_edge_features() + dgtat.sizes(adopt({})).walk_length, dim)

    def forward(self, batch: Data) -> Data:
        batch.edge_attr = self.map(torch.column_stack([edge_input(batch), batch.dgtat_rrwp]))
        return batch


class Layer(nn.Module):
    """``gnn.layer_type: dgtat``: the triple attention; GraphGym adds the norm and activation."""

    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__()
        cfg, dim_in, dim = adopt({}), layer_config.dim_in, layer_config.dim_out
        self.widen = nn.Identity() if dim_in == dim else FeatureLinear(dim_in, dim)
        self.attention = TripleAttention(
            dim,
            dgtat.sizes(cfg),
            attention=dgtat.attention_options(cfg),
            block=block_options(cfg),
            edge_features=host_cfg.gnn.dim_inner if cfg.dataset.edge_encoder else 0,
        )

    def forward(self, batch: Data) -> Data:
        edges = batch.edge_attr if self.attention.edge_features else None
        batch.x, _ = self.attention(self.widen(batch.x), self.attention.start(batch, edges))
        return batch


class VirtualHead(nn.Module):
    """``gnn.head: dgtat``: a prediction for each graph, read from virtual nodes."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        cfg = adopt({})
        self.sizes, self.options = dgtat.sizes(cfg), dgtat.attention_options(cfg)
        self.head = GraphHead(dim_in, dim_out, "virtual", self.sizes, self.options)

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        state = start_state(batch, self.sizes, self.options, self_loops=False)
        return self.head(batch.x, state), batch.y
