"""``model.type: dgtat_textbook``: the Python classes with their default arguments."""

from torch import nn
from torch_geometric.nn import GATConv
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.networks.baselines import width_of_node_task
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.models.textbook import TwoLayers
from graphgps_dgtat.nn.dgtat.conv import DGTATConv

KEYS = {
    "dgtat.textbook.module": Key(
        "DGTAT",
        "The Python class to train with its default arguments, in two layers.",
        choices=("DGTAT", "DGTATConv", "GATConv"),
    )
}


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    width, dim, outputs = width_of_node_task(cfg, dataset), cfg.gt.dim_hidden, dataset.outputs
    if cfg.dgtat.textbook.module == "DGTAT":
        return DGTAT(width, dim, 2, outputs)
    heads = cfg.gt.n_heads
    if cfg.dgtat.textbook.module == "DGTATConv":
        return TwoLayers(DGTATConv(width, dim, heads), DGTATConv(dim, outputs))
    return TwoLayers(GATConv(width, dim // heads, heads), GATConv(dim, outputs))


def _encodings(cfg: CfgNode) -> list[Encoding]:
    return [AddDGTATEncodings()] if cfg.dgtat.textbook.module == "DGTAT" else []


MODELS = {"dgtat_textbook": ModelSpec(_build, _encodings, check_heads)}
