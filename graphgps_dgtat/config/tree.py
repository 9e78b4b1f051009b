"""A config as a tree, and as values by dotted name."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from yacs.config import CfgNode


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
