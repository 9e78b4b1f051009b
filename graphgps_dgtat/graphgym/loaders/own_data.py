"""The user's own data: its config keys, and the reader that they choose."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.shipped import SHIPPED
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.data.own.options import Goal, TableOptions
from graphgps_dgtat.errors import InputError

FORMATS = ("CSV", "Parquet", "NPZ")
_EXAMPLE = Path("configs/example")

KEYS = {
    "dgtat.table.id": Key("id", "Own data: the column of node ids."),
    "dgtat.table.source": Key("source", "Own data: the column of the nodes where edges start."),
    "dgtat.table.target": Key("target", "Own data: the column of the nodes where edges end."),
    "dgtat.table.graph": Key("graph", "Own data: the column of graph ids, in a collection."),
    "dgtat.table.split": Key("split", "Own data: the column that says train, val or test."),
    "dgtat.table.label": Key(
        [], "Own data: the columns to predict; if empty, label, or else every label_*.", kind=str
    ),
    "dgtat.table.ignore": Key([], "Own data: columns that are not features.", kind=str),
    "dgtat.table.categorical": Key(
        [], "Own data: columns of categories or classes, taken exactly as written.", kind=str
    ),
    "dgtat.table.unlabelled": Key(
        [], "Own data: texts that, like an empty cell, mean no label.", kind=str
    ),
    "dgtat.table.decimal": Key(
        "auto", "Own data: the decimal mark.", choices=("auto", "point", "comma")
    ),
    "dgtat.table.directed": Key(
        False, "Own data: keep edges one-way, and keep self-loops; otherwise they run both ways."
    ),
    "dgtat.table.standardize": Key(
        False, "Own data: give numeric columns that leave [-1, 1] mean 0 and deviation 1."
    ),
}

#: The task that each value of ``dataset.task_type`` asks of a reader; ``auto`` asks none.
GOALS: dict[str, Goal] = {
    "classification": "classification",
    "classification_binary": "classification",
    "classification_multi": "classification",
    "classification_multilabel": "multilabel",
    "regression": "regression",
}


def load_own(cfg: CfgNode, schema: dict[str, Any] | None = None) -> Dataset:
    """Read the folder or the NPZ file in ``dataset.name``.

    With the ``schema`` of an earlier data set, columns are read as they were there.
    """
    from graphgps_dgtat.data.own.folder import read_folder
    from graphgps_dgtat.data.own.npz import read_npz

    options = TableOptions(task=GOALS.get(cfg.dataset.task_type), **cfg.dgtat.table)
    path = locate(cfg)
    if path.is_dir():
        dataset = read_folder(path, options, schema, preferred_suffix(cfg))
    elif cfg.dataset.format == "NPZ" or path.suffix.lower() == ".npz":
        dataset = read_npz(path, options, schema)
    else:
        raise InputError(f"{path} is a file. Name the folder that holds the nodes and the edges.")
    if schema and not all(len(split.train) and len(split.val) for split in dataset.splits):
        return replace(dataset, splits=())  # new data need not be fit to train on
    return dataset


def preferred_suffix(cfg: CfgNode) -> str:
    """Which file is read where a table is there in several formats."""
    return ".parquet" if cfg.dataset.format == "Parquet" else ".csv"


def scale_outputs(model: nn.Module, dataset: Dataset) -> None:
    """Make a regression on own data answer in the targets' units: mean + deviation · output.

    A new network answers near 0 and moves by about the learning rate, so it would never reach a
    price. Losses and scores stay in the user's units, and the model gains no parameter.
    """
    scale = dataset.schema.get("target_scale")
    if scale is None:
        return

    def rescale(_module: nn.Module, _inputs: object, output: Tensor) -> Tensor:
        return output * output.new_tensor(scale["deviation"]) + output.new_tensor(scale["mean"])

    model.register_forward_hook(rescale)


def locate(cfg: CfgNode) -> Path:
    """``dataset.name`` as it stands, else under the data folder, else the shipped example."""
    name = Path(cfg.dataset.name).expanduser()
    places = list(dict.fromkeys([name, data_root(cfg.dataset.dir) / name]))
    for place in places:
        if place.exists():
            return place
    if name == _EXAMPLE:
        return SHIPPED / name
    raise InputError(
        f"There is no data at {' or '.join(map(str, places))}. Name a folder with nodes.csv and "
        "edges.csv, or an NPZ file."
    )
