"""Modules in GraphGym's form, which pass a batch along, inside our networks, which pass tensors.

Before each pass the network lends them one batch. So, as in GraphGym, a head finds there whatever
an encoder has left.
"""

from copy import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.global_config import share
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


class Borrower(nn.Module):
    """Calls ``module`` on the batch that the network has lent, with some fields replaced."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self.batch: Any = None

    def call(self, **fields: Tensor | None) -> Any:
        for name, value in fields.items():
            if value is not None:
                self.batch[name] = value.to_dense()
        return self.module(self.batch)


class BatchEncoder(Borrower):
    def __init__(self, module: nn.Module, field: str) -> None:
        super().__init__(module)
        self.field = field

    def forward(self, features: Tensor) -> Tensor:
        return self.call(**{self.field: features})[self.field]


class BatchHead(Borrower):
    def forward(self, x: Tensor, batch: Any = None, *_: Any) -> Tensor:
        rows = batch if isinstance(batch, Tensor) else None  # graph tokens lengthen it
        return predictions_of(self.call(x=x, batch=rows))


def build_part(kind: str, entry: Any, cfg: CfgNode, dataset: Dataset, dim: int) -> nn.Module:
    """A registered encoder or head as a plain module, whichever form it has."""
    if is_plain(entry):
        return entry.build(cfg, dataset, dim)
    return borrowed(kind, entry, dataset, dim)


def borrowed(kind: str, entry: Any, dataset: Dataset, dim: int) -> Borrower:
    """An encoder or head in GraphGym's form, built as GraphGym would."""
    share(dataset)
    with registry.bare_names():
        if kind == "head":
            return BatchHead(entry(dim_in=dim, dim_out=dataset.outputs))
        return BatchEncoder(entry(dim), "x" if kind == "node_encoder" else "edge_attr")


def borrowers(network: nn.Module) -> list[Borrower]:
    return [module for module in network.modules() if isinstance(module, Borrower)]


def lend_batches(network: nn.Module) -> None:
    """Have ``network(data)`` lend a batch to its modules that need one, for that pass."""
    if borrowers(network):
        network.register_forward_pre_hook(lambda model, args: _lend(model, whole_batch(args[0])))
        network.register_forward_hook(lambda model, *_: _lend(model, None))


def _lend(network: nn.Module, batch: Data | None) -> None:
    for module in borrowers(network):
        module.batch = batch
