"""Noting which keys of a config are read."""

from collections.abc import Iterator, Mapping
from typing import Any

from yacs.config import CfgNode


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
