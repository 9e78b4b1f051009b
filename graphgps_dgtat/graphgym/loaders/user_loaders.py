"""Data from loaders that users have added with GraphGym's ``register_loader``."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import InMemoryDataset
from torch_geometric.graphgym.register import loader_dict
from yacs.config import CfgNode

from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.graphgym.global_config import publish
from graphgps_dgtat.graphgym.loaders.own_data import FORMATS, GOALS
from graphgps_dgtat.graphgym.registry import is_ours

#: Where GraphGym's loaders put the split of a collection.
_SPLIT_FIELDS = ("train_graph_index", "val_graph_index", "test_graph_index")


def user_loaders(cfg: CfgNode) -> list[Callable[[str, str, str], Any]]:
    """The loaders to ask before this package's own reading, to which ours would lead back."""
    section = cfg.dataset
    known = section.format in ("Generated", *FORMATS) or find(section.format, section.name)
    # GraphGPS's and GRIT's loader answers or raises for everything, and would hide our data.
    skipped = "custom_master_loader" if known else None
    return [load for name, load in loader_dict.items() if name != skipped and not is_ours(load)]


def read_registered(cfg: CfgNode, root: Path) -> Dataset | None:
    """The first answer of a user's loader: PyG graphs, or a finished ``Dataset``."""
    for load in user_loaders(cfg):
        publish(cfg)  # a user's loader reads GraphGym's global config
        found = load(cfg.dataset.format, cfg.dataset.name, str(root))
        if isinstance(found, Dataset):
            return found
        if found is not None:
            return _convert(found, cfg)
    return None


def _convert(graphs: Any, cfg: CfgNode) -> Dataset:
    from graphgps_dgtat.data.own.pyg import from_pyg

    parts = getattr(graphs, "split_idxs", None)  # GraphGPS's place for a split
    if isinstance(graphs, InMemoryDataset) and _SPLIT_FIELDS[0] in graphs._data:
        parts = [getattr(graphs._data, field, []) for field in _SPLIT_FIELDS]
        # They are stored as if there were one graph, so no later graph could be read.
        graphs = copy.copy(graphs)
        graphs.slices = {k: ends for k, ends in graphs.slices.items() if k not in _SPLIT_FIELDS}
    splits = []
    if parts is not None:
        train, val, test = (torch.as_tensor(ids, dtype=torch.int64) for ids in parts)
        splits.append(Split(train, val, test, "the loader's own"))
    goal = GOALS.get(cfg.dataset.task_type)
    return from_pyg(graphs, name=cfg.dataset.name, task=goal, splits=splits)
