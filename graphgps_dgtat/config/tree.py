"""A config as a tree, as values by dotted name, and as a tree that notes which keys are read."""

from collections.abc import Iterator, Mapping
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


class Reads(set[str]):
    """Dotted names. The clones of a watched config add to the same set."""

    def __deepcopy__(self, memo: Any) -> "Reads":
        return self


class _Watched(CfgNode):
    def __getitem__(self, name: str) -> Any:
        vars(self)["reads"].add(vars(self)["prefix"] + name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:  # or ``**section`` would not go through ``__getitem__``
        return super().__iter__()


def watched(tree: Mapping[str, Any], reads: Reads, prefix: str = "") -> CfgNode:
    """An equal config, which adds to ``reads`` each key that is asked for by name."""
    node: Any = _Watched()
    node.__dict__.update(reads=reads, prefix=prefix)
    for name, value in tree.items():
        inner = isinstance(value, Mapping)
        node[name] = watched(value, reads, f"{prefix}{name}.") if inner else value
    return node
