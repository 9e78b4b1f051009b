"""Which project a config was written for, where they give one name different meanings."""

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.nn.gps.custom_gnn import GNN_PLUS_LAYERS, LRGB_LAYERS

KEYS = {
    "dgtat.dialect": Key(
        "auto",
        "Whose `gineconv`, `gatedgcnconv` and edge and superpixel encoders are meant.",
        choices=("auto", "GraphGPS", "LRGB", "GNNPlus"),
    )
}


def dialect(cfg: CfgNode) -> str:
    """``dgtat.dialect``; for ``auto``, by what sets each project's published files apart."""
    if cfg.dgtat.dialect != "auto":
        return cfg.dgtat.dialect
    gnn = cfg.gnn
    if cfg.model.type != "custom_gnn":
        return "LRGB" if gnn.act == "gelu" and "Superpixels" in cfg.dataset.format else "GraphGPS"
    if gnn.layer_type in GNN_PLUS_LAYERS or (
        gnn.layer_type not in LRGB_LAYERS and gnn.ffn is not None
    ):
        return "GNNPlus"
    only_lrgbs = gnn.layer_type == "gcnconv" or gnn.head.startswith("mlp_graph")
    return "LRGB" if gnn.act == "gelu" or only_lrgbs else "GraphGPS"
