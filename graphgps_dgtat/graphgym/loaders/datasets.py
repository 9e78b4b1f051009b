"""The ``dataset.*`` keys: which data is read, by which loader, and how it is prepared."""

import copy
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data, InMemoryDataset
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.values import suggest
from graphgps_dgtat.data import generated, generated_large, preprocess
from graphgps_dgtat.data.benchmarks.benchmark import Benchmark
from graphgps_dgtat.data.benchmarks.catalog import CATALOG, find
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.dataset import Dataset, Split, Task
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.data.pairs import as_links
from graphgps_dgtat.data.subset import subset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.global_config import publish
from graphgps_dgtat.graphgym.loaders.own_data import FORMATS, GOALS, load_own
from graphgps_dgtat.graphgym.loaders.splitting import benchmark_of, check_mode

log = logging.getLogger(__name__)

#: The tasks that each value of ``dataset.task_type`` stands for.
_TASK_TYPES: dict[str, tuple[Task, ...]] = {
    "classification": ("multiclass", "binary", "link", "link_pred"),
    "classification_binary": ("binary", "link", "link_pred"),
    "classification_multi": ("multiclass",),
    "classification_multilabel": ("multilabel",),
    "regression": ("regression",),
    "subtoken_prediction": ("sequence",),
}
_SMALL_GRAPHS: dict[str, Callable[[], Dataset]] = {
    "demo": generated.demo,
    "distant-twins": generated.distant_twins,
    "cube-or-wagner": generated.cube_or_wagner,
}
#: Where GraphGym's loaders put the split of a collection.
_SPLIT_FIELDS = ("train_graph_index", "val_graph_index", "test_graph_index")

KEYS: dict[str, Key] = {
    "dataset.format": Key("PyG", "The family of the data set, or the format of your own files."),
    "dataset.name": Key("Cora", "The data set within that family, or the path of your own files."),
    "dataset.dir": Key("", "The folder of data sets; if empty, `$DGTAT_DATA`, then `datasets/`."),
    "dataset.task": Key(
        "node",
        "What is predicted: the nodes of one graph, many graphs, missing links or edge labels.",
        ("node", "graph", "link_pred", "edge"),
    ),
    "dataset.task_type": Key(
        "auto", "What is predicted; `auto` follows the data.", ("auto", *_TASK_TYPES)
    ),
    "dataset.split_mode": Key(
        "standard",
        "`standard` (the data's own split; else by scaffold for molecules, else drawn), `random`, "
        "`scaffold`, `cv-kfold-K`, `cv-stratifiedkfold-K`, `cv-scaffold-K`, `fixed` or `sliced`.",
    ),
    "dataset.split": Key(
        [0.8, 0.1, 0.1], "Shares, counts or ranges of the training, validation and test parts."
    ),
    "dataset.split_index": Key(0, "Which of several splits or folds is used.", minimum=0),
    "dataset.split_dir": Key("./splits", "No effect: folds are always the same, and not stored."),
    "dataset.slic_compactness": Key(10, "Which superpixels of VOC and COCO are read.", (10, 30)),
    "dgtat.rotate_splits": Key(
        False, "Each repeat also takes the next split. On for folds, if no split index is set."
    ),
    "dgtat.undirected": Key(False, "Symmetrise the edges; drop self-loops and repeated edges."),
    "dgtat.normalize_features": Key(False, "Scale each node's features to an absolute sum of 1."),
    "dgtat.subset": Key(
        0,
        "Nodes or graphs to keep for a quick check, without splits; 0 keeps all.",
        minimum=0,
    ),
}


def check(cfg: CfgNode) -> None:
    """Refuse an unknown data set, or settings that do not fit it, without reading any data."""
    check_mode(cfg)
    if benchmark := benchmark_of(cfg):
        _check_task(cfg, benchmark)
    elif not (cfg.dataset.format in FORMATS or _generator(cfg) or user_loaders(cfg)):
        raise _unknown(cfg)


def at_hand(cfg: CfgNode) -> bool:
    """False for a public data set whose files are not in the data folder."""
    benchmark = benchmark_of(cfg)
    return benchmark is None or benchmark.at_hand(data_root(cfg.dataset.dir))


def load_dataset(cfg: CfgNode, schema: dict[str, Any] | None = None) -> Dataset:
    """Read and prepare the data. With a saved run's ``schema``, own files get its columns."""
    found = _read_registered(cfg, data_root(cfg.dataset.dir)) or read_builtin(cfg, schema)
    if found is None:
        raise _unknown(cfg)
    return prepare(cfg, found)


def synthetic(cfg: CfgNode) -> Dataset | None:
    """A few random graphs in the form of the public data set that is named, if one is."""
    if (benchmark := benchmark_of(cfg)) is None:
        return None
    dataset = benchmark.synthetic()
    if cfg.dataset.task == "link_pred":
        dataset = replace(as_links(dataset), splits=dataset.splits, metric=None)
    return _changed(cfg, dataset)


def prepare(cfg: CfgNode, dataset: Dataset) -> Dataset:
    """Check a data set from any source, and make the changes that the config asks for."""
    if dataset.at_graph_level and cfg.dataset.task == "graph" and "node" not in cfg.gnn.head:
        dataset = dataset.at_graph_level()
    if not dataset.needs_fit:
        check_dataset(dataset)
    if cfg.dgtat.subset:
        dataset = subset(dataset, cfg.dgtat.subset)
    if cfg.dataset.task == "link_pred" and not dataset.of_pairs:
        dataset = as_links(dataset)
    if cfg.dataset.task == "edge" and not dataset.of_pairs:
        raise InputError(f"dataset.task is edge, but the edges of {dataset.name} have no labels.")
    if columns := dataset.columns:
        bare = dataset

        def transform(schema: dict[str, Any]) -> Sequence[Data]:
            made = replace(bare, graphs=columns.transform(schema))
            check_dataset(made)
            return _changed(cfg, made).graphs

        dataset = replace(dataset, columns=replace(columns, transform=transform))
        return dataset if dataset.needs_fit else _changed(cfg, dataset)
    dataset = _changed(cfg, dataset)
    graphs = dataset.graphs
    size = f"{graphs[0].num_nodes:,} nodes" if len(graphs) == 1 else f"{len(graphs):,} graphs"
    log.info(
        "%s: %s, %s directed edges, %d feature(s); %s-level %s task with %d output(s)",
        *(dataset.name, size, f"{preprocess.count_edges(graphs):,}", graphs[0].x.size(1)),
        *(dataset.level, dataset.task, dataset.outputs),
    )
    return dataset


def _changed(cfg: CfgNode, dataset: Dataset) -> Dataset:
    if cfg.dgtat.undirected:
        dataset = preprocess.undirected(dataset)
    if cfg.dgtat.normalize_features:
        dataset = preprocess.normalize_features(dataset)
    # As in GraphGPS, these two encodings take the whole width where there are no features.
    if not any(cfg.get(group, {}).get("enable") for group in ("posenc_LapPE", "posenc_RWSE")):
        dataset = preprocess.pad_featureless(dataset)
    return dataset


def read_builtin(cfg: CfgNode, schema: dict[str, Any] | None = None) -> Dataset | None:
    """The user's files, a generated graph or a public data set; None if it is none of these."""
    if cfg.dataset.format in FORMATS:
        return load_own(cfg, schema)
    if generate := _generator(cfg):
        return generate()
    if benchmark := benchmark_of(cfg):
        return benchmark.load(data_root(cfg.dataset.dir))
    return None


def _generator(cfg: CfgNode) -> Callable[[], Dataset] | None:
    name = cfg.dataset.name
    if cfg.dataset.format != "Generated":
        return None
    if name in generated_large.SIZES or re.fullmatch("hubs-[0-9]+", name):
        return partial(generated_large.by_name, name)
    return _SMALL_GRAPHS.get(name)


def _check_task(cfg: CfgNode, benchmark: Benchmark) -> None:
    task, kind = ("graph", "many graphs") if benchmark.collection else ("node", "one graph")
    if benchmark.task == "link_pred" or (cfg.dataset.task, task) == ("link_pred", "node"):
        task, benchmark = "link_pred", replace(benchmark, task="link_pred")
    if cfg.dataset.task != task:
        raise InputError(
            f"dataset.task is {cfg.dataset.task}, but {benchmark.name} is {kind}. Set it to {task}."
        )
    fitting = [name for name, tasks in _TASK_TYPES.items() if benchmark.task in tasks]
    if cfg.dataset.task_type not in ("auto", *fitting):
        raise InputError(
            f"dataset.task_type is {cfg.dataset.task_type}, but {benchmark.name} is a "
            f"{benchmark.task} task. Set it to {fitting[0]}."
        )


def _unknown(cfg: CfgNode) -> InputError:
    format, name = cfg.dataset.format, cfg.dataset.name
    names = {family: list(rows) for family, rows in CATALOG.items()}
    names["Generated"] = [*_SMALL_GRAPHS, *generated_large.SIZES, "hubs-<nodes>"]
    if format in names:
        return InputError(
            f"dataset.name {name} is not supported with dataset.format {format}: "
            f"use {', '.join(names[format])}.{suggest(name, names[format])}"
        )
    formats = [*names, *FORMATS]
    return InputError(
        f"dataset.format {format} is not supported: use {', '.join(formats)}, or add a loader "
        f"with GraphGym's register_loader.{suggest(format, formats)}"
    )


def user_loaders(cfg: CfgNode) -> list[Callable[[str, str, str], Any]]:
    """The loaders to ask before this package's own reading, to which ours would lead back."""
    section = cfg.dataset
    known = section.format in ("Generated", *FORMATS) or find(section.format, section.name)
    # GraphGPS's and GRIT's loader answers or raises for everything, and would hide our data.
    skipped = "custom_master_loader" if known else None
    return [
        load
        for name, load in registry.table("loader").items()
        if name != skipped and not registry.is_ours(load)
    ]


def _read_registered(cfg: CfgNode, root: Path) -> Dataset | None:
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

    if cfg.dataset.task == "link_pred":  # which needs no labels, and keeps no split of the nodes
        graphs = [graphs] if isinstance(graphs, Data) else graphs
        blank = (copy.copy(g).update({"y": torch.arange(g.num_nodes) % 2}) for g in graphs)
        return from_pyg(blank, name=cfg.dataset.name)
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
