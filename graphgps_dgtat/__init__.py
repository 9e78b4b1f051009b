"""Decoupled Graph Triple Attention Networks. Importing the package registers it with GraphGym.

Torch takes seconds to import, so nothing here does: a name is loaded when it is first used, and the
registration happens as soon as GraphGym is imported, before or after this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.import_hooks import after_import

if TYPE_CHECKING:
    from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
    from graphgps_dgtat.graphgym.samplers import register_sampler, register_score_term
    from graphgps_dgtat.models.dgtat import DGTAT
    from graphgps_dgtat.nn.block import BlockOptions
    from graphgps_dgtat.nn.dgtat.conv import DGTATConv
    from graphgps_dgtat.nn.dgtat.layer import DGTATLayer
    from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
    from graphgps_dgtat.nn.dgtat.terms import ScoreTerm
    from graphgps_dgtat.runner.model import Model, fit, load

__version__ = "0.2.0"

__all__ = [
    "DGTAT",
    "AddDGTATEncodings",
    "AttentionOptions",
    "BlockOptions",
    "DGTATConv",
    "DGTATLayer",
    "InputError",
    "Model",
    "ScoreTerm",
    "Sizes",
    "fit",
    "load",
    "register_sampler",
    "register_score_term",
]

_HOMES = {
    "DGTAT": "models.dgtat",
    "AddDGTATEncodings": "encodings.dgtat",
    "AttentionOptions": "nn.dgtat.options",
    "BlockOptions": "nn.block",
    "DGTATConv": "nn.dgtat.conv",
    "DGTATLayer": "nn.dgtat.layer",
    "Model": "runner.model",
    "fit": "runner.model",
    "load": "runner.model",
    "ScoreTerm": "nn.dgtat.terms",
    "Sizes": "nn.dgtat.options",
    "register_sampler": "graphgym.samplers",
    "register_score_term": "graphgym.samplers",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


after_import("torch_geometric.graphgym", lambda _: import_module(f"{__name__}.runner"))
