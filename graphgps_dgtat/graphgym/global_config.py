"""The one adapter to GraphGym's global ``cfg``. No other module reads or writes it.

A registered module gets a width or two, and looks up the rest there. So our config is published
before such code runs. Our own parts go the other way when GraphGym builds them: they read the
current config and data back, whether we or another project put them there.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg as global_cfg
from yacs.config import CfgNode

from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.config.values import as_text, convert
from graphgps_dgtat.config.yaml_file import Entry
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.graphgym import registry

#: What stands for a ``gt`` key in stock GraphGym, which has no such section.
_STOCK_NAMES = {
    "gt.layers": "gnn.layers_mp",
    "gt.dim_hidden": "gnn.dim_inner",
    "gt.n_heads": "gnn.att_heads",
    "gt.dropout": "gnn.dropout",
}
#: The data that modules are being built for.
_dataset: Dataset | None = None


def publish(cfg: CfgNode) -> None:
    """Make ``cfg`` the global config, unless it was read from there."""
    if "is_global" not in vars(cfg):
        global_cfg.update(nest(flatten(cfg)))


@contextmanager
def published(cfg: CfgNode) -> Iterator[None]:
    """As ``publish``, for the length of a block."""
    before = dict(global_cfg)
    publish(cfg)
    try:
        yield
    finally:
        global_cfg.clear()
        global_cfg.update(before)


@contextmanager
def overridden(section: str, **values: Any) -> Iterator[None]:
    """Change keys of one section for the length of a block. Whatever else it writes there stays."""
    before = {key: global_cfg[section][key] for key in values}
    global_cfg[section].update(values)
    try:
        yield
    finally:
        global_cfg[section].update(before)


@contextmanager
def training_run(model: nn.Module, *, seed: int, folder: Path, loss: str) -> Iterator[None]:
    """Set what GraphGPS's ``main.py`` sets before it calls a ``train.mode``."""
    weights = list(model.parameters())
    global_cfg.update(seed=seed, run_dir=str(folder), run_id=int(folder.name))
    global_cfg.update(params=sum(map(torch.numel, weights)), accelerator=str(weights[0].device))
    with overridden("model", loss_fun=loss):
        yield


def set_dataset(dataset: Dataset | None) -> None:
    """Name the data that the next modules are built for."""
    global _dataset
    _dataset = dataset
    if dataset is not None:
        global_cfg.share.update(dim_in=dataset.graphs[0].x.size(1), dim_out=dataset.outputs)


def construct(entry: Callable[..., Any], dataset: Dataset, *args: Any, **kwargs: Any) -> nn.Module:
    """Call a constructor in GraphGym's form, which may look up the data's widths and our parts."""
    global _dataset
    before = _dataset
    set_dataset(dataset)
    try:
        with registry.bare_names():
            return entry(*args, **kwargs)
    finally:
        _dataset = before


def snapshot() -> CfgNode:
    """A copy of the global config, with only the keys that its project has."""
    return global_cfg.clone()


def loss_name() -> str:
    return global_cfg.model.loss_fun


def current_config(
    given: Mapping[str, Any] | None = None, checked: Collection[str] = ()
) -> CfgNode:
    """A whole config of ours, from the global one and from ``given``.

    Another project's keys may hold values that only it knows, so of those only ``checked`` are.
    """
    values = {name: key.default for name, key in registry.KEYS.items()} | flatten(global_cfg)
    if "gt" not in global_cfg:
        values |= {name: values[stock] for name, stock in _STOCK_NAMES.items()}
        values["dataset.split_mode"] = "standard"  # stock GraphGym ignores its own, "random"
    values["train.sampler"] = "full_batch"  # GraphGym's loaders do the batching
    values |= given or {}
    for name, key in registry.KEYS.items():
        if (name.startswith("dgtat.") or name in checked) and values[name] != key.default:
            values[name] = convert(Entry(name, as_text(values[name]), "The config"), key)
    cfg = nest(values)
    vars(cfg)["is_global"] = True
    return cfg


def current_dataset(dim_in: int | None = None, dim_out: int | None = None) -> Dataset:
    """The data to build for. If we have not seen it, one node with ``dim_in`` real features."""
    dim_in = global_cfg.share.dim_in if dim_in is None else dim_in
    if _dataset is not None and _dataset.graphs[0].x.size(1) == dim_in:
        return replace(_dataset, outputs=dim_out or _dataset.outputs)
    section = global_cfg.dataset
    task: Any = "regression" if section.task_type == "regression" else "multiclass"
    graph = Data(x=torch.zeros(1, dim_in), edge_index=torch.zeros(2, 0, dtype=torch.long))
    return Dataset(section.name, [graph], section.task, task, dim_out or 1)
