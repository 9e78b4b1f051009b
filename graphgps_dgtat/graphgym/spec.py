"""What a model family tells the harness: how to build and feed it."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding


@dataclass(frozen=True)
class ModelSpec:
    """One value of ``model.type``. Each function raises ``InputError`` for what cannot work."""

    #: Makes the model, whose ``forward(data)`` gives one row per node or per graph. It is called
    #: before the encodings exist, so that a bad combination is refused before any long work.
    build: Callable[[CfgNode, Dataset], nn.Module]
    #: The encodings that the model reads.
    encodings: Callable[[CfgNode], list[Encoding]] = lambda cfg: []
    #: Checks of the config alone, made before any data is loaded.
    check: Callable[[CfgNode], None] = lambda cfg: None
    #: Rough peak bytes of one training step, beyond the data itself.
    memory: Callable[[CfgNode, Dataset], float] = lambda cfg, dataset: 0.0
    #: Whether ``x`` may arrive as a sparse CSR tensor, as bag-of-words features then do.
    sparse_features: bool = False
