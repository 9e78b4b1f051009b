"""Two additions to ``import``: a call once a module has loaded, and a second name for a module."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def after_import(name: str, callback: Callable[[ModuleType], object]) -> None:
    """Call ``callback`` with the module ``name``: now if it is loaded, else as soon as it is."""
    if name in sys.modules:
        callback(sys.modules[name])
    else:
        _FINDER.waiting.setdefault(name, []).append(callback)


def add_alias(alias: str, name: str | None) -> None:
    """Let ``import alias`` give the very module ``name``, and ``python -m alias`` run it.

    With no name it gives an empty module, for ``after_import`` to fill.
    """
    _FINDER.aliases[alias] = name


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.aliases: dict[str, str | None] = {}
        self.waiting: dict[str, list[Callable[[ModuleType], object]]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self.aliases:
            target_name = self.aliases[name]
            return ModuleSpec(name, _Alias(target_name) if target_name else _Watched(_Empty()))
        if name not in self.waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader:
            spec.loader = _Watched(spec.loader)
        return spec


class _Alias(Loader):
    def __init__(self, name: str) -> None:
        self.name = name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.name)

    def get_code(self, alias: str) -> Any:
        spec: Any = find_spec(self.name)
        return spec.loader.get_code(self.name)


class _Empty(Loader):
    def exec_module(self, module: ModuleType) -> None:
        pass


class _Watched(Loader):
    def __init__(self, loader: Loader) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self.loader.exec_module(module)
        for callback in _FINDER.waiting.pop(module.__name__, ()):
            callback(module)


_FINDER = _Finder()
sys.meta_path.insert(0, _FINDER)
