"""The ``dgtat.stack`` keys: encodings and known labels, concatenated to any model's features."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.concatenated import (
    PROFILE_COLUMNS,
    AddConcatenatedEncodings,
    AddStructureProfile,
)
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.nn.concatenated import Concatenated, FirstColumns
from graphgps_dgtat.nn.gps.branches import READ_EDGE_FEATURES

_STACK = {
    "encodings": Key(
        [],
        "Encodings appended to any model's features: two for nodes, and `rrwp` for edges.",
        choices=("laplacian", "rwse", "rrwp"),
        kind=str,
    ),
    "size": Key(
        None, "Columns of each appended encoding. Not set: `dgtat.k`.", minimum=1, kind=int
    ),
    "standardize": Key(
        False, "Give each appended column of the nodes mean 0 and variance 1, by BatchNorm."
    ),
    "profile": Key(False, "Append the logarithms of degrees and return probabilities."),
    "labels": Key(False, "Append the training labels, to classify one graph's nodes."),
    "hidden_labels": Key(
        0.5, "Their share that each step hides, and learns from.", minimum=0.01, maximum=0.99
    ),
}
KEYS: dict[str, Key] = flatten(_STACK, "dgtat.stack.")

_EDGE_MODELS = (
    *("dgtat", "dgtat_gat", "dgtat_gatv2", "dgtat_gt", "dgtat_graphormer", "dgtat_tokengt"),
    *("GPSModel", "GritTransformer", "SANTransformer"),
)


def with_stacked(spec: ModelSpec) -> ModelSpec:
    """``spec``, obeying ``dgtat.stack``. With nothing to concatenate, it is as it was."""

    def build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
        return _build(spec, cfg, dataset) if _chosen(cfg) else spec.build(cfg, dataset)

    def encodings(cfg: CfgNode) -> list[Encoding]:
        found, stack = list(spec.encodings(_inner(cfg))), cfg.dgtat.stack
        if stack.encodings:
            found.append(
                AddConcatenatedEncodings(_size(cfg), **dict.fromkeys(stack.encodings, True))
            )
        return [*found, AddStructureProfile()] if stack.profile else found

    def check(cfg: CfgNode) -> None:
        if "rrwp" in _chosen(cfg):
            inputs.check_edge_encoder(cfg)
            _check_edges_are_read(cfg)
        spec.check(_inner(cfg))

    return replace(
        spec,
        build=build,
        encodings=encodings,
        check=check,
        memory=lambda cfg, dataset: spec.memory(_inner(cfg), dataset),
        ignores=lambda cfg: spec.ignores(_inner(cfg)),
    )


def label_columns(cfg: CfgNode, dataset: Dataset) -> int:
    """The number of classes, if the model reads known labels; else 0."""
    applies = dataset.transductive and dataset.task in ("multiclass", "binary")
    return max(2, dataset.outputs) if cfg.dgtat.stack.labels and applies else 0


def _chosen(cfg: CfgNode) -> set[str]:
    stack = cfg.dgtat.stack
    return {*stack.encodings, *(name for name in ("profile", "labels") if stack[name])}


def _size(cfg: CfgNode) -> int:
    return cfg.dgtat.stack.size or cfg.dgtat.k


def _check_edges_are_read(cfg: CfgNode) -> None:
    start = "dgtat.stack.encodings has rrwp, which is a feature of edges, but"
    if cfg.model.type not in _EDGE_MODELS:
        raise InputError(
            f"{start} model.type {cfg.model.type} is not among the models that read those "
            f"({', '.join(_EDGE_MODELS)}). Leave rrwp out, or choose one of them."
        )
    if cfg.model.type == "GPSModel" and not mixing.reads_edges(mixing.layer_slots(cfg)):
        raise InputError(
            f"{start} these layers of GPSModel read none. In gt.layer_type, choose a local model "
            f"that does: {', '.join(READ_EDGE_FEATURES)}, {mixing.DGTAT}."
        )


def _inner(cfg: CfgNode) -> CfgNode:
    """The config of the wrapped model. Category ids are embedded first, so it sees numbers."""
    if not _chosen(cfg):
        return cfg
    cfg = cfg.clone()
    first, plus, rest = cfg.dataset.node_encoder_name.partition("+")
    if _chosen(cfg) - {"rrwp"} and first in inputs.EMBEDDINGS:
        cfg.dataset.node_encoder_name = f"LinearNode{plus}{rest}"
    if "rrwp" in _chosen(cfg):
        cfg.dataset.edge_encoder_bn &= cfg.dataset.edge_encoder
        cfg.dataset.edge_encoder, cfg.dataset.edge_encoder_name = True, "LinearEdge"
    return cfg


def _build(spec: ModelSpec, cfg: CfgNode, dataset: Dataset) -> nn.Module:
    nodes = edges = None
    widths = {}
    stack, classes = cfg.dgtat.stack, label_columns(cfg, dataset)
    profile = PROFILE_COLUMNS if stack.profile else 0
    encoded = len({*stack.encodings} - {"rrwp"}) * _size(cfg)
    if _chosen(cfg) - {"rrwp"}:
        nodes, width = _own_nodes(cfg, dataset)
        widths["x"] = width + encoded + profile + classes
    if "rrwp" in _chosen(cfg):
        edges, width = _own_edges(cfg, dataset)
        widths["edge_attr"] = width + _size(cfg)
    widened = replace(dataset, graphs=_Widened(dataset.graphs, widths))
    network = spec.build(_inner(cfg), widened)
    return Concatenated(
        network,
        nodes,
        edges,
        standardized=encoded if stack.standardize else 0,
        profile=profile,
        classes=classes,
        hidden_share=stack.hidden_labels,
    )


def _own_nodes(cfg: CfgNode, dataset: Dataset) -> tuple[nn.Module, int]:
    """What turns the data's node features into numbers, and how many it gives."""
    name, dim = cfg.dataset.node_encoder_name.partition("+")[0], cfg.gt.dim_hidden
    if not cfg.dataset.node_encoder:
        inputs.require_numbers(dataset)
    elif name in inputs.EMBEDDINGS:
        return inputs.named_node_encoder(name, cfg, dataset, dim), dim
    width = dataset.graphs[0].x.size(1)
    return FirstColumns(width), width


def _own_edges(cfg: CfgNode, dataset: Dataset) -> tuple[nn.Module, int]:
    """The same for edges, whose features count only if the model would have read them."""
    name, dim = cfg.dataset.edge_encoder_name, cfg.gt.dim_hidden
    features = dataset.graphs[0].edge_attr
    encoder = inputs.edge_encoder(cfg, dataset, dim)  # which refuses data of the wrong kind
    if encoder is None:  # only DGTAT reads numbers that have no encoder
        read = cfg.model.type == "dgtat" and features is not None and features.is_floating_point()
    elif name in inputs.EMBEDDINGS:
        return encoder, dim
    else:
        read = name != "DummyEdge"
    width = features.shape[1:].numel() if read else 0
    return FirstColumns(width), width


@dataclass(frozen=True)
class _Widened(Sequence[Data]):
    """Graphs with the shapes that the wrapped model will see. Their features take no memory."""

    graphs: Sequence[Data]
    widths: dict[str, int]

    def __len__(self) -> int:
        return len(self.graphs)

    def __getitem__(self, index: Any) -> Any:
        graph = copy(self.graphs[index])
        rows = {"x": graph.num_nodes, "edge_attr": graph.edge_index.size(1)}
        for name, width in self.widths.items():
            graph[name] = torch.zeros(()).expand(rows[name], width)
        return graph
