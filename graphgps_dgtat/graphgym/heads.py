"""Prediction heads, for ``gnn.head``."""

from torch import Tensor, nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, functions, registry
from graphgps_dgtat.graphgym.bridge import build_part
from graphgps_dgtat.graphgym.global_config import current_config, current_dataset
from graphgps_dgtat.graphgym.layers.dgtat import latest_state
from graphgps_dgtat.graphgym.parts import Head, split_rows
from graphgps_dgtat.nn.dgtat.ends import GraphHead
from graphgps_dgtat.nn.heads import DropoutHead, GraphormerHead, MLPHead, SANHead, SequenceHead

#: The deviation and mean of the targets, which LRGB's ``mlp_graph_<name>`` gives its output.
_TARGET_SCALES = {"pcqm4m": (1.1623, 5.6896), "zinc": (2.0109, 0.0153)}


class Node(Head):
    level = "node"

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        return MLPHead(dim, dataset.outputs, cfg.gnn.layers_post_mp)


class Graph(Head):
    level = "graph"

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        return MLPHead(dim, dataset.outputs, cfg.gnn.layers_post_mp, functions.pooling(cfg))


class SANGraph(Head):
    level = "graph"

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        return SANHead(dim, dataset.outputs, functions.pooling(cfg), functions.act(cfg))

    @staticmethod
    def check(cfg: CfgNode) -> None:
        if (dim := cfg.gnn.dim_inner) < 4:
            raise InputError(
                f"gnn.head san_graph halves the width twice: raise gt.dim_hidden {dim}."
            )


class MLPGraph(Head):
    level = "graph"

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        scale, shift = _TARGET_SCALES.get(cfg.gnn.head.rpartition("_")[2], (1.0, 0.0))
        return DropoutHead(
            dim,
            dataset.outputs,
            layers=cfg.gnn.layers_post_mp,
            pooling=functions.pooling(cfg),
            act=functions.act(cfg),
            dropout=cfg.gnn.dropout,
            scale=scale,
            shift=shift,
        )


class GraphormerGraph(Head):
    level = "graph"

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        return GraphormerHead(dim, dataset.outputs, functions.pooling(cfg))


class CodeGraph(Head):
    level = "graph"

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        return SequenceHead(dim, dataset.outputs, functions.pooling(cfg))


class InductiveEdge(Head):
    """Gives an embedding of each node. A link's score is the dot product of its two ends."""

    level = "edge"

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        return MLPHead(dim, dim, cfg.gnn.layers_post_mp)


class DGTATHead(dgtat.DGTATPart):
    """A linear map for nodes; for graphs, the virtual nodes or a pooling, and a perceptron."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.settings = current_config()
        self.head = self.plain(self.settings, current_dataset(dim_out=dim_out), dim_in)

    @staticmethod
    def plain(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        if dataset.level != "graph":
            return nn.Linear(dim, dataset.outputs)
        options = dgtat.attention_options(cfg)
        return GraphHead(dim, dataset.outputs, dgtat.pooling(cfg), dgtat.sizes(cfg), options)

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        if isinstance(self.head, GraphHead):
            return self.head(batch.x, latest_state(batch, self.settings)), batch.y
        return split_rows(self.head(batch.x), batch)


registry.register_ours(
    "head",
    {
        "node": Node,
        "inductive_node": Node,
        "graph": Graph,
        "san_graph": SANGraph,
        "mlp_graph": MLPGraph,
        **{f"mlp_graph_{name}": MLPGraph for name in _TARGET_SCALES},
        "graphormer_graph": GraphormerGraph,
        "ogb_code_graph": CodeGraph,
        "inductive_edge": InductiveEdge,
        "dgtat": DGTATHead,
    },
)


def build_head(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    """The head that ``gnn.head`` names, which must suit the level of the data set's labels."""
    entry = registry.find("head", cfg.gnn.head, "gnn.head")
    if (level := getattr(entry, "level", dataset.level)) != dataset.level:
        levels = {name: registry.lookup("head", name) for name in registry.names("head")}
        fitting = [name for name in levels if getattr(levels[name], "level", "") == dataset.level]
        raise InputError(
            f"gnn.head {cfg.gnn.head} predicts for each {level}, but {dataset.name} has a label "
            f"for each {dataset.level}. Set it to {' or '.join(fitting)}."
        )
    if hasattr(entry, "level") and (entry is CodeGraph) != (dataset.task == "sequence"):
        raise InputError(
            f"gnn.head {cfg.gnn.head} does not suit {dataset.name}: ogb_code_graph is the head "
            "for sequences of words, and only for those."
        )
    return build_part("head", entry, cfg, dataset, dim)
