"""The layers of ``GPSModel``, with or without DGTAT in their slots.

This reads only ``cfg.dgtat`` and keys that GraphGPS has, so it also serves a GraphGPS checkout.
"""

from dataclasses import replace
from typing import NamedTuple

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, functions
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import Sizes
from graphgps_dgtat.nn.gps.branches import (
    GLOBAL_MODELS,
    LOCAL_MODELS,
    NEED_EDGE_FEATURES,
    PNA_EDGE_WIDTH,
    READ_EDGE_FEATURES,
    BranchOptions,
)
from graphgps_dgtat.nn.gps.layer import GPSLayer, Norm
from graphgps_dgtat.nn.gps.mixed import MixedLayer

DGTAT = "DGTAT"
DEFAULT = "GCN+Transformer"

KEYS = {
    "gt.layer_type": Key(
        None,
        f"GPS: `Local+Global`, or `{DGTAT}`; `{DEFAULT}` if not set. GRIT: `GritTransformer`.",
        kind=str,
    ),
    "dgtat.layer_types": Key(
        [], "One type for each of GPS's layers, in place of `gt.layer_type`.", kind=str
    ),
}


class Slots(NamedTuple):
    """The models in one layer; None for an empty slot."""

    local: str | None
    global_: str | None


def requested(cfg: CfgNode) -> bool:
    """Whether the config asks for layers that GraphGPS itself cannot build."""
    return bool(cfg.dgtat.layer_types) or DGTAT in (cfg.gt.layer_type or "")


def layer_slots(cfg: CfgNode) -> list[Slots]:
    """What each layer holds."""
    types = cfg.dgtat.layer_types
    if not types:
        return [_parse("gt.layer_type", cfg.gt.layer_type or DEFAULT)] * cfg.gt.layers
    if len(types) != cfg.gt.layers:
        raise InputError(
            f"dgtat.layer_types lists {len(types)} layers, but gt.layers is {cfg.gt.layers}. "
            f"List one type for each layer, or set gt.layers {len(types)}."
        )
    return [_parse("dgtat.layer_types", text) for text in types]


def encodings(cfg: CfgNode) -> list[Encoding]:
    """DGTAT's encodings, if any layer holds it."""
    if not any(DGTAT in slots for slots in layer_slots(cfg)):
        return []
    return dgtat.encodings(cfg, _sizes(cfg))


def edge_width(cfg: CfgNode) -> int:
    """The width of the encoded edge features."""
    pna = any(slots.local == "PNA" for slots in layer_slots(cfg))
    return min(PNA_EDGE_WIDTH, cfg.gt.dim_hidden) if pna else cfg.gt.dim_hidden


def reads_edges(layers: list[Slots], *, dgtat_started: bool = False) -> bool:
    """Whether these layers read the edge features, which DGTAT does in its first layer only."""
    return any(
        slots.local in READ_EDGE_FEATURES or (DGTAT in slots and not dgtat_started)
        for slots in layers
    )


def check(cfg: CfgNode) -> None:
    """Refuse layers that cannot be built, whatever the data."""
    names = {name for slots in layer_slots(cfg) for name in slots}
    if cfg.gt.layer_norm and cfg.gt.batch_norm:
        raise InputError("gt.layer_norm and gt.batch_norm are both on: set one of them False.")
    if names & {"GAT", "Transformer", DGTAT}:
        check_heads(cfg)
    others = sorted(name for name in READ_EDGE_FEATURES if name in names - {"PNA"})
    if others and edge_width(cfg) != cfg.gt.dim_hidden:
        raise InputError(
            f"PNA's edge features are {PNA_EDGE_WIDTH} wide, and {others[0]} needs "
            f"{cfg.gt.dim_hidden}. Use only one of the two, or gt.dim_hidden {PNA_EDGE_WIDTH}."
        )
    if DGTAT in names:
        dgtat.attention_options(cfg)


def require_edge_features(cfg: CfgNode) -> None:
    """Refuse the layers that need edge features, for a model that has none."""
    for slots in layer_slots(cfg):
        if slots.local in NEED_EDGE_FEATURES:
            raise InputError(
                f"{slots.local} needs edge features, but dataset.edge_encoder is off. Set "
                "dataset.edge_encoder True, with dataset.edge_encoder_name DummyEdge if the data "
                "has none; or use GCN or GIN as the local model."
            )


def build_layers(cfg: CfgNode, *, edges: bool, num_nodes: int | None = None) -> list[GPSLayer]:
    """The layers, for a ``GPSStack``.

    Args:
        edges: whether they are given edge features.
        num_nodes: the size of the data's one graph, if it has only one.
    """
    if not edges:
        require_edge_features(cfg)
    gt, plan = cfg.gt, layer_slots(cfg)
    options = BranchOptions(
        gt.dim_hidden, gt.n_heads, functions.act(cfg), gt.dropout, gt.attn_dropout
    )
    norm: Norm = "layer" if gt.layer_norm else "batch" if gt.batch_norm else "none"
    layers, depth = [], 0
    for number, (local, global_) in enumerate(plan):
        later = plan[number + 1 :]
        layer: GPSLayer
        if DGTAT in (local, global_):
            depth += 1
            attention = dgtat.attention_options(cfg)
            if local == DGTAT:
                attention = replace(attention, sampling=False, virtual_nodes=False)
            block = cfg.dgtat.block
            branch = TripleAttention(
                gt.dim_hidden,
                _sizes(cfg),
                attention=attention,
                block=BlockOptions(self_loops=block.self_loops, scaling=block.scaling),
                depth=depth,
                last=not any(DGTAT in slots for slots in later),
                edge_features=edge_width(cfg) if edges else 0,
                num_nodes=num_nodes,
            )
            if local == DGTAT:
                layer = MixedLayer(branch, "local", global_, options, norm)
            else:
                layer = MixedLayer(branch, "global", local, options, norm)
        else:
            layer = GPSLayer(local, global_, options, norm)
        read_later = reads_edges(later, dgtat_started=depth > 0)
        layer.freeze_unused(gets_edges=edges, edges_read_later=read_later)
        layers.append(layer)
    return layers


def _sizes(cfg: CfgNode) -> Sizes:
    """In GPS, appending eigenvectors is the node encoder's job; only a coupled score reads ours."""
    size = dgtat.sizes(cfg)
    return replace(size, eigenvectors=0) if cfg.dgtat.coupling == "none" else size


def _parse(key: str, text: str) -> Slots:
    if text == DGTAT:
        return Slots(None, DGTAT)
    local, _, global_ = text.partition("+")
    locals_, globals_ = ((*models, DGTAT, "None") for models in (LOCAL_MODELS, GLOBAL_MODELS))
    if local not in locals_ or global_ not in globals_:
        raise InputError(
            f"{key} {text} is not supported. Write {DGTAT}, or Local+Global with a local model "
            f"from {', '.join(locals_)} and a global one from {', '.join(globals_)}."
        )
    if local == global_:
        raise InputError(f"{key} {text} needs two different slots. For DGTAT alone, write {DGTAT}.")
    return Slots(*(None if name == "None" else name for name in (local, global_)))
