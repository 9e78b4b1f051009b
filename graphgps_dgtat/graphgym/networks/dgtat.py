"""``model.type: dgtat``: the registered encoders, layer, sampler and head, put together.

Files for GraphGym and GraphGPS name their own layers and heads, and still give DGTAT once
``model.type`` says so. Only a user's part, or one of ours by its full name, takes the place of one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, functions, registry
from graphgps_dgtat.graphgym.dgtat_parts import BatchLayer, DGTATHead, DGTATNodeEncoder, Layer
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.functions import block_options, ignored_keys
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.parts import encodings_of, wrap_part
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.nn.dgtat.ends import Stem
from graphgps_dgtat.nn.dgtat.layer import DGTATLayer

KEYS = {
    "dgtat.standalone_layers": Key(
        False,
        "In GraphGym's `gnn`, each DGTAT layer starts s, p, e and the virtual nodes afresh, and "
        "reads edge features only through an edge encoder.",
    )
}


def _part(cfg: CfgNode, kind: str) -> Any:
    """The registered layer or head."""
    key = "layer_type" if kind == "layer" else "head"
    if (name := cfg.gnn[key]) != "default":
        registry.find(kind, name, f"gnn.{key}")
    return registry.table(kind)[name if registry.chosen_by_user(kind, name) else registry.PREFIX]


def check(cfg: CfgNode) -> None:
    dgtat.attention_options(cfg)
    block_options(cfg)
    functions.pooling(cfg)
    inputs.check_encoders(cfg)
    _encodings(cfg)
    check_heads(cfg)


def _encodings(cfg: CfgNode) -> list[Encoding]:
    return dgtat.encodings(cfg) + encodings_of(cfg, (_part(cfg, "layer"), _part(cfg, "head")))


def _ignores(cfg: CfgNode) -> list[str]:
    """The keys by which only a user's own part is chosen."""
    usual = {
        "gnn.layer_type": not registry.chosen_by_user("layer", cfg.gnn.layer_type),
        "gnn.head": not registry.chosen_by_user("head", cfg.gnn.head),
        "model.graph_pooling": cfg.dataset.task == "node" or dgtat.pooling(cfg) == "virtual",
    }
    return [name for name, ignored in usual.items() if ignored] + ignored_keys(cfg)


def _build(cfg: CfgNode, dataset: Dataset) -> DGTAT:
    graph, dim, node_encoder = dataset.graphs[0], cfg.gt.dim_hidden, None
    if not cfg.dataset.node_encoder:
        inputs.require_numbers(dataset)
    elif cfg.dataset.node_encoder_name != registry.PREFIX:
        node_encoder = inputs.node_encoder(cfg, dataset, dim, block_options(cfg).feature_dropout)
    edge_encoder = inputs.edge_encoder(cfg, dataset, cfg.dgtat.attention_width)
    if edge_encoder is not None:
        edge_features = cfg.dgtat.attention_width
    elif graph.edge_attr is None or graph.edge_attr.is_floating_point():
        edge_features = graph.num_edge_features
    else:
        raise InputError(
            f"The edge features of {dataset.name} are category ids. Set dataset.edge_encoder True "
            "and dataset.edge_encoder_name to TypeDictEdge or Bond, or DummyEdge to ignore them."
        )
    head = _part(cfg, "head")
    own_head = head is DGTATHead
    return DGTAT(
        graph.x.size(1),
        dim,
        cfg.gt.layers,
        dataset.outputs,
        dgtat.sizes(cfg),
        attention=dgtat.attention_options(cfg),
        block=block_options(cfg),
        pooling=dgtat.pooling(cfg) if own_head and dataset.level == "graph" else None,
        edge_features=edge_features,
        node_encoder=node_encoder or _stem(cfg, dataset),
        edge_encoder=edge_encoder,
        sign_flip=cfg.dgtat.sign_flip,
        num_nodes=graph.num_nodes if dataset.transductive else None,
        layer=_layer(cfg, dataset),
        only_read_rows=cfg.model.type == "dgtat",  # a user's model around it may read any row
        head=partial(head.plain, cfg, dataset)
        if own_head
        else partial(wrap_part, "head", head, dataset),
    )


def _stem(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    entry, dim = registry.table("node_encoder")[registry.PREFIX], cfg.gt.dim_hidden
    if entry is DGTATNodeEncoder:
        return entry.plain(cfg, dataset, dim)
    return Stem(wrap_part("node_encoder", entry, dataset, dim), 0, dim)


def _layer(cfg: CfgNode, dataset: Dataset) -> Callable[..., nn.Module]:
    entry = _part(cfg, "layer")
    return DGTATLayer if entry is Layer else partial(BatchLayer, entry, cfg, dataset)


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    graphs = inputs.inspected_graphs(dataset, 100)
    share = min(cfg.train.batch_size, len(dataset.graphs)) / len(graphs)
    nodes, edges = sum(g.num_nodes for g in graphs), sum(g.num_edges for g in graphs)
    layers = (cfg.gt.layers + 1) * dgtat.layer_bytes(cfg, share * nodes, share * edges)
    return layers + dgtat.sampler_bytes(cfg, share * nodes)


MODELS = {
    "dgtat": ModelSpec(_build, _encodings, check, _memory, sparse_features=True, ignores=_ignores)
}
