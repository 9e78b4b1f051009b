"""``model.type: GritTransformer``, with GRIT's own keys."""

import torch
from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import functions
from graphgps_dgtat.graphgym.encoders import inputs, posenc
from graphgps_dgtat.graphgym.heads import build_head
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.networks import gps_family
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.grit import GRIT, GRITOptions

NAME = "GritTransformer"

KEYS: dict[str, Key] = {
    "posenc_RRWP.enable": Key(False, "Must be on for GRIT, which alone reads this encoding."),
    "posenc_RRWP.ksteps": Key(21, "Walk lengths, counted from 0 (GRIT).", minimum=2, maximum=1024),
    "posenc_RWPSE.enable": Key(False, "Another name for `posenc_RRWP`, read if that is off."),
    "posenc_RWPSE.ksteps": Key(21, "Its walk lengths.", minimum=2, maximum=1024),
    "gt.update_e": Key(True, "Update the pair states from layer to layer (GRIT)."),
    "gt.bn_momentum": Key(0.1, "Momentum of the layers' BatchNorm (GRIT).", minimum=0, maximum=1),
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


def _walks(cfg: CfgNode) -> CfgNode:
    """GRIT's file for PCQM4Mv2 has its walks under another name, which upstream refuses."""
    return cfg.posenc_RRWP if cfg.posenc_RRWP.enable else cfg.posenc_RWPSE


def _check(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, NAME)
    if posenc.has_token(cfg):
        raise InputError(f"{NAME} has no graph token: set graphormer.use_graph_token False.")
    if not _walks(cfg).enable:
        raise InputError(f"model.type {NAME} needs its walks: set posenc_RRWP.enable True.")
    gps_family.check(cfg)
    functions.act(cfg, "gt.attn.act")
    check_heads(cfg)


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gt, attn = cfg.gt, cfg.gt.attn
    gps_family.require_width(cfg, dataset)  # walks are added before pre_mp could change it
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
        gps_family.feature_encoder(cfg, dataset, gt.dim_hidden),
        build_head(cfg, dataset, cfg.gnn.dim_inner),
        options,
        layers=gt.layers,
        steps=_walks(cfg).ksteps,
        pre_mp=gps_family.pre_mp(cfg, dataset),
        full=attn.full_attn,
        update_pairs=gt.update_e,
    )


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    """Each layer keeps some rows of the model's width for every pair; the rest is small."""
    gt, steps, shape = cfg.gt, _walks(cfg).ksteps, gps_family.batch_shape(cfg, dataset)
    pairs, walks = shape.pairs, 2 * shape.nodes * shape.most_nodes * steps
    if not gt.attn.full_attn:
        pairs, walks = min(pairs, shape.graphs * _most_joined_pairs(dataset, steps)), 0
    fused = gt.attn.act == "relu" and gps_family.on_cpu(cfg)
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


MODELS: dict[str, ModelSpec] = {
    NAME: ModelSpec(_build, gps_family.encodings, _check, _memory, sparse_features=True)
}
