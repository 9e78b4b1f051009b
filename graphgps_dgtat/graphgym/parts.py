"""Encoders, layers and heads between two calling conventions.

GraphGym's modules pass a batch along, and ours pass tensors. A ``Part`` puts a plain module of ours
into GraphGym's form, and a ``Wrapper`` does the reverse. In each pass a network's wrappers all get
the same batch. So, as in GraphGym, a head finds there whatever an encoder has left.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym.init import init_weights
from torch_geometric.graphgym.models.layer import new_layer_config
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.global_config import construct, current_config, current_dataset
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

    @classmethod
    def of(cls, build: Callable[[CfgNode, Dataset, int], nn.Module], **attributes: Any) -> type:
        """The subclass whose plain module ``build`` makes."""
        return type(cls.__name__, (cls,), {"build": staticmethod(build), **attributes})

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


class Encoder(Part):
    wrapper = "encoder."

    def __init__(self, dim_emb: int) -> None:
        super().__init__()
        self.encoder = self.build(current_config(), current_dataset(), dim_emb)


class NodeEncoder(Encoder):
    """Its plain module maps x to [N, dim]."""

    def forward(self, batch: Data) -> Data:
        return batch.update({"x": self.encoder(batch.x)})


class EdgeEncoder(Encoder):
    """Its plain module maps ``edge_attr``, or [E, 0] where there is none, to [E, dim]."""

    def forward(self, batch: Data) -> Data:
        return batch.update({"edge_attr": self.encoder(edge_input(batch))})


class Head(Part):
    """Its plain module maps (x, each node's graph, the number of graphs) to the predictions."""

    #: What it predicts for.
    level: ClassVar[str] = "graph"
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


def whole_batch(data: Data) -> Data:
    """A copy that GraphGym's modules may write to, and of which their heads return every row."""
    batch = copy(data)
    if not isinstance(batch, Batch):
        batch.batch = data.edge_index.new_zeros(data.num_nodes)
        batch.num_graphs = 1
    batch.split = "all"
    batch.all_mask = torch.ones_like(batch.batch, dtype=torch.bool)
    return batch


def predictions_of(output: Any) -> Tensor:
    return output if isinstance(output, Tensor) else output[0]


class Wrapper(nn.Module):
    """Calls ``module`` on the batch of the current pass, with some fields replaced."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self.batch: Any = None
        #: Whether a network already sets ``batch``.
        self.connected = False

    def call(self, **fields: Tensor | None) -> Any:
        for name, value in fields.items():
            if value is not None:
                self.batch[name] = value.to_dense()
        return self.module(self.batch)


class BatchEncoder(Wrapper):
    def __init__(self, module: nn.Module, field: str) -> None:
        super().__init__(module)
        self.field = field

    def forward(self, features: Tensor) -> Tensor:
        return self.call(**{self.field: features})[self.field]


class BatchHead(Wrapper):
    def forward(self, x: Tensor, batch: Any = None, *_: Any) -> Tensor:
        rows = batch if isinstance(batch, Tensor) else None  # graph tokens lengthen it
        if len(x) < self.batch.num_nodes:  # a mini-batch, whose seed nodes come first
            self.batch = self.batch.subgraph(torch.arange(len(x), device=x.device))
        return predictions_of(self.call(x=x, batch=rows))


class BatchConv(Wrapper):
    """The layer ``name``, by default that of ``gnn.layer_type``, called as a convolution.

    The ``first`` of a stack puts the edge features on the batch, where later ones find them.
    """

    def __init__(
        self, cfg: CfgNode, dataset: Dataset, first: bool, name: str | None = None
    ) -> None:
        entry, dim = registry.lookup("layer", name or cfg.gnn.layer_type), cfg.gnn.dim_inner
        super().__init__(build_layer(entry, cfg, dataset, dim, edge_dim=dim))
        self.first = first

    def forward(self, x: Tensor, edge_index: Tensor, e: Tensor | None) -> Tensor:
        return self.call(x=x, edge_index=edge_index, edge_attr=e if self.first else None).x


def build_part(kind: str, entry: Any, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    """A registered encoder or head as a plain module, whichever form it has."""
    if is_part(entry) and "build" in vars(entry):  # a subclass that only inherits it may do more
        return entry.build(cfg, dataset, dim)
    return wrap_part(kind, entry, dataset, dim)


def wrap_part(kind: str, entry: Any, dataset: Dataset, dim: int) -> Wrapper:
    """An encoder or head in GraphGym's form, built as GraphGym would."""
    if kind == "head":
        return BatchHead(construct(entry, dataset, dim_in=dim, dim_out=dataset.outputs))
    field = "x" if kind == "node_encoder" else "edge_attr"
    return BatchEncoder(construct(entry, dataset, dim), field)


def build_layer(entry: Any, cfg: CfgNode, dataset: Dataset, dim: int, edge_dim: int) -> nn.Module:
    """A layer in GraphGym's form that keeps the width ``dim``."""
    layer_config = new_layer_config(dim, dim, 1, has_act=False, has_bias=True, cfg=cfg)
    return construct(entry, dataset, replace(layer_config, edge_dim=edge_dim))


def wrappers(network: nn.Module) -> list[Wrapper]:
    return [module for module in network.modules() if isinstance(module, Wrapper)]


def share_batch(network: nn.Module) -> None:
    """Have ``network(data)`` give one batch to its wrappers, unless an inner network does."""
    if new := [module for module in wrappers(network) if not module.connected]:
        network.register_forward_pre_hook(lambda net, args: _set_batch(net, whole_batch(args[0])))
        network.register_forward_hook(lambda net, *_: _set_batch(net, None))
    for module in new:
        module.connected = True


def _set_batch(network: nn.Module, batch: Data | None) -> None:
    for module in wrappers(network):
        module.batch = batch
