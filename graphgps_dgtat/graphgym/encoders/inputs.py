"""Choosing the encoders of a data set's own features, and checking that they fit the data."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.dialect import dialect
from graphgps_dgtat.graphgym.parts import (
    EdgeEncoder,
    NodeEncoder,
    build_part,
    check_parts,
    named_encoders,
)
from graphgps_dgtat.nn import encoders
from graphgps_dgtat.nn.superpixels import STATISTICS, SuperpixelEncoder

#: Larger collections are judged by this many of their graphs, evenly spaced.
INSPECTED_GRAPHS = 20_000
#: The encoders that read no numbers, but look up a vector for each row.
EMBEDDINGS = ("TypeDictNode", "Atom", "ASTNode", "PPANode", "TypeDictEdge", "Bond", "ASTEdge")
#: OGB's encoders, and the number of categories in each column that they read.
_OGB: dict[str, tuple[Callable[[int], nn.Module], Sequence[float]]] = {
    "Atom": (encoders.AtomEncoder, encoders.ATOM_CATEGORIES),
    "Bond": (encoders.BondEncoder, encoders.BOND_CATEGORIES),
    "ASTNode": (encoders.ASTNodeEncoder, (*encoders.AST_NODE_CATEGORIES, math.inf)),
    "ASTEdge": (encoders.ASTEdgeEncoder, encoders.AST_EDGE_CATEGORIES),
}
Kind = Literal["node", "edge"]

KEYS = {
    "dataset.node_encoder": Key(False, "Whether node features go through the encoder named next."),
    "dataset.node_encoder_name": Key(
        "Atom",
        "The node encoder. GraphGPS's models also take positional ones, such as +LapPE+RWSE.",
    ),
    "dataset.node_encoder_num_types": Key(0, "Number of node types, for TypeDictNode.", minimum=0),
    "dataset.node_encoder_bn": Key(True, "BatchNorm after the node encoder (GraphGPS's models)."),
    "dataset.edge_encoder": Key(False, "Whether edges get features from the encoder named next."),
    "dataset.edge_encoder_name": Key("Bond", "The edge encoder. DummyEdge needs no edge features."),
    "dataset.edge_encoder_num_types": Key(
        0, "Number of edge types, for TypeDictEdge and GraphormerBias.", minimum=0
    ),
    "dataset.edge_encoder_bn": Key(True, "BatchNorm after the edge encoder (GraphGPS's models)."),
}


def node_encoder(cfg: CfgNode, dataset: Dataset, dim: int, dropout: float = 0.0) -> nn.Module:
    """The map from ``x`` to ``[N, dim]``: a linear one unless ``dataset.node_encoder`` is on.

    Args:
        dropout: on the features, if the map is linear.
    """
    if not cfg.dataset.node_encoder:
        require_numbers(dataset)
    name = cfg.dataset.node_encoder_name if cfg.dataset.node_encoder else "LinearNode"
    encoder = named_node_encoder(name, cfg, dataset, dim)
    if isinstance(encoder, encoders.LinearEncoder):
        encoder.encoder.dropout.p = dropout
    return encoder


def named_node_encoder(name: str, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    entry = registry.find("node_encoder", name, "dataset.node_encoder_name")
    return build_part("node_encoder", entry, cfg, dataset, dim)


def edge_encoder(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module | None:
    """The map from ``encoders.edge_input(data)`` to ``[E, dim]``, if the config has one.

    The edge columns of a user's own data need no setting: they get a linear map.
    """
    name, features = cfg.dataset.edge_encoder_name, dataset.graphs[0].edge_attr
    if not cfg.dataset.edge_encoder:
        if not dataset.schema or features is None or not features.is_floating_point():
            return None
        name = "LinearEdge"
    entry = registry.find("edge_encoder", name, "dataset.edge_encoder_name")
    return build_part("edge_encoder", entry, cfg, dataset, dim)


def check_encoders(cfg: CfgNode) -> None:
    """Refuse an unknown encoder, in a model that does not compose them as GraphGPS's do."""
    name = cfg.dataset.node_encoder_name
    if cfg.dataset.node_encoder and "+" in name and not registry.lookup("node_encoder", name):
        raise InputError(
            f"model.type {cfg.model.type} takes one node encoder, and dataset.node_encoder_name "
            f"is {name}. Keep the features' own encoder, and append eigenvectors or return "
            'probabilities with dgtat.stack.encodings "[laplacian, rwse]".'
        )
    check_parts(cfg, named_encoders(cfg))


def check_edge_encoder(cfg: CfgNode) -> None:
    """Refuse an unknown edge encoder, which needs no data."""
    check_parts(cfg, [named for named in named_encoders(cfg) if named[0] == "edge_encoder"])


def require_numbers(dataset: Dataset) -> None:
    """Refuse node features that are category ids, where no encoder would embed them."""
    if not dataset.graphs[0].x.is_floating_point():
        raise InputError(
            f"The node features of {dataset.name} are category ids. Set dataset.node_encoder True "
            "and dataset.node_encoder_name to TypeDictNode, or to Atom for OGB's molecules."
        )


def inspected_graphs(dataset: Dataset, limit: int = INSPECTED_GRAPHS) -> list[Data]:
    """All graphs, or at most ``limit`` evenly spaced ones."""
    count = len(dataset.graphs)
    return [dataset.graphs[i] for i in range(0, count, -(-count // limit))]


def check_path_types(dataset: Dataset, types: int) -> None:
    """Refuse edge features that GraphormerBias cannot embed along its paths."""
    first = dataset.graphs[0].edge_attr
    if first.is_floating_point() or first.shape[1:].numel() != 1 or types > 256:
        raise InputError(
            "GraphormerBias reads one id below 256 for each edge, which does not suit "
            f"{dataset.name}. With dataset.edge_encoder_num_types 0 it reads distances only."
        )
    _check_types("edge", dataset, types)


def _linear(kind: Kind, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    features = _features(kind, cfg.dataset[f"{kind}_encoder_name"], dataset)
    return encoders.LinearEncoder(features.shape[1:].numel(), dim)


def _constant(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    return encoders.ConstantEncoder(dim)


def _types(kind: Kind, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    types = cfg.dataset[f"{kind}_encoder_num_types"]
    _check_types(kind, dataset, types)
    return encoders.TypeEncoder(types, dim)


def _ogb(kind: Kind, name: str, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    encoder, sizes = _OGB[name]
    ids = _ids(name, kind, dataset)
    if ids.size(1) == len(sizes) and (ids < torch.tensor(sizes)).all():
        return encoder(dim)
    needed = (
        f"the {kind} features of ogbg-code2, which those of {dataset.name} are not"
        if name.startswith("AST")
        else f"OGB's molecule features: {len(sizes)} columns of ids below "
        f"{', '.join(map(str, sizes))}. For one column of other ids, use TypeDict{kind.title()}"
    )
    raise InputError(f"dataset.{kind}_encoder_name {name} needs {needed}.")


def _superpixels(kind: Kind, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    """GraphGPS maps VOC's features as they are. The others, which alone have COCO's, scale them."""
    given = cfg.dataset[f"{kind}_encoder_name"]
    columns = _features(kind, given, dataset).shape[1:].numel()
    name = f"{'COCO' if 'COCO' in given else 'VOC'}{kind.title()}"
    if name.startswith("VOC") and dialect(cfg) == "GraphGPS":
        return encoders.LinearEncoder(columns, dim)
    if columns < (needed := len(STATISTICS[name][0])):
        raise InputError(
            f"{name} standardises {needed} {kind} features, and this data has {columns}. "
            f"Use Linear{kind.title()}."
        )
    return SuperpixelEncoder(name, kind, columns, dim)


def _features(kind: Kind, name: str, dataset: Dataset) -> Tensor:
    if (features := dataset.graphs[0].x if kind == "node" else dataset.graphs[0].edge_attr) is None:
        raise InputError(
            f"dataset.edge_encoder_name {name} needs edge features, and {dataset.name} has none. "
            "Set it to DummyEdge, or set dataset.edge_encoder False."
        )
    return features


def _ids(name: str, kind: Kind, dataset: Dataset) -> Tensor:
    """The category ids ``[rows, columns]`` of nodes or of edges."""
    field = "x" if kind == "node" else "edge_attr"
    if _features(kind, name, dataset).is_floating_point():
        raise InputError(
            f"dataset.{kind}_encoder_name {name} needs category ids, but the {kind} features of "
            f"{dataset.name} are real numbers. Use Linear{kind.title()}."
        )
    if isinstance(dataset.graphs, PackedGraphs):
        ids = getattr(dataset.graphs, field)
    else:
        ids = torch.cat([graph[field] for graph in inspected_graphs(dataset)])
    return ids[:, None] if ids.dim() == 1 else ids


def _check_types(kind: Kind, dataset: Dataset, types: int) -> None:
    ids = _ids(f"TypeDict{kind.title()}", kind, dataset)
    needed = int(ids[:, 0].max()) + 1 if len(ids) else 1
    if types < needed:
        raise InputError(
            f"dataset.{kind}_encoder_num_types is {types}, but {kind} types run from 0 to "
            f"{needed - 1}. Set it to at least {needed}."
        )


NODE_ENCODERS: dict[str, Callable[..., nn.Module]] = {
    "LinearNode": partial(_linear, "node"),
    "TypeDictNode": partial(_types, "node"),
    **{name: partial(_ogb, "node", name) for name in ("Atom", "ASTNode")},
    **dict.fromkeys(("VOCNode", "COCONode"), partial(_superpixels, "node")),
    "PPANode": _constant,
}
EDGE_ENCODERS: dict[str, Callable[..., nn.Module]] = {
    **dict.fromkeys(("LinearEdge", "PPAEdge"), partial(_linear, "edge")),
    "TypeDictEdge": partial(_types, "edge"),
    **{name: partial(_ogb, "edge", name) for name in ("Bond", "ASTEdge")},
    **dict.fromkeys(("VOCEdge", "COCOEdge"), partial(_superpixels, "edge")),
    "DummyEdge": _constant,
}
registry.register_ours("node_encoder", {k: NodeEncoder.of(v) for k, v in NODE_ENCODERS.items()})
registry.register_ours("edge_encoder", {k: EdgeEncoder.of(v) for k, v in EDGE_ENCODERS.items()})
