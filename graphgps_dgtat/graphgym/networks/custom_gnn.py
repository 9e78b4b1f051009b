"""``model.type: custom_gnn`` of GraphGPS, LRGB and GNN+, and two of its layers for ``gnn``."""

import logging

from torch import nn
from torch_geometric.data import Data
from torch_geometric.graphgym.models.layer import LayerConfig
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.gps import AddEdgeWalks
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import dgtat, functions, registry
from graphgps_dgtat.graphgym.dialect import dialect
from graphgps_dgtat.graphgym.encoders import posenc
from graphgps_dgtat.graphgym.global_config import current_config
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.networks import footprint, gps
from graphgps_dgtat.graphgym.parts import BatchConv, Part, check_parts, encodings_of
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.models.gps import GPSStack
from graphgps_dgtat.nn.gps import custom_gnn
from graphgps_dgtat.nn.gps.branches import LOCAL_MODELS, BranchOptions
from graphgps_dgtat.nn.gps.gated_gcn import GatedGCN

log = logging.getLogger(__name__)

KEYS: dict[str, Key] = {
    "gnn.layers_mp": Key(2, "Number of layers (`custom_gnn`, `gnn`).", minimum=0, maximum=1024),
    "gnn.residual": Key(False, "Residual connections (`custom_gnn`)."),
    "gnn.ffn": Key(None, "A feed-forward block in each layer. Not set: in GNN+'s only.", kind=bool),
}

_KNOWN = custom_gnn.GNN_PLUS_LAYERS | custom_gnn.LRGB_LAYERS
_IGNORE_EDGES = ("gcn", "gcnconv")
_WALK_READERS = ("DummyEdge", "TypeDictEdge", "LinearEdge", "VOCEdge", "COCOEdge")


def _is_registered(cfg: CfgNode) -> bool:
    """Whether the layer is one in GraphGym's form: a user's, or one that no upstream has here."""
    name = cfg.gnn.layer_type
    return name != "dgtat" and (name not in _KNOWN or registry.is_users("layer", name))


def _check(cfg: CfgNode) -> None:
    mixing.refuse_other_layers(cfg, "SANLayer")  # which is GraphGPS's default
    gps.check(cfg, "gnn.dim_inner")
    if cfg.gnn.layer_type == "dgtat":
        dgtat.attention_options(cfg)
    elif _is_registered(cfg):
        if registry.lookup("layer", name := cfg.gnn.layer_type) is None:
            raise registry.unknown(
                "gnn.layer_type", name, sorted({*_KNOWN, *registry.names("layer")})
            )
        check_parts(cfg, [("layer", name, "gnn.layer_type")])


def _edge_steps(cfg: CfgNode) -> tuple[int, ...]:
    """GNN+ gives RWSE's walks to the edges too, unless they are a molecule's bonds."""
    name, wanted = cfg.dataset.edge_encoder_name, dialect(cfg) == "GNNPlus"
    wanted &= cfg.dataset.edge_encoder and name in _WALK_READERS and posenc.uses(cfg, "RWSE")
    return posenc.times("RWSE", cfg) if wanted else ()


def _encodings(cfg: CfgNode) -> list[Encoding]:
    encodings, name = gps.encodings(cfg), cfg.gnn.layer_type
    if steps := _edge_steps(cfg):
        encodings.append(AddEdgeWalks(steps))
    if name == "dgtat":
        return encodings + dgtat.encodings(cfg, mixing.dgtat_sizes(cfg))
    return encodings + encodings_of(cfg, [registry.lookup("layer", name)] * _is_registered(cfg))


def _build(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    gnn, name = cfg.gnn, cfg.gnn.layer_type
    log.info("Layers and encoders are those of %s (dgtat.dialect)", dialect(cfg))
    encoder = gps.feature_encoder(cfg, dataset, gnn.dim_inner)
    if steps := _edge_steps(cfg):
        encoder.read_edge_walks(len(steps))
    encoder.freeze_unused(edges=name not in _IGNORE_EDGES and gnn.layers_mp > 0)
    edges = encoder.edge_encoder is not None
    layers = GPSStack(_layer(cfg, dataset, depth + 1, edges) for depth in range(gnn.layers_mp))
    if len(layers) and isinstance(layers[-1], custom_gnn.GatedLayer):
        layers[-1].stop_updating_edges()
    return gps.network(cfg, dataset, encoder, layers, "gnn_layers")


def _layer(cfg: CfgNode, dataset: Dataset, depth: int, edges: bool) -> nn.Module:
    gnn, name, dim = cfg.gnn, cfg.gnn.layer_type, cfg.gnn.dim_inner
    ffn = dialect(cfg) == "GNNPlus" if gnn.ffn is None else gnn.ffn
    options = custom_gnn.LayerOptions(dim, functions.act(cfg), gnn.dropout, gnn.residual, ffn)
    if _is_registered(cfg):
        conv = BatchConv(cfg, dataset, first=depth == 1)
        return custom_gnn.ConvLayer(conv, options, options.act, batch_norm=True)
    if name == "dgtat":
        attention = mixing.triple_attention(
            _as_for_dgtat(cfg),
            depth=depth,
            last=depth == gnn.layers_mp,
            edge_features=dim * edges,
            num_nodes=dataset.graphs[0].num_nodes if dataset.transductive else None,
        )
        return custom_gnn.AttentionLayer(attention, options)
    if not edges and name not in _IGNORE_EDGES:
        raise mixing.lacks_edge_features(f"gnn.layer_type {name}")
    known = _KNOWN if dialect(cfg) == "LRGB" else _KNOWN | custom_gnn.GRAPHGPS_LAYERS
    return known[name](options)


def _as_for_dgtat(cfg: CfgNode) -> CfgNode:
    """These files have widths such as 235 and name no heads, so ``gt.n_heads`` is only a limit."""
    cfg, dim = cfg.clone(), cfg.gnn.dim_inner
    cfg.gt.dim_hidden = dim
    cfg.gt.n_heads = max(heads for heads in range(1, cfg.gt.n_heads + 1) if dim % heads == 0)
    return cfg


def _memory(cfg: CfgNode, dataset: Dataset) -> float:
    shape, name = footprint.Step.of(cfg, dataset, 1000), cfg.gnn.layer_type
    edge_rows = 7 if name.startswith("gated") else 0 if name in (*_IGNORE_EDGES, "dgtat") else 2
    layer = 4 * (16 * shape.nodes + edge_rows * shape.edges) * cfg.gnn.dim_inner
    if name == "dgtat":
        layer += dgtat.layer_bytes(_as_for_dgtat(cfg), shape.nodes, shape.edges)
    working = 12 * shape.edges * cfg.gnn.dim_inner
    return cfg.gnn.layers_mp * layer + working + gps.encoder_bytes(cfg, shape)


MODELS: dict[str, ModelSpec] = {
    "custom_gnn": ModelSpec(_build, _encodings, _check, _memory, sparse_features=True)
}


class _EdgeConv(Part):
    """A layer that takes nodes and edges of the width that it gives."""

    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__()
        if layer_config.dim_in != layer_config.dim_out:
            raise InputError(
                f"gnn.layer_type {current_config().gnn.layer_type} keeps the width, but would get "
                f"{layer_config.dim_in} columns and give {layer_config.dim_out}. Use a node "
                "encoder or gnn.layers_pre_mp, and gnn.stage_type stack or skipsum."
            )

    @staticmethod
    def check(cfg: CfgNode) -> None:
        if not cfg.dataset.edge_encoder:
            raise mixing.lacks_edge_features(f"gnn.layer_type {cfg.gnn.layer_type}")


class GINELayer(_EdgeConv):
    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__(layer_config)
        self.model = LOCAL_MODELS["GINE"](BranchOptions(layer_config.dim_out))

    def forward(self, batch: Data) -> Data:
        batch.x = self.model(batch.x, batch.edge_index, batch.edge_attr)
        return batch


class GatedLayer(_EdgeConv):
    def __init__(self, layer_config: LayerConfig) -> None:
        super().__init__(layer_config)
        act = functions.act(current_config())
        self.model = GatedGCN(layer_config.dim_out, act, residual=False, edge_residual=False)

    def forward(self, batch: Data) -> Data:
        batch.x, batch.edge_attr = self.model(batch.x, batch.edge_index, batch.edge_attr)
        return batch


registry.register_ours("layer", {"gineconv": GINELayer, "gatedgcnconv": GatedLayer})
