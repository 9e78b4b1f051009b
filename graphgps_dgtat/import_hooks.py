"""A call once a module has loaded, so that registering with GraphGym need not import it."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def after_import(name: str, callback: Callable[[ModuleType], object]) -> None:
    """Call ``callback`` with the module ``name``: now if it is loaded, else as soon as it is."""
    if name in sys.modules:
        callback(sys.modules[name])
    else:
        _FINDER.waiting.setdefault(name, []).append(callback)


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[ModuleType], object]]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader:
            spec.loader = _Watched(spec.loader)
        return spec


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
