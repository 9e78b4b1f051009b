"""Transformers that take GraphGPS's encoders and heads: SAN, Graphormer, BigBird and GRIT."""

from functools import partial

import torch
from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key, fraction
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, functions
from graphgps_dgtat.graphgym.encoders import inputs, posenc
from graphgps_dgtat.graphgym.heads import build_head
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.networks import footprint, gps
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gps import BigBirdStack, GPSStack
from graphgps_dgtat.models.grit import GRIT, GRITOptions
from graphgps_dgtat.nn.gps.graphormer import GraphormerLayer
from graphgps_dgtat.nn.gps.san import SANLayer, SANOptions

KEYS: dict[str, Key] = {
    "gt.full_graph": Key(True, "Also attend between nodes that have no edge (SAN)."),
    "gt.gamma": Key(1e-5, "The weight of such a pair, beside 1 for an edge (SAN).", minimum=0),
    "gt.residual": Key(True, "Residual connections (SAN)."),
    "graphormer.num_layers": Key(6, "Number of layers.", minimum=1, maximum=1024),
    "graphormer.embed_dim": Key(80, "Their width; must equal `gnn.dim_inner`.", minimum=1),
    "graphormer.dropout": fraction(0.0, "Dropout on each branch's output."),
    "graphormer.attention_dropout": fraction(0.0, "Dropout on attention weights."),
    "graphormer.mlp_dropout": fraction(0.0, "Dropout inside the MLP."),
    "posenc_RRWP.enable": Key(False, "Must be on for GRIT, which alone reads this encoding."),
    "posenc_RRWP.ksteps": Key(21, "Walk lengths, counted from 0 (GRIT).", minimum=2, maximum=1024),
    "posenc_RWPSE.enable": Key(False, "Another name for `posenc_RRWP`, read if that is off."),
    "posenc_RWPSE.ksteps": Key(21, "Its walk lengths.", minimum=2, maximum=1024),
    "gt.update_e": Key(True, "Update the pair states from layer to layer (GRIT)."),
    "gt.bn_momentum": fraction(0.1, "Momentum of the layers' BatchNorm (GRIT)."),
    "gt.bn_no_runner": Key(False, "That BatchNorm uses each batch's statistics, even in tests."),
    "gt.attn.full_attn": Key(True, "Attend to all nodes, or only to those a walk reaches (GRIT)."),
    "gt.attn.clamp": Key(5.0, "Scores are clipped to plus or minus this (GRIT).", minimum=0),
    "gt.attn.act": Key("relu", "Activation of the pair states (GRIT)."),
    "gt.attn.use_bias": Key(False, "Give keys and values a bias (GRIT)."),
    "gt.attn.edge_enhance": Key(True, "Sum the pair states into the nodes (GRIT)."),
    "gt.attn.deg_scaler": Key(True, "Scale the attention's output by log degree (GRIT)."),
    "gt.attn.O_e": Key(True, "A linear map in the update of the pair states (GRIT)."),
    "gt.attn.norm_e": Key(True, "A norm in the update of the pair states (GRIT)."),
}


def _check_san(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "SANLayer", "SAN2Layer")
    gps.check(cfg)
    check_heads(cfg)


def _san(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, encoder = cfg.gt, gps.feature_encoder(cfg, dataset, cfg.gt.dim_hidden)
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
    return gps.network(cfg, dataset, encoder, layers, "trf_layers")


def _san_memory(cfg: CfgNode, dataset: Dataset) -> float:
    gt, shape = cfg.gt, footprint.Step.of(cfg, dataset, 1000)
    padded = shape.graphs * shape.most_nodes if gt.full_graph else 0
    layer = (18 * shape.nodes + 5 * shape.edges + 4 * padded) * gt.dim_hidden
    layer += 3 * padded * shape.most_nodes * gt.n_heads
    return 4 * (gt.layers + 1) * layer + gps.encoder_bytes(cfg, shape)


def _check_graphormer(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "SANLayer")  # which is GraphGPS's default
    gps.check(cfg, "graphormer.embed_dim")
    dim, heads = cfg.graphormer.embed_dim, cfg.graphormer.num_heads
    if dim % heads:
        raise InputError(f"graphormer.num_heads {heads} must divide graphormer.embed_dim {dim}.")


def _graphormer(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    section = cfg.graphormer
    encoder = gps.feature_encoder(cfg, dataset, section.embed_dim, edges=False, bias=True)
    rates = {key: section[key] for key in ("dropout", "attention_dropout", "mlp_dropout")}
    layers = GPSStack(
        GraphormerLayer(section.embed_dim, section.num_heads, **rates)
        for _ in range(section.num_layers)
    )
    return gps.network(cfg, dataset, encoder, layers)


def _graphormer_memory(cfg: CfgNode, dataset: Dataset) -> float:
    section, shape = cfg.graphormer, footprint.Step.of(cfg, dataset, 1000)
    padded, kept = shape.graphs * shape.most_nodes, 3 if section.attention_dropout else 1
    layer = (8 * shape.nodes + 4 * padded) * section.embed_dim
    if posenc.has_bias(cfg) or (section.attention_dropout and not dgtat.on_gpu(cfg)):
        layer += kept * padded * shape.most_nodes * section.num_heads
    return 4 * (section.num_layers + 2) * layer + gps.encoder_bytes(cfg, shape, bias=True)


def _check_bigbird(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "SANLayer")
    mixing.check_bigbird(cfg)
    gps.check(cfg)
    check_heads(cfg)


def _bigbird(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, options = cfg.gt, mixing.bigbird_options(cfg)
    encoder = gps.feature_encoder(cfg, dataset, gt.dim_hidden, edges=False)
    layers = BigBirdStack(gt.dim_hidden, gt.n_heads, gt.dropout, options, gt.layers)
    return gps.network(cfg, dataset, encoder, layers, "trf")


def _bigbird_memory(cfg: CfgNode, dataset: Dataset) -> float:
    shape = footprint.Step.of(cfg, dataset, 1000)
    layer = shape.graphs * shape.most_nodes * mixing.bigbird_values(cfg)
    return 4 * (cfg.gt.layers + 1) * layer + gps.encoder_bytes(cfg, shape)


def _walks(cfg: CfgNode) -> CfgNode:
    """GRIT's file for PCQM4Mv2 has its walks under another name, which upstream refuses."""
    return cfg.posenc_RRWP if cfg.posenc_RRWP.enable else cfg.posenc_RWPSE


def _check_grit(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "GritTransformer")
    if posenc.has_token(cfg):
        raise InputError(
            "GritTransformer has no graph token: set graphormer.use_graph_token False."
        )
    if not _walks(cfg).enable:
        raise InputError("model.type GritTransformer needs its walks: set posenc_RRWP.enable True.")
    gps.check(cfg)
    functions.act(cfg, "gt.attn.act")
    check_heads(cfg)


def _grit(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, attn = cfg.gt, cfg.gt.attn
    gps.require_width(cfg, dataset)  # walks are added before pre_mp could change it
    options = GRITOptions(
        dim=gt.dim_hidden,
        heads=gt.n_heads,
        act=functions.act(cfg),
        attn_act=functions.act(cfg, "gt.attn.act"),
        dropout=gt.dropout,
        attn_dropout=gt.attn_dropout,
        clamp=attn.clamp,
        bias=attn.use_bias,
        edge_enhance=attn.edge_enhance,
        degree_scaler=attn.deg_scaler,
        pair_map=attn.O_e,
        pair_norm=attn.norm_e,
        layer_norm=gt.layer_norm,
        batch_norm=gt.batch_norm,
        momentum=gt.bn_momentum,
        running_stats=not gt.bn_no_runner,
    )
    return GRIT(
        gps.feature_encoder(cfg, dataset, gt.dim_hidden),
        build_head(cfg, dataset, cfg.gnn.dim_inner),
        options,
        layers=gt.layers,
        steps=_walks(cfg).ksteps,
        pre_mp=gps.pre_mp(cfg, dataset),
        full=attn.full_attn,
        update_pairs=gt.update_e,
    )


def _grit_memory(cfg: CfgNode, dataset: Dataset) -> float:
    """Each layer keeps some rows of the model's width for every pair; the rest is small."""
    gt, steps, shape = cfg.gt, _walks(cfg).ksteps, footprint.Step.of(cfg, dataset, 1000)
    pairs, walks = shape.pairs, 2 * shape.nodes * shape.most_nodes * steps
    if not gt.attn.full_attn:
        pairs, walks = min(pairs, shape.graphs * _most_joined_pairs(dataset, steps)), 0
    fused = gt.attn.act == "relu" and not dgtat.on_gpu(cfg)
    rows = (5 if fused else 13) + (2 if gt.dropout else 0)
    per_pair = gt.layers * (rows * gt.dim_hidden + 3 * gt.n_heads) + 3 * gt.dim_hidden + steps + 8
    return 4 * (pairs * per_pair + walks + 16 * gt.layers * shape.nodes * gt.dim_hidden)


def _most_joined_pairs(dataset: Dataset, steps: int) -> float:
    """A bound on one graph's pairs without full attention: no more than there are walks."""
    most = 0.0
    for graph in inputs.inspected_graphs(dataset, limit=20):
        (start, end), nodes = graph.edge_index, graph.num_nodes
        reached = torch.ones(nodes)
        for _ in range(steps - 1):
            reached = torch.ones(nodes).index_add_(0, start, reached[end]).clamp_(max=nodes)
        most = max(most, float(reached.sum()) + len(start))
    return most


_spec = partial(ModelSpec, encodings=gps.encodings, sparse_features=True)

MODELS: dict[str, ModelSpec] = {
    "GritTransformer": _spec(_grit, check=_check_grit, memory=_grit_memory),
    "SANTransformer": _spec(_san, check=_check_san, memory=_san_memory),
    "Graphormer": _spec(_graphormer, check=_check_graphormer, memory=_graphormer_memory),
    "BigBird": _spec(_bigbird, check=_check_bigbird, memory=_bigbird_memory),
}
