"""``model.type: GPSModel``."""

from functools import partial

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.graphgym.encoders import posenc
from graphgps_dgtat.graphgym.encoders.positional import STABLE
from graphgps_dgtat.graphgym.heads import build_head
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.layers.convs import BatchConv
from graphgps_dgtat.graphgym.networks import gps_family
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gps import GPS, GPSStack
from graphgps_dgtat.nn.gps.branches import READ_DISTANCES

NAME = "GPSModel"

KEYS: dict[str, Key] = gps_family.KEYS | mixing.KEYS

#: Rows of the model's width that a local model keeps for each edge until the backward pass.
_EDGE_ROWS = {"GINE": 2, "GAT": 4, "GENConv": 5, "PNA": 6, "CustomGatedGCN": 7}
#: Values that a Performer head keeps for each padded row: four sets of 266 features, and q, k, v.
_PERFORMER_VALUES = 4 * 266 + 6 * 64


def _check(cfg: CfgNode) -> None:
    mixing.check(cfg)
    gps_family.check(cfg)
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


def _encodings(cfg: CfgNode) -> list[Encoding]:
    return gps_family.encodings(cfg) + mixing.encodings(cfg)


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    plan = mixing.layer_slots(cfg)
    stable = posenc.uses(cfg, STABLE) and any(slots.local in READ_DISTANCES for slots in plan)
    encoder = gps_family.feature_encoder(
        cfg,
        dataset,
        mixing.edge_width(cfg),
        edges=mixing.reads_edges(plan),
        bias=_biased(cfg),
        distances=stable,
    )
    pre_mp = gps_family.pre_mp(cfg, dataset)
    layers = mixing.build_layers(
        cfg,
        edges=encoder.edge_encoder is not None,
        num_nodes=dataset.graphs[0].num_nodes if dataset.transductive else None,
        equivstable=stable,
        registered=partial(BatchConv, cfg, dataset, True),
    )
    return GPS(encoder, GPSStack(layers), build_head(cfg, dataset, cfg.gnn.dim_inner), pre_mp)


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    """Fused attention stores no n x n scores, but on a CPU it cannot do attention dropout."""
    gt, shape, plan = cfg.gt, gps_family.batch_shape(cfg, dataset), mixing.layer_slots(cfg)
    dim, padded = gt.dim_hidden, shape.graphs * shape.most_nodes
    stores_scores = gt.attn_dropout > 0 and gps_family.on_cpu(cfg)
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
    encoder = gps_family.encoder_bytes(cfg, shape, bias=_biased(cfg))
    return (
        4 * (sum(kept) + working)
        + encoder
        + mixed * dgtat.layer_bytes(cfg, shape.nodes, shape.edges)
    )


MODELS: dict[str, ModelSpec] = {
    NAME: ModelSpec(_build, _encodings, _check, _memory, sparse_features=True)
}
