"""``model.type: GPSModel``, and what GraphGPS's networks share: encoders, ``pre_mp``, head."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, functions, registry
from graphgps_dgtat.graphgym.encoders import inputs, posenc
from graphgps_dgtat.graphgym.encoders.posenc import STABLE
from graphgps_dgtat.graphgym.heads import build_head
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.networks import footprint
from graphgps_dgtat.graphgym.parts import BatchConv, check_parts, encodings_of
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gps import GPS, GPSStack
from graphgps_dgtat.nn.gps.branches import READ_DISTANCES
from graphgps_dgtat.nn.gps.encoder import FeatureEncoder
from graphgps_dgtat.nn.heads import DenseLayer, dense_stack

NAME = "GPSModel"

KEYS = {
    **posenc.KEYS,
    **mixing.KEYS,
    "gnn.act": Key("relu", "Activation function (GraphGPS's models)."),
    "gt.layer_norm": Key(
        False, "LayerNorm in the layers (GPS: per graph; GRIT, SAN, SAT: per row)."
    ),
    "gt.batch_norm": Key(True, "BatchNorm in the layers (GPS, GRIT, SAN)."),
}

#: The width inside torch's Transformer layer, which LapPE leaves at its default.
_TORCH_FEED_FORWARD = 2048
#: Rows of the model's width that a local model keeps for each edge until the backward pass.
_EDGE_ROWS = {"GINE": 2, "GAT": 4, "GENConv": 5, "PNA": 6, "CustomGatedGCN": 7}
#: Values that a Performer head keeps for each padded row: four sets of 266 features, and q, k, v.
_PERFORMER_VALUES = 4 * 266 + 6 * 64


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


def _batch_norm(cfg: CfgNode) -> Callable[[int], nn.Module]:
    return partial(nn.BatchNorm1d, eps=cfg.bn.eps, momentum=cfg.bn.mom)


def _check_gps(cfg: CfgNode) -> None:
    mixing.check(cfg)
    check(cfg)
    if not _biased(cfg):
        return
    if not posenc.has_bias(cfg):
        raise InputError(
            "BiasedTransformer needs a bias: add +GraphormerBias to dataset.node_encoder_name, "
            "with posenc_GraphormerBias.node_degrees_only False."
        )
    if cfg.graphormer.num_heads != cfg.gt.n_heads:
        raise InputError(
            f"GraphormerBias has graphormer.num_heads {cfg.graphormer.num_heads}, and "
            f"BiasedTransformer gt.n_heads {cfg.gt.n_heads}. Make them equal."
        )


def _biased(cfg: CfgNode) -> bool:
    return any(slots.global_ == "BiasedTransformer" for slots in mixing.layer_slots(cfg))


def _gps_encodings(cfg: CfgNode) -> list[Encoding]:
    return encodings(cfg) + mixing.encodings(cfg)


def _gps(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    plan = mixing.layer_slots(cfg)
    stable = posenc.uses(cfg, STABLE) and any(slots.local in READ_DISTANCES for slots in plan)
    encoder = feature_encoder(
        cfg,
        dataset,
        mixing.edge_width(cfg),
        edges=mixing.reads_edges(plan),
        bias=_biased(cfg),
        distances=stable,
    )
    dense = pre_mp(cfg, dataset)
    layers = mixing.build_layers(
        cfg,
        edges=encoder.edge_encoder is not None,
        num_nodes=dataset.graphs[0].num_nodes if dataset.transductive else None,
        equivstable=stable,
        registered=partial(BatchConv, cfg, dataset, True),
    )
    return GPS(encoder, GPSStack(layers), build_head(cfg, dataset, cfg.gnn.dim_inner), dense)


def _gps_memory(cfg: CfgNode, dataset: Dataset) -> float:
    """Fused attention stores no n x n scores, but on a CPU it cannot do attention dropout."""
    gt, shape, plan = cfg.gt, footprint.Step.of(cfg, dataset, 1000), mixing.layer_slots(cfg)
    dim, padded = gt.dim_hidden, shape.graphs * shape.most_nodes
    stores_scores = gt.attn_dropout > 0 and not dgtat.on_gpu(cfg)
    scores = padded * shape.most_nodes * gt.n_heads if stores_scores else 0
    global_values = {
        "Transformer": 4 * padded * dim + 3 * scores,
        "BiasedTransformer": 4 * padded * dim + 3 * padded * shape.most_nodes * gt.n_heads,
        "BigBird": padded * mixing.bigbird_values(cfg),
        "Performer": padded * gt.n_heads * _PERFORMER_VALUES,
    }
    kept = [
        (20 * shape.nodes + _EDGE_ROWS.get(local or "", 0) * shape.edges) * dim
        + global_values.get(global_ or "", 0)
        for local, global_ in plan
    ]
    mixed = sum(mixing.DGTAT in slots for slots in plan)
    working = max(kept) / 2 + 3 * shape.edges * dim
    encoder = encoder_bytes(cfg, shape, bias=_biased(cfg))
    return (
        4 * (sum(kept) + working)
        + encoder
        + mixed * dgtat.layer_bytes(cfg, shape.nodes, shape.edges)
    )


MODELS = {NAME: ModelSpec(_gps, _gps_encodings, _check_gps, _gps_memory, sparse_features=True)}
