"""Base classes of our encoders, layers and heads, which give them GraphGym's signatures.

A part's ``build`` makes a plain module, tensors in and out, and our own networks use that. Called
as GraphGym calls it, the class wraps the same module in one that passes a batch along.
"""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.graphgym.init import init_weights
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.global_config import current_config, current_dataset
from graphgps_dgtat.nn.encoders import edge_input
from graphgps_dgtat.nn.names import rename
from graphgps_dgtat.ops.graph.batches import graph_ids


class Part(nn.Module):
    """A registered module that says what it needs."""

    #: Whether it keeps its own initial weights, where GraphGym's ``gnn`` draws all anew.
    keeps_weights: ClassVar[bool] = False
    #: The path to its plain module. State dicts leave it out, so that GraphGPS's checkpoints load.
    wrapper: ClassVar[str] = ""

    @staticmethod
    def build(cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
        """The plain module. ``dim`` is the width that an encoder gives, or that a head takes."""
        raise NotImplementedError

    @staticmethod
    def encodings(cfg: CfgNode) -> list[Encoding]:
        """The encodings that it reads from the batch."""
        return []

    @staticmethod
    def check(cfg: CfgNode) -> None:
        """Raise ``InputError`` for a config that it cannot serve, before any data is loaded."""

    def apply(self, fn: Callable[[nn.Module], None]) -> Any:
        return self if self.keeps_weights and fn is init_weights else super().apply(fn)

    def state_dict(self, *args: Any, prefix: str = "", **kwargs: Any) -> Any:
        state = super().state_dict(*args, prefix=prefix, **kwargs)
        rename(state, prefix + self.wrapper, prefix)
        return state

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        rename(state_dict, prefix, prefix + self.wrapper)
        super()._load_from_state_dict(state_dict, prefix, *args)


class NodeEncoder(Part):
    """Its plain module maps x to [N, dim]."""

    wrapper = "encoder."

    def __init__(self, dim_emb: int) -> None:
        super().__init__()
        self.encoder = self.build(current_config(), current_dataset(), dim_emb)

    def forward(self, batch: Data) -> Data:
        batch.x = self.encoder(batch.x)
        return batch


class EdgeEncoder(Part):
    """Its plain module maps ``edge_attr``, or [E, 0] where there is none, to [E, dim]."""

    wrapper = "encoder."

    def __init__(self, dim_emb: int) -> None:
        super().__init__()
        self.encoder = self.build(current_config(), current_dataset(), dim_emb)

    def forward(self, batch: Data) -> Data:
        batch.edge_attr = self.encoder(edge_input(batch))
        return batch


class Head(Part):
    """Its plain module maps (x, each node's graph, the number of graphs) to the predictions."""

    #: What it predicts for.
    level: ClassVar[str]
    wrapper = "head."

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.head = self.build(current_config(), current_dataset(dim_out=dim_out), dim_in)

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        return split_rows(self.head(batch.x, *graph_ids(batch)), batch)


def split_rows(predictions: Tensor, batch: Data) -> tuple[Tensor, Tensor]:
    """What GraphGym expects of a network: the predictions and targets of ``batch.split``."""
    mask = f"{getattr(batch, 'split', None)}_mask"
    if mask in batch and len(predictions) == len(batch.y) == len(batch[mask]):
        return predictions[batch[mask]], batch.y[batch[mask]]
    return predictions, batch.y


def is_part(entry: Any) -> bool:
    return isinstance(entry, type) and issubclass(entry, Part)


def is_plain(entry: Any) -> bool:
    """Whether ``build`` gives all of the entry. A subclass that only inherits it may do more."""
    return is_part(entry) and "build" in vars(entry)


def named_encoders(cfg: CfgNode) -> list[tuple[str, str, str]]:
    """The encoders that are switched on: each one's kind, name and config key."""
    kinds = (kind for kind in ("node_encoder", "edge_encoder") if cfg.dataset[kind])
    return [(kind, cfg.dataset[f"{kind}_name"], f"dataset.{kind}_name") for kind in kinds]


def named_parts(cfg: CfgNode) -> list[tuple[str, str, str]]:
    """The same, with the layer and the head."""
    others = [("layer", cfg.gnn.layer_type, "gnn.layer_type"), ("head", cfg.gnn.head, "gnn.head")]
    return named_encoders(cfg) + others


def encodings_of(cfg: CfgNode, entries: Iterable[Any]) -> list[Encoding]:
    """What these registered entries read."""
    return [encoding for entry in entries if is_part(entry) for encoding in entry.encodings(cfg)]


def check_parts(cfg: CfgNode, named: Iterable[tuple[str, str, str]]) -> None:
    """Refuse a name that nothing is registered under, and what each part itself refuses."""
    for kind, name, key in named:
        if is_part(entry := registry.find(kind, name, key)):
            entry.check(cfg)
