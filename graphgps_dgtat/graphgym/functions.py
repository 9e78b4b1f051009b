"""Activations and poolings."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.nn.activations import ACTIVATIONS
from graphgps_dgtat.nn.heads import POOLINGS, PoolFunction

registry.register_ours("act", ACTIVATIONS)
registry.register_ours("pooling", POOLINGS)


def act(cfg: CfgNode, key: str = "gnn.act") -> Callable[[], nn.Module]:
    """What makes the activation that the config key names."""
    return registry.find("act", attrgetter(key)(cfg), key)


def pooling(cfg: CfgNode) -> PoolFunction:
    """The function that ``model.graph_pooling`` names."""
    function = registry.find("pooling", cfg.model.graph_pooling, "model.graph_pooling")
    return function if function in POOLINGS.values() else partial(_as_graphgym_calls, function)


def _as_graphgym_calls(
    function: Callable[[Tensor, Tensor], Tensor], x: Tensor, batch: Tensor | None, graphs: int
) -> Tensor:
    return function(x, x.new_zeros(len(x)).long() if batch is None else batch)
