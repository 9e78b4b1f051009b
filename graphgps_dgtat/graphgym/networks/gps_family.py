"""The settings that all of GraphGPS's networks share: encoders, ``pre_mp`` and the head."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import torch
from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import functions, registry
from graphgps_dgtat.graphgym.encoders import inputs, posenc, positional
from graphgps_dgtat.graphgym.heads import build_head
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.parts import check_parts, encodings_of
from graphgps_dgtat.models.gps import GPS
from graphgps_dgtat.nn.gps.encoder import FeatureEncoder
from graphgps_dgtat.nn.heads import DenseLayer, dense_stack

KEYS = {
    **positional.KEYS,
    "gnn.act": Key("relu", "Activation function (GraphGPS's models)."),
    "gt.layer_norm": Key(
        False, "LayerNorm in the layers (GPS: per graph; GRIT, SAN, SAT: per row)."
    ),
    "gt.batch_norm": Key(True, "BatchNorm in the layers (GPS, GRIT, SAN)."),
}

#: The width inside torch's Transformer layer, which LapPE leaves at its default.
_TORCH_FEED_FORWARD = 2048


def check(cfg: CfgNode, width_key: str = "gt.dim_hidden") -> None:
    """Refuse widths that disagree, and encoders and heads that cannot be built."""
    if (dim := attrgetter(width_key)(cfg)) != cfg.gnn.dim_inner:
        follows = ", or remove gnn.dim_inner, which then follows" * (width_key == "gt.dim_hidden")
        raise InputError(
            f"{width_key} {dim} and gnn.dim_inner {cfg.gnn.dim_inner} must be equal. "
            f"Set both{follows}."
        )
    check_parts(cfg, [("head", cfg.gnn.head, "gnn.head")])
    functions.act(cfg)
    functions.pooling(cfg)
    posenc.check(cfg)
    inputs.check_edge_encoder(cfg)


def network(
    cfg: CfgNode, dataset: Dataset, encoder: FeatureEncoder, layers: nn.Module, name: str = "layers"
) -> nn.Module:
    """``layers``, under ``name``, between the encoder and the head."""
    head = build_head(cfg, dataset, cfg.gnn.dim_inner)
    return GPS(encoder, layers, head, pre_mp(cfg, dataset), name)


def feature_encoder(
    cfg: CfgNode,
    dataset: Dataset,
    edge_width: int,
    *,
    edges: bool = True,
    bias: bool = False,
    distances: bool = False,
) -> FeatureEncoder:
    """The node and edge encoders that are on, with their norms. The flags say what layers read."""
    section, norm, nodes = cfg.dataset, _batch_norm(cfg), None
    if section.node_encoder:
        nodes = posenc.node_encoder(cfg, dataset)
    elif dataset.schema:  # a user's own data needs no setting
        nodes = inputs.node_encoder(cfg, dataset, cfg.gnn.dim_inner)
    encoder = FeatureEncoder(
        nodes,
        inputs.edge_encoder(cfg, dataset, edge_width),
        node_norm=norm(cfg.gnn.dim_inner)
        if section.node_encoder and section.node_encoder_bn
        else None,
        edge_norm=norm(edge_width) if section.edge_encoder and section.edge_encoder_bn else None,
    )
    encoder.freeze_unused(edges=edges, bias=bias, distances=distances)
    return encoder


def encoded_width(cfg: CfgNode, dataset: Dataset) -> int:
    """The width of the nodes after the node encoder, or as they are without one."""
    if cfg.dataset.node_encoder or dataset.schema:
        return cfg.gnn.dim_inner
    inputs.require_numbers(dataset)
    return dataset.graphs[0].x.size(1)


def require_width(cfg: CfgNode, dataset: Dataset) -> None:
    """Refuse node features that would reach the layers at another width than theirs."""
    if (width := encoded_width(cfg, dataset)) != cfg.gnn.dim_inner:
        key = "gt.dim_hidden" if cfg.gt.dim_hidden == cfg.gnn.dim_inner else "gnn.dim_inner"
        raise InputError(
            f"{dataset.name} has {width} node features, but {key} is {cfg.gnn.dim_inner}. "
            "Set dataset.node_encoder True and dataset.node_encoder_name LinearNode."
        )


def pre_mp(cfg: CfgNode, dataset: Dataset) -> nn.Module | None:
    """The dense layers between the encoders and the first layer, if there are any."""
    if not cfg.gnn.layers_pre_mp:
        require_width(cfg, dataset)
        return None
    dim = cfg.gnn.dim_inner
    layer = partial(
        DenseLayer,
        norm=_batch_norm(cfg) if cfg.gnn.batchnorm else None,
        dropout=cfg.gnn.dropout,
        act=functions.act(cfg),
        unit_rows=cfg.gnn.l2norm,
    )
    widths = [encoded_width(cfg, dataset), *[dim] * (cfg.gnn.layers_pre_mp - 1)]
    return dense_stack([layer(width, dim) for width in widths])


def encodings(cfg: CfgNode) -> list[Encoding]:
    """What the node encoder and the head read."""
    return posenc.encodings(cfg) + encodings_of(cfg, [registry.lookup("head", cfg.gnn.head)])


def batch_shape(cfg: CfgNode, dataset: Dataset) -> footprint.Step:
    """For estimates of memory."""
    return footprint.Step.of(cfg, dataset, limit=1000)


def encoder_bytes(cfg: CfgNode, shape: footprint.Step, *, bias: bool = False) -> float:
    """What the large encoders keep: SignNet, LapPE's Transformer, and a ``bias`` that is read."""
    values, sign, paths = 0.0, cfg.posenc_SignNet, cfg.posenc_GraphormerBias
    if posenc.uses(cfg, "SignNet"):
        rows = 8 * sign.layers * shape.nodes + 2 * shape.edges
        values += rows * sign.eigen.max_freqs * sign.phi_hidden_dim
    if posenc.uses(cfg, "LapPE") and (lap := cfg.posenc_LapPE).model.lower() == "transformer":
        values += (3 * lap.layers + 2) * shape.nodes * lap.eigen.max_freqs * _TORCH_FEED_FORWARD
    if bias and posenc.has_bias(cfg):
        per_pair = 2 + 2 * paths.num_spatial_types * bool(cfg.dataset.edge_encoder_num_types)
        values += per_pair * shape.pairs
        values += 2 * shape.graphs * shape.most_nodes**2 * cfg.graphormer.num_heads
    return 4 * values


def on_cpu(cfg: CfgNode) -> bool:
    """Whether training will be on the CPU, where other kernels are fused than on a GPU."""
    return cfg.accelerator == "cpu" or not torch.cuda.is_available()


def _batch_norm(cfg: CfgNode) -> Callable[[int], nn.Module]:
    return partial(nn.BatchNorm1d, eps=cfg.bn.eps, momentum=cfg.bn.mom)
