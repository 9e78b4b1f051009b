"""Modules in GraphGym's form, which pass a batch along, inside our networks, which pass tensors.

In each pass they all get the same batch. So, as in GraphGym, a head finds there whatever an encoder
has left.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym.models.layer import new_layer_config
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym.global_config import construct
from graphgps_dgtat.graphgym.parts import is_plain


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


def build_part(kind: str, entry: Any, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    """A registered encoder or head as a plain module, whichever form it has."""
    if is_plain(entry):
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
