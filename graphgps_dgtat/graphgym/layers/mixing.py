"""The layers of ``GPSModel``, with or without DGTAT in their slots.

This reads only ``cfg.dgtat`` and keys that GraphGPS has, so it also serves a GraphGPS checkout.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, functions, registry
from graphgps_dgtat.graphgym.keys import check_heads
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import Sizes
from graphgps_dgtat.nn.gps.bigbird import HIDDEN_ACTIVATIONS, BigBirdOptions
from graphgps_dgtat.nn.gps.branches import (
    GLOBAL_MODELS,
    LOCAL_MODELS,
    NEED_EDGE_FEATURES,
    PNA_EDGE_WIDTH,
    READ_EDGE_FEATURES,
    BranchOptions,
)
from graphgps_dgtat.nn.gps.layer import GPSLayer, MixedLayer, Norm

DGTAT = "DGTAT"
DEFAULT = "GCN+Transformer"

KEYS = {
    "gt.layer_type": Key(
        None,
        f"GPS: `Local+Global`, or `{DGTAT}`; `{DEFAULT}` if not set. "
        "SAN: `SANLayer` or `SAN2Layer`. GRIT: `GritTransformer`.",
        kind=str,
    ),
    "dgtat.layer_types": Key(
        [], "One type for each of GPS's layers, in place of `gt.layer_type`.", kind=str
    ),
    "gt.bigbird.attention_type": Key("block_sparse", "The only one that BigBird takes."),
    "gt.bigbird.block_size": Key(3, "Nodes in one block of BigBird's attention.", minimum=1),
    "gt.bigbird.num_random_blocks": Key(3, "Drawn blocks that each block reads.", minimum=0),
    "gt.bigbird.use_bias": Key(False, "Give its queries, keys and values a bias."),
    "gt.bigbird.hidden_act": Key("relu", "Its activation.", choices=tuple(HIDDEN_ACTIVATIONS)),
    "gt.bigbird.layer_norm_eps": Key(1e-6, "Epsilon of its LayerNorm.", minimum=0),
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
    return dgtat.encodings(cfg, dgtat_sizes(cfg))


def edge_width(cfg: CfgNode) -> int:
    """The width of the encoded edge features."""
    pna = any(slots.local == "PNA" for slots in layer_slots(cfg))
    return min(PNA_EDGE_WIDTH, cfg.gt.dim_hidden) if pna else cfg.gt.dim_hidden


def reads_edges(layers: list[Slots], *, dgtat_started: bool = False) -> bool:
    """Whether these layers read the edge features, which DGTAT does in its first layer only."""
    return any(
        slots.local in READ_EDGE_FEATURES
        or _is_registered(slots.local)
        or (DGTAT in slots and not dgtat_started)
        for slots in layers
    )


def check(cfg: CfgNode) -> None:
    """Refuse layers that cannot be built, whatever the data."""
    names = {name for slots in layer_slots(cfg) for name in slots}
    if cfg.gt.layer_norm and cfg.gt.batch_norm:
        raise InputError("gt.layer_norm and gt.batch_norm are both on: set one of them False.")
    if names & {"GAT", "Transformer", "BiasedTransformer", "BigBird", DGTAT}:
        check_heads(cfg)
    if "BigBird" in names:
        check_bigbird(cfg)
    others = sorted(name for name in READ_EDGE_FEATURES if name in names - {"PNA"})
    if others and edge_width(cfg) != cfg.gt.dim_hidden:
        raise InputError(
            f"PNA's edge features are {PNA_EDGE_WIDTH} wide, and {others[0]} needs "
            f"{cfg.gt.dim_hidden}. Use only one of the two, or gt.dim_hidden {PNA_EDGE_WIDTH}."
        )
    if DGTAT in names:
        dgtat.attention_options(cfg)


def refuse_other_layers(cfg: CfgNode, *own: str) -> None:
    """For a model whose layers cannot be mixed: ``gt.layer_type`` may only be one of its own."""
    if cfg.gt.layer_type not in (None, *own) or cfg.dgtat.layer_types:
        key = "dgtat.layer_types" if cfg.dgtat.layer_types else f"gt.layer_type {cfg.gt.layer_type}"
        raise InputError(
            f"{key} does not work with model.type {cfg.model.type}. Remove it, or set model.type "
            "GPSModel, whose layers can be mixed."
        )


def lacks_edge_features(reader: str, otherwise: str = "") -> InputError:
    return InputError(
        f"{reader} needs edge features, but dataset.edge_encoder is off. Set dataset.edge_encoder "
        f"True, with dataset.edge_encoder_name DummyEdge if the data has none{otherwise}."
    )


def require_edge_features(cfg: CfgNode) -> None:
    """Refuse the layers that need edge features, for a model that has none."""
    for slots in layer_slots(cfg):
        if slots.local in NEED_EDGE_FEATURES:
            raise lacks_edge_features(slots.local, "; or use GCN or GIN as the local model")


def build_layers(
    cfg: CfgNode,
    *,
    edges: bool,
    num_nodes: int | None = None,
    equivstable: bool = False,
    registered: Callable[[str], nn.Module] | None = None,
) -> list[GPSLayer]:
    """The layers, for a ``GPSStack``.

    Args:
        edges: whether they are given edge features.
        num_nodes: the size of the data's one graph, if it has only one.
        equivstable: whether their layout has the distances of EquivStableLapPE.
        registered: makes the local model for the name of a registered layer.
    """
    if not edges:
        require_edge_features(cfg)
    gt, plan = cfg.gt, layer_slots(cfg)
    options = BranchOptions(
        gt.dim_hidden,
        gt.n_heads,
        functions.act(cfg),
        gt.dropout,
        gt.attn_dropout,
        equivstable,
        bigbird_options(cfg),
    )
    norm: Norm = "layer" if gt.layer_norm else "batch" if gt.batch_norm else "none"
    layers, depth = [], 0
    for number, (local, global_) in enumerate(plan):
        later = plan[number + 1 :]
        layer: GPSLayer
        local_model: str | nn.Module | None = local
        if local and _is_registered(local):
            if registered is None:
                raise InputError(f"The layer {local} can be mixed only by the dgtat command.")
            local_model = registered(local)
        if DGTAT in (local, global_):
            depth += 1
            branch = triple_attention(
                cfg,
                local=local == DGTAT,
                depth=depth,
                last=not any(DGTAT in slots for slots in later),
                edge_features=edge_width(cfg) if edges else 0,
                num_nodes=num_nodes,
            )
            if local == DGTAT:
                layer = MixedLayer(branch, "local", global_, options, norm)
            else:
                layer = MixedLayer(branch, "global", local_model, options, norm)
        else:
            layer = GPSLayer(local_model, global_, options, norm)
        read_later = reads_edges(later, dgtat_started=depth > 0)
        layer.freeze_unused(gets_edges=edges, edges_read_later=read_later)
        layers.append(layer)
    return layers


def triple_attention(cfg: CfgNode, *, local: bool = False, **options: Any) -> TripleAttention:
    """DGTAT inside another model's layer. ``local`` keeps it to the edges."""
    attention, block = dgtat.attention_options(cfg), cfg.dgtat.block
    return TripleAttention(
        cfg.gt.dim_hidden,
        dgtat_sizes(cfg),
        attention=replace(attention, sampling=False, virtual_nodes=False) if local else attention,
        block=BlockOptions(self_loops=block.self_loops, scaling=block.scaling),
        **options,
    )


def check_bigbird(cfg: CfgNode) -> None:
    if (kind := cfg.gt.bigbird.attention_type) != "block_sparse":
        raise InputError(
            f"gt.bigbird.attention_type {kind} is not supported: use block_sparse. For full "
            "attention, use GPSModel with gt.layer_type None+Transformer."
        )


def bigbird_options(cfg: CfgNode) -> BigBirdOptions:
    section = cfg.gt.get("bigbird", {})
    return BigBirdOptions(**{key: section[key] for key in BigBirdOptions._fields if key in section})


def bigbird_values(cfg: CfgNode) -> int:
    """What a BigBird layer keeps for each padded row: mostly copies of the blocks that it reads."""
    blocks, size = 5 + cfg.gt.bigbird.num_random_blocks, cfg.gt.bigbird.block_size
    return (14 + 2 * blocks) * cfg.gt.dim_hidden + 2 * blocks * size * cfg.gt.n_heads


def dgtat_sizes(cfg: CfgNode) -> Sizes:
    """In GPS, appending eigenvectors is the node encoder's job; only a coupled score reads ours."""
    size = dgtat.sizes(cfg)
    return replace(size, eigenvectors=0) if cfg.dgtat.coupling == "none" else size


def _is_registered(local: str | None) -> bool:
    """Whether the local model is a layer that a user or a checkout has added to GraphGym."""
    if local is None or local in LOCAL_MODELS or local.startswith(registry.PREFIX):
        return False
    return registry.chosen_by_user("layer", local)


def _parse(key: str, text: str) -> Slots:
    if text == DGTAT:
        return Slots(None, DGTAT)
    local, _, global_ = text.partition("+")
    locals_, globals_ = ((*models, DGTAT, "None") for models in (LOCAL_MODELS, GLOBAL_MODELS))
    if not (local in locals_ or _is_registered(local)) or global_ not in globals_:
        raise InputError(
            f"{key} {text} is not supported. Write {DGTAT}, or Local+Global with a local model "
            f"from {', '.join(locals_)} or your own layers, and a global one "
            f"from {', '.join(globals_)}."
        )
    if local == global_:
        raise InputError(f"{key} {text} needs two different slots. For DGTAT alone, write {DGTAT}.")
    return Slots(*(None if name == "None" else name for name in (local, global_)))
