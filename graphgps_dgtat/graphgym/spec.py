"""What a model family tells the runner: how to build and feed it."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.global_config import current_config, current_dataset, publish
from graphgps_dgtat.graphgym.loaders.own_data import scale_outputs
from graphgps_dgtat.graphgym.parts import encodings_of, named_encoders, share_batch, split_rows


@dataclass(frozen=True)
class ModelSpec:
    """A network, as it is registered. Each function raises ``InputError`` for what cannot work."""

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
    #: Keys that it looks at, but that change nothing in this config. Unread keys need no listing.
    ignores: Callable[[CfgNode], list[str]] = lambda cfg: []
    #: For a model of this package, the ``model.type`` that means it.
    name: str | None = None

    def make(self, cfg: CfgNode, dataset: Dataset) -> nn.Module:
        """The model, ready to be called. Its config stays published while it trains or predicts."""
        publish(cfg)
        model = self.build(cfg, dataset)
        share_batch(model)
        scale_outputs(model, dataset)
        return model

    def all_encodings(self, cfg: CfgNode) -> list[Encoding]:
        """Its own encodings and those of the encoders that the config names, each once."""
        encoders = (registry.lookup(kind, name) for kind, name, _ in named_encoders(cfg))
        found = self.encodings(cfg) + encodings_of(cfg, encoders)
        return [encoding for at, encoding in enumerate(found) if encoding not in found[:at]]

    def __call__(self, dim_in: int, dim_out: int) -> "Network":
        """The network as GraphGym builds one."""
        cfg = current_config({"model.type": self.name} if self.name else None)
        self.check(cfg)
        return Network(self.make(cfg, current_dataset(dim_in, dim_out)))


class Network(nn.Module):
    """A model that returns what GraphGym expects: a split's predictions and targets."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        return split_rows(self.model(batch), batch)
