"""Activations, poolings and the ``dgtat.block`` keys, which DGTAT and the baselines share."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.encoders.inputs import EMBEDDINGS
from graphgps_dgtat.nn.activations import ACTIVATIONS
from graphgps_dgtat.nn.block import BlockOptions, choices_of
from graphgps_dgtat.nn.heads import POOLINGS, PoolFunction, graph_token_pool

_DEFAULT, _CHOICES = BlockOptions(), choices_of(BlockOptions)


def _key(name: str, text: str, maximum: float | None = None) -> dict[str, Key]:
    default = getattr(_DEFAULT, name)
    minimum = 0 if default is None or type(default) in (int, float) else None
    return {f"dgtat.block.{name}": Key(default, text, _CHOICES.get(name), minimum, maximum, float)}


KEYS = {
    **_key("input_dropout", "Dropout on features that are numbers. Not set: `gt.dropout`.", 1),
    **_key("output_dropout", "Dropout before the head; follows gt.dropout if not set.", 1),
    **_key("self_loops", "Count each node among its own neighbours."),
    **_key("root_weight", "Add a separate linear map of the node's own state."),
    **_key("scaling", "Keep the weighted mean, or scale it by degrees as GCN does."),
    **_key("transform", "A linear map of the values, GCNII's identity mapping, or no weights."),
    **_key("init", "Start a linear map of the values at random, or as three times the identity."),
    **_key("identity_lambda", "GCNII's λ, for the identity mapping."),
    **_key("residual", "Add the layer's input (previous) or mix in the first embedding."),
    **_key("initial_share", "GCNII's α, for the initial residual.", 1),
    **_key("norm", "Normalisation of node states in each layer."),
    **_key("act", "Activation after the first embedding and in each layer, as in `gnn.act`."),
    **_key("feed_forward", "Give each layer a Transformer's feed-forward network."),
    **_key("readout", "Use the last layer, the mean of all depths, or FSGNN's gates."),
    **_key("diffusion", "Steps of GRAND's fixed propagation of the first embedding.", 1000),
    **_key("input_norm", "Diffuse the features themselves, as dense rows, then apply BatchNorm."),
    **_key("output_norm", "BatchNorm before the head's dropout."),
}


def ignored_keys(cfg: CfgNode) -> list[str]:
    """``gnn.act`` unless it is a user's own, and the dropout of features that are category ids."""
    ids = cfg.dataset.node_encoder and cfg.dataset.node_encoder_name in EMBEDDINGS
    dropouts = ["dgtat.block.input_dropout", "dgtat.graphormer.input_dropout"]
    return ["gnn.act"] * (cfg.gnn.act in ACTIVATIONS) + (dropouts if ids else [])


def block_options(cfg: CfgNode) -> BlockOptions:
    key = "dgtat.block.act" if cfg.gnn.act in ACTIVATIONS else "gnn.act"
    values = {**cfg.dgtat.block, "act": act(cfg, key)}
    return BlockOptions(dropout=cfg.gt.dropout, **values)


registry.register_ours("act", ACTIVATIONS)
registry.register_ours("pooling", {**POOLINGS, "graph_token": graph_token_pool})


def act(cfg: CfgNode, key: str = "gnn.act") -> Callable[[], nn.Module]:
    """What makes the activation that the config key names."""
    return registry.find("act", attrgetter(key)(cfg), key)


def pooling(cfg: CfgNode) -> PoolFunction:
    """The function that ``model.graph_pooling`` names."""
    function = registry.find("pooling", cfg.model.graph_pooling, "model.graph_pooling")
    token = "GraphormerBias" in cfg.dataset.node_encoder_name and cfg.graphormer.use_graph_token
    if function is graph_token_pool and not (cfg.dataset.node_encoder and token):
        raise InputError(
            "model.graph_pooling graph_token needs the token: add +GraphormerBias to "
            "dataset.node_encoder_name, with graphormer.use_graph_token True."
        )
    return function if function in POOLINGS.values() else partial(_as_graphgym_calls, function)


def _as_graphgym_calls(
    function: Callable[[Tensor, Tensor], Tensor], x: Tensor, batch: Tensor | None, graphs: int
) -> Tensor:
    return function(x, x.new_zeros(len(x)).long() if batch is None else batch)
