"""This package's loader, networks and loop, as another GraphGym project calls them.

Such a project has its own ``main.py`` and its own global ``cfg``, which lacks most of our keys.
GraphGym hands a network only two widths and a loop only its loaders, so the loader remembers the
data for both.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.graphgym.config import cfg as host_cfg
from torch_geometric.utils import index_to_mask
from yacs.config import CfgNode

from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import keys, schema
from graphgps_dgtat.graphgym.config import read_config
from graphgps_dgtat.graphgym.encoders import inputs
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.graphgym.networks import dgtat
from graphgps_dgtat.graphgym.networks.registered import RegisteredNetwork
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.training.loop import fit

PREFIX = "dgtat"

_OUR_FORMATS = ("Generated", *own_data.FORMATS)
#: What stands for a ``gt`` key in stock GraphGym, which has no such section.
_STOCK_NAMES = {
    "gt.layers": "gnn.layers_mp",
    "gt.dim_hidden": "gnn.dim_inner",
    "gt.n_heads": "gnn.att_heads",
    "gt.dropout": "gnn.dropout",
}


@dataclass
class _Loaded:
    dataset: Dataset
    encoded: Dataset
    split: Split


_latest: _Loaded | None = None


def load(format: str, name: str, directory: str) -> InMemoryDataset | None:
    """The encoded data with one split, if the model, a part or the format is ours; else None."""
    global _latest
    _latest = None
    ours = host_cfg.model.type.startswith(PREFIX) and host_cfg.model.type in schema.MODELS
    names = host_cfg.dataset.node_encoder_name, host_cfg.dataset.edge_encoder_name
    has_parts = PREFIX in (*names, host_cfg.gnn.layer_type, host_cfg.gnn.head)
    if not (ours or has_parts or format in _OUR_FORMATS):
        return None
    cfg = adopt({"dataset.format": format, "dataset.name": name, "dataset.dir": directory})
    datasets.check(cfg)
    encodings = dgtat.encodings(cfg) if has_parts else []
    if ours:
        spec = schema.MODELS[cfg.model.type]
        spec.check(cfg)
        encodings = spec.encodings(cfg)
    if benchmark := find(format, name):  # not through the host's loader, whose layout differs
        dataset = datasets.prepare(cfg, benchmark.load(data_root(directory)))
    else:
        dataset = datasets.load_dataset(cfg)
    split = datasets.choose_split(cfg, dataset, cfg.seed, cfg.dataset.split_index)
    _latest = _Loaded(dataset, encode(dataset, encodings), split)
    return _in_memory(_latest.encoded, split)


def loaded_edge_features() -> int:
    """The width of ``edge_attr`` in the data that was loaded last; GraphGym does not pass it on."""
    return _latest.dataset.graphs[0].num_edge_features if _latest else 0


class Network(nn.Module):
    """A model of ours that returns what GraphGym expects: a split's predictions and targets."""

    def __init__(self, model_type: str, dim_in: int, dim_out: int) -> None:
        super().__init__()
        cfg = adopt({"model.type": model_type})
        schema.MODELS[model_type].check(cfg)
        loaded = _latest and _latest.dataset.graphs[0].x.size(1) == dim_in
        dataset = _latest.dataset if _latest and loaded else _stand_in(cfg, dim_in, dim_out)
        self.model = pipeline.build_model(cfg, dataset)

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        predictions = self.model(batch)
        mask = f"{getattr(batch, 'split', None)}_mask"
        if mask in batch:
            return predictions[batch[mask]], batch.y[batch[mask]]
        return predictions, batch.y


def train(
    loggers: Sequence[Any], loaders: Sequence[Any], model: nn.Module, optimizer: Any, scheduler: Any
) -> None:
    """Train with our loop, into ``cfg.run_dir``; the arguments are those that GraphGPS passes.

    Only the model is used: the loop makes its own batches, parameter groups and schedule.
    """
    if _latest is None:
        raise InputError(
            f"train.mode {PREFIX} needs data from the loader {PREFIX}: choose a model.type that "
            f"starts with {PREFIX}, or one of the formats {', '.join(_OUR_FORMATS)}."
        )
    cfg = adopt({}, with_training=True)
    training.check(cfg)
    training.check_task(cfg, _latest.dataset)
    network = model.model if isinstance(getattr(model, "model", None), Network) else model
    fit(
        network.model if isinstance(network, Network) else RegisteredNetwork(model),
        training.make_sources(cfg, _latest.encoded, _latest.split, cfg.seed),
        training.loop_settings(cfg, _latest.dataset),
        seed=cfg.seed,
        folder=Path(host_cfg.run_dir),
    )


def adopt(given: dict[str, Any], with_training: bool = False) -> CfgNode:
    """A whole config of ours, checked key by key, from the host's and from ``given``."""
    theirs = schema.flatten(host_cfg)
    if "gt" not in host_cfg:
        theirs |= {name: theirs[stock] for name, stock in _STOCK_NAMES.items()}
        del theirs["dataset.split_mode"]  # stock GraphGym ignores it, and its default is "random"
    del theirs["gnn.dim_inner"]  # follows gt.dim_hidden
    wanted = keys.KEYS | datasets.KEYS | inputs.KEYS | (training.KEYS if with_training else {})
    values = {
        name: value
        for name, value in theirs.items()
        if name in wanted or (name.startswith("dgtat.") and name in schema.KEYS)
    }
    return read_config(None, [item for pair in (values | given).items() for item in pair])


def _stand_in(cfg: CfgNode, dim_in: int, dim_out: int) -> Dataset:
    """The outline of data that came from elsewhere, with float features."""
    graph = Data(x=torch.zeros(1, dim_in), edge_index=torch.zeros(2, 0, dtype=torch.long))
    if cfg.dataset.task_type == "regression":
        return Dataset(cfg.dataset.name, [graph], cfg.dataset.task, "regression", dim_out)
    return Dataset(cfg.dataset.name, [graph], cfg.dataset.task, "multiclass", dim_out)


def _in_memory(dataset: Dataset, split: Split) -> InMemoryDataset:
    """The data as GraphGym takes it: masks on a single graph, or graph ids beside a collection."""
    parts = {part: ids for part, ids in split.parts.items() if len(ids)}
    graphs = list(dataset.graphs)
    result = InMemoryDataset()
    if dataset.transductive:
        masks = {
            f"{part}_mask": index_to_mask(ids, graphs[0].num_nodes) for part, ids in parts.items()
        }
        result.data, result.slices = result.collate([copy(graphs[0]).update(masks)])
    else:
        joined, result.slices = result.collate(graphs)
        result.data = joined.update({f"{part}_graph_index": ids for part, ids in parts.items()})
    return result
