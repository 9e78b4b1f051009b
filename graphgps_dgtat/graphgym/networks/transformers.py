"""GraphGPS's other Transformers: ``SANTransformer``, ``Graphormer`` and ``BigBird``."""

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.encoders import posenc
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.networks import gps_family
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gps import BigBirdStack, GPSStack
from graphgps_dgtat.nn.gps.graphormer import GraphormerLayer
from graphgps_dgtat.nn.gps.san import SANLayer, SANOptions

KEYS: dict[str, Key] = {
    "gt.full_graph": Key(True, "Also attend between nodes that have no edge (SAN)."),
    "gt.gamma": Key(1e-5, "The weight of such a pair, beside 1 for an edge (SAN).", minimum=0),
    "gt.residual": Key(True, "Residual connections (SAN)."),
    "graphormer.num_layers": Key(6, "Number of layers.", minimum=1, maximum=1024),
    "graphormer.embed_dim": Key(80, "Their width; must equal `gnn.dim_inner`.", minimum=1),
    "graphormer.dropout": Key(0.0, "Dropout on each branch's output.", minimum=0, maximum=1),
    "graphormer.attention_dropout": Key(0.0, "Dropout on attention weights.", minimum=0, maximum=1),
    "graphormer.mlp_dropout": Key(0.0, "Dropout inside the MLP.", minimum=0, maximum=1),
}


def _check_san(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "SANLayer", "SAN2Layer")
    gps_family.check(cfg)
    check_heads(cfg)


def _san(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, encoder = cfg.gt, gps_family.feature_encoder(cfg, dataset, cfg.gt.dim_hidden)
    if encoder.edge_encoder is None:
        raise mixing.lacks_edge_features("SANTransformer")
    options = SANOptions(
        gt.dim_hidden,
        gt.n_heads,
        gamma=gt.gamma,
        dropout=gt.dropout,
        layer_norm=gt.layer_norm,
        batch_norm=gt.batch_norm,
        residual=gt.residual,
        separate=gt.layer_type == "SAN2Layer",
    )
    absent_edge = nn.Embedding(1, gt.dim_hidden) if gt.full_graph else None
    layers = GPSStack(SANLayer(options, absent_edge) for _ in range(gt.layers))
    return gps_family.network(cfg, dataset, encoder, layers, "trf_layers")


def _san_memory(cfg: CfgNode, dataset: Dataset) -> float:
    gt, shape = cfg.gt, gps_family.batch_shape(cfg, dataset)
    padded = shape.graphs * shape.most_nodes if gt.full_graph else 0
    layer = (18 * shape.nodes + 5 * shape.edges + 4 * padded) * gt.dim_hidden
    layer += 3 * padded * shape.most_nodes * gt.n_heads
    return 4 * (gt.layers + 1) * layer + gps_family.encoder_bytes(cfg, shape)


def _check_graphormer(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "SANLayer")  # which is GraphGPS's default
    gps_family.check(cfg, "graphormer.embed_dim")
    dim, heads = cfg.graphormer.embed_dim, cfg.graphormer.num_heads
    if dim % heads:
        raise InputError(f"graphormer.num_heads {heads} must divide graphormer.embed_dim {dim}.")


def _graphormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    section = cfg.graphormer
    encoder = gps_family.feature_encoder(cfg, dataset, section.embed_dim, edges=False, bias=True)
    rates = {key: section[key] for key in ("dropout", "attention_dropout", "mlp_dropout")}
    layers = GPSStack(
        GraphormerLayer(section.embed_dim, section.num_heads, **rates)
        for _ in range(section.num_layers)
    )
    return gps_family.network(cfg, dataset, encoder, layers)


def _graphormer_memory(cfg: CfgNode, dataset: Dataset) -> float:
    section, shape = cfg.graphormer, gps_family.batch_shape(cfg, dataset)
    padded, kept = shape.graphs * shape.most_nodes, 3 if section.attention_dropout else 1
    layer = (8 * shape.nodes + 4 * padded) * section.embed_dim
    if posenc.has_bias(cfg) or (section.attention_dropout and gps_family.on_cpu(cfg)):
        layer += kept * padded * shape.most_nodes * section.num_heads
    return 4 * (section.num_layers + 2) * layer + gps_family.encoder_bytes(cfg, shape, bias=True)


def _check_bigbird(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "SANLayer")
    mixing.check_bigbird(cfg)
    gps_family.check(cfg)
    check_heads(cfg)


def _bigbird(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, options = cfg.gt, mixing.bigbird_options(cfg)
    encoder = gps_family.feature_encoder(cfg, dataset, gt.dim_hidden, edges=False)
    layers = BigBirdStack(gt.dim_hidden, gt.n_heads, gt.dropout, options, gt.layers)
    return gps_family.network(cfg, dataset, encoder, layers, "trf")


def _bigbird_memory(cfg: CfgNode, dataset: Dataset) -> float:
    shape = gps_family.batch_shape(cfg, dataset)
    layer = shape.graphs * shape.most_nodes * mixing.bigbird_values(cfg)
    return 4 * (cfg.gt.layers + 1) * layer + gps_family.encoder_bytes(cfg, shape)


MODELS: dict[str, ModelSpec] = {
    name: ModelSpec(build, gps_family.encodings, check, memory, sparse_features=True)
    for name, (build, check, memory) in {
        "SANTransformer": (_san, _check_san, _san_memory),
        "Graphormer": (_graphormer, _check_graphormer, _graphormer_memory),
        "BigBird": (_bigbird, _check_bigbird, _bigbird_memory),
    }.items()
}
