"""Prediction heads, for ``gnn.head``."""

from functools import partial

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import functions, registry
from graphgps_dgtat.graphgym.parts import Head, build_part
from graphgps_dgtat.nn.heads import DropoutHead, GraphormerHead, MLPHead, SANHead, SequenceHead

#: The deviation and mean of the targets, which LRGB's ``mlp_graph_<name>`` gives its output.
_TARGET_SCALES = {"pcqm4m": (1.1623, 5.6896), "zinc": (2.0109, 0.0153)}


def _node(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    return MLPHead(dim, dataset.outputs, cfg.gnn.layers_post_mp)


def _graph(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    return MLPHead(dim, dataset.outputs, cfg.gnn.layers_post_mp, functions.pooling(cfg))


def _san(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    return SANHead(dim, dataset.outputs, functions.pooling(cfg), functions.act(cfg))


def _check_san(cfg: CfgNode) -> None:
    if (dim := cfg.gnn.dim_inner) < 4:
        raise InputError(f"gnn.head san_graph halves the width twice: raise gt.dim_hidden {dim}.")


def _lrgb(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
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


def _pooled(head: type[nn.Module], cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    return head(dim, dataset.outputs, functions.pooling(cfg))


def _embeddings(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    """Of each node. A link's score is the dot product of its two ends."""
    return MLPHead(dim, dim, cfg.gnn.layers_post_mp)


_HEADS = {
    **dict.fromkeys(("node", "inductive_node"), Head.of(_node, level="node")),
    "graph": Head.of(_graph),
    "san_graph": Head.of(_san, check=staticmethod(_check_san)),
    **{f"mlp_graph{data}": Head.of(_lrgb) for data in ("", "_pcqm4m", "_zinc")},
    "graphormer_graph": Head.of(partial(_pooled, GraphormerHead)),
    "ogb_code_graph": Head.of(partial(_pooled, SequenceHead)),
    "inductive_edge": Head.of(_embeddings, level="edge"),
}
registry.register_ours("head", _HEADS)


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
    for_words = entry is _HEADS["ogb_code_graph"]
    if hasattr(entry, "level") and for_words != (dataset.task == "sequence"):
        raise InputError(
            f"gnn.head {cfg.gnn.head} does not suit {dataset.name}: ogb_code_graph is the head "
            "for sequences of words, and only for those."
        )
    return build_part("head", entry, cfg, dataset, dim)
