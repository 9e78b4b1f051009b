"""``model.type: GPSModel``."""

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.networks import frame
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gps import GPS, GPSStack

NAME = "GPSModel"

KEYS: dict[str, Key] = frame.KEYS | mixing.KEYS

#: Rows of the model's width that a local model keeps for each edge until the backward pass.
_EDGE_ROWS = {"GINE": 2, "GAT": 4, "GENConv": 5, "PNA": 6, "CustomGatedGCN": 7}
#: Values that a Performer head keeps for each padded row: four sets of 266 features, and q, k, v.
_PERFORMER_VALUES = 4 * 266 + 6 * 64


def _check(cfg: CfgNode) -> None:
    mixing.check(cfg)
    frame.check(cfg)


def _encodings(cfg: CfgNode) -> list[Encoding]:
    return frame.encodings(cfg) + mixing.encodings(cfg)


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    encoder = frame.feature_encoder(cfg, dataset, mixing.edge_width(cfg))
    pre_mp = frame.pre_mp(cfg, dataset)
    layers = mixing.build_layers(
        cfg,
        edges=encoder.edge_encoder is not None,
        num_nodes=dataset.graphs[0].num_nodes if dataset.transductive else None,
    )
    if encoder.edge_encoder is not None and not mixing.reads_edges(mixing.layer_slots(cfg)):
        encoder.edge_encoder.requires_grad_(False)
        encoder.edge_encoder_bn.requires_grad_(False)
    return GPS(encoder, GPSStack(layers), frame.head(cfg, dataset), pre_mp)


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    """Fused attention stores no n x n scores, but on a CPU it cannot do attention dropout."""
    gt, shape, plan = cfg.gt, frame.batch_shape(cfg, dataset), mixing.layer_slots(cfg)
    dim, padded = gt.dim_hidden, shape.graphs * shape.most_nodes
    stores_scores = gt.attn_dropout > 0 and frame.on_cpu(cfg)
    scores = padded * shape.most_nodes * gt.n_heads if stores_scores else 0
    global_values = {
        "Transformer": 4 * padded * dim + 3 * scores,
        "Performer": padded * gt.n_heads * _PERFORMER_VALUES,
    }
    kept = [
        (20 * shape.nodes + _EDGE_ROWS.get(local or "", 0) * shape.edges) * dim
        + global_values.get(global_ or "", 0)
        for local, global_ in plan
    ]
    mixed = sum(mixing.DGTAT in slots for slots in plan)
    working = max(kept) / 2 + 3 * shape.edges * dim
    return 4 * (sum(kept) + working) + mixed * dgtat.layer_bytes(cfg, shape.nodes, shape.edges)


MODELS: dict[str, ModelSpec] = {
    NAME: ModelSpec(_build, _encodings, _check, _memory, sparse_features=True)
}
