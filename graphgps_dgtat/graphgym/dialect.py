"""Which project a config was written for, where they give one name different meanings."""

from collections.abc import Mapping
from typing import Any

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.nn.gps.custom_gnn import GNN_PLUS_LAYERS, GRAPHGPS_LAYERS, LRGB_LAYERS

_LAYERS = {"GraphGPS": GRAPHGPS_LAYERS, "LRGB": LRGB_LAYERS, "GNNPlus": GNN_PLUS_LAYERS}

KEYS = {
    "dgtat.dialect": Key(
        "auto",
        "Whose `gineconv`, `gatedgcnconv` and edge and superpixel encoders are meant; `auto` "
        "tells from the file as it is written.",
        choices=("auto", *_LAYERS),
    )
}


def resolve_dialect(written: Mapping[str, Any], final: Mapping[str, Any]) -> str:
    """The value of ``dgtat.dialect`` to save: ``auto`` stays only where no part has a dialect.

    The project is that of the file, unless an override names a layer that only others have.

    Args:
        written, final: all values by dotted name, before the overrides and after them.
    """
    custom = final["model.type"] == "custom_gnn"
    encoders = [f"dataset.{kind}_encoder" for kind in ("node", "edge")]
    voc = any(final[key] and "VOC" in final[f"{key}_name"] for key in encoders)
    if final["dgtat.dialect"] != "auto" or not (custom or voc):
        return final["dgtat.dialect"]
    project = _project_of(written)
    owners = [name for name, layers in _LAYERS.items() if final["gnn.layer_type"] in layers]
    return owners[0] if custom and owners and project not in owners else project


def dialect(cfg: CfgNode) -> str:
    """``dgtat.dialect``, which is still ``auto`` in a config that another project has read."""
    return _project_of(flatten(cfg)) if cfg.dgtat.dialect == "auto" else cfg.dgtat.dialect


def _project_of(values: Mapping[str, Any]) -> str:
    """By what sets each project's published files apart."""
    layer, gelu = values["gnn.layer_type"], values["gnn.act"] == "gelu"
    if values["model.type"] != "custom_gnn":
        return "LRGB" if gelu and "Superpixels" in values["dataset.format"] else "GraphGPS"
    if layer in GNN_PLUS_LAYERS or (layer not in LRGB_LAYERS and values["gnn.ffn"] is not None):
        return "GNNPlus"
    only_lrgbs = layer == "gcnconv" or values["gnn.head"].startswith("mlp_graph")
    return "LRGB" if gelu or only_lrgbs else "GraphGPS"
