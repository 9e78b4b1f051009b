"""Activations and poolings."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.nn.activations import ACTIVATIONS
from graphgps_dgtat.nn.heads import POOLINGS, PoolFunction, graph_token_pool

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
