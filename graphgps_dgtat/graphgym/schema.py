"""Every config key and every model, gathered from the modules that implement them."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.graphgym import keys, node_batches, upstream
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.graphgym.networks import (
    baselines,
    dgtat,
    gps,
    grandplus,
    grit,
    minibatch,
    options,
    scalable,
    stacked,
    tokengt,
)
from graphgps_dgtat.graphgym.spec import ModelSpec
from graphgps_dgtat.runner import training

_FAMILIES = (dgtat, gps, grit, tokengt, baselines, scalable, grandplus)
_SHARED = (keys, datasets, own_data, training, node_batches, minibatch, inputs, options, stacked)

#: The keys that take effect. Where two modules declare one, the later is the one that counts.
IMPLEMENTED: dict[str, Key] = {
    name: key for module in (*_SHARED, *_FAMILIES) for name, key in module.KEYS.items()
}
KEYS: dict[str, Key] = upstream.KEYS | IMPLEMENTED
REFUSED = upstream.REFUSED.keys() - IMPLEMENTED.keys()

MODELS: dict[str, ModelSpec] = {
    name: minibatch.with_minibatches(stacked.with_stacked(spec))
    for family in _FAMILIES
    for name, spec in family.MODELS.items()
}


def defaults() -> dict[str, Any]:
    """The default of every key, by dotted name."""
    return {name: key.default for name, key in KEYS.items()}


def nest(values: Mapping[str, Any]) -> CfgNode:
    """A config tree that holds copies of values given by dotted name."""
    root = CfgNode()
    for name, value in values.items():
        *sections, last = name.split(".")
        node = root
        for section in sections:
            node = node.setdefault(section, CfgNode())
        node[last] = deepcopy(value)
    return root


def flatten(cfg: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values of a config tree by dotted name."""
    values = {}
    for name, value in cfg.items():
        if isinstance(value, Mapping):
            values.update(flatten(value, f"{prefix}{name}."))
        else:
            values[prefix + name] = value
    return values
