"""GraphGPS's two layers for GraphGym's ``gnn``, and GraphGym's layers for ``custom_gnn``."""

from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.graphgym.models.layer import LayerConfig
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import functions, registry
from graphgps_dgtat.graphgym.bridge import Wrapper, build_layer
from graphgps_dgtat.graphgym.global_config import current_config
from graphgps_dgtat.graphgym.layers.mixing import lacks_edge_features
from graphgps_dgtat.graphgym.parts import Part
from graphgps_dgtat.nn.gps.branches import LOCAL_MODELS, BranchOptions
from graphgps_dgtat.nn.gps.gated_gcn import GatedGCN


class _EdgeConv(Part):
    """A layer that takes nodes and edges of the width that it gives."""

    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__()
        if layer_config.dim_in != layer_config.dim_out:
            raise InputError(
                f"gnn.layer_type {current_config().gnn.layer_type} keeps the width, but would get "
                f"{layer_config.dim_in} columns and give {layer_config.dim_out}. Use a node "
                "encoder or gnn.layers_pre_mp, and gnn.stage_type stack or skipsum."
            )

    @staticmethod
    def check(cfg: CfgNode) -> None:
        if not cfg.dataset.edge_encoder:
            raise lacks_edge_features(f"gnn.layer_type {cfg.gnn.layer_type}")


class GINELayer(_EdgeConv):
    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__(layer_config)
        self.model = LOCAL_MODELS["GINE"](BranchOptions(layer_config.dim_out))

    def forward(self, batch: Data) -> Data:
        batch.x = self.model(batch.x, batch.edge_index, batch.edge_attr)
        return batch


class GatedLayer(_EdgeConv):
    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__(layer_config)
        act = functions.act(current_config())
        self.model = GatedGCN(layer_config.dim_out, act, residual=False, edge_residual=False)

    def forward(self, batch: Data) -> Data:
        batch.x, batch.edge_attr = self.model(batch.x, batch.edge_index, batch.edge_attr)
        return batch


registry.register_ours("layer", {"gineconv": GINELayer, "gatedgcnconv": GatedLayer})


class BatchConv(Wrapper):
    """The layer ``name``, by default that of ``gnn.layer_type``, called as a convolution.

    The ``first`` of a stack puts the edge features on the batch, where later ones find them.
    """

    def __init__(
        self, cfg: CfgNode, dataset: Dataset, first: bool, name: str | None = None
    ) -> None:
        entry, dim = registry.lookup("layer", name or cfg.gnn.layer_type), cfg.gnn.dim_inner
        super().__init__(build_layer(entry, cfg, dataset, dim, edge_dim=dim))
        self.first = first

    def forward(self, x: Tensor, edge_index: Tensor, e: Tensor | None) -> Tensor:
        return self.call(x=x, edge_index=edge_index, edge_attr=e if self.first else None).x
