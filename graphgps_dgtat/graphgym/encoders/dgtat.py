"""DGTAT's own encoders, which add its encodings to the features."""

import torch
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym import dgtat, registry
from graphgps_dgtat.graphgym.global_config import current_config, current_dataset
from graphgps_dgtat.graphgym.networks.options import block_options
from graphgps_dgtat.nn.dgtat.ends import Stem
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.features import FeatureLinear


class DGTATNodeEncoder(dgtat.DGTATPart):
    """``dataset.node_encoder_name: dgtat``: a linear map of x ‖ Laplacian eigenvectors."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.stem = self.plain(current_config(), current_dataset(), dim)

    @staticmethod
    def plain(cfg: CfgNode, dataset: Dataset, dim: int) -> Stem:
        dropout = block_options(cfg).feature_dropout
        features = FeatureLinear(dataset.graphs[0].x.size(1), dim, dropout=dropout)
        return Stem(features, dgtat.sizes(cfg).eigenvectors, dim, cfg.dgtat.sign_flip)

    def forward(self, batch: Data) -> Data:
        batch.x = self.stem(batch.x, batch.dgtat_lap)
        return batch


class DGTATEdgeEncoder(dgtat.DGTATPart):
    """``dataset.edge_encoder_name: dgtat``: a linear map of an edge's features, if any, ‖ RRWP."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        own = current_dataset().graphs[0].num_edge_features
        self.map = FeatureLinear(own + dgtat.sizes(current_config()).walk_length, dim)

    def forward(self, batch: Data) -> Data:
        batch.edge_attr = self.map(torch.column_stack([edge_input(batch), batch.dgtat_rrwp]))
        return batch


registry.register_ours("node_encoder", {"dgtat": DGTATNodeEncoder})
registry.register_ours("edge_encoder", {"dgtat": DGTATEdgeEncoder})
