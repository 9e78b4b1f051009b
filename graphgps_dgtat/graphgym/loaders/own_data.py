"""The user's own data: its config keys, and the reader that they choose."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.shipped import SHIPPED
from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.data.own.options import Goal, TableOptions
from graphgps_dgtat.data.preprocess import count_edges
from graphgps_dgtat.errors import InputError

FORMATS = ("CSV", "Parquet", "NPZ", "SMILES", "EdgeList", "GraphML", "GML", "GEXF", "TU")
_EXAMPLES = Path("configs/example"), Path("configs/example-molecules.csv")

_TABLE = {
    "id": Key("id", "The column of node ids."),
    "source": Key("source", "The column of the nodes where edges start."),
    "target": Key("target", "The column of the nodes where edges end."),
    "graph": Key("graph", "The column of graph ids, in a collection."),
    "split": Key("split", "The column that says train, val or test."),
    "smiles": Key("smiles", "The column of SMILES strings."),
    "time": Key("", "A column of dates or numbers to split by. Training sees no later edge."),
    "nodes": Key("", "An edge list's table of id, label and features."),
    "label": Key([], "The columns to predict; if empty, label, or else every label_*.", kind=str),
    "features": Key(
        [], "The only feature columns; if empty, all, but none beside SMILES.", kind=str
    ),
    "ignore": Key([], "Columns that are not features.", kind=str),
    "categorical": Key([], "Columns of categories or classes, taken exactly as written.", kind=str),
    "unlabelled": Key([], "Texts that, like an empty cell, mean no label.", kind=str),
    "missing": Key([], "Further texts that mean a gap in a column of numbers.", kind=str),
    "decimal": Key("auto", "The decimal mark.", choices=("auto", "point", "comma")),
    "day_first": Key(
        None, "01/02/2024 is in February. Not set: as other dates show, else ask.", kind=bool
    ),
    "censored": Key(
        "ask",
        "Whether a measurement such as `>10` is used as 10, or dropped.",
        choices=("ask", "use", "drop"),
    ),
    "encoding": Key("", "The text encoding, such as `cp1252`, if need be."),
    "directed": Key(
        None,
        "Edges have a direction, which marks their messages. Not set: as the file says.",
        kind=bool,
    ),
    "comments": Key(
        None, "A line of an edge list such as `#python java` is a comment. Not set: ask.", kind=bool
    ),
    "one_way": Key(False, "Messages go only from source to target."),
    "standardize": Key(True, "Rescale numbers that leave [-1, 1], and skewed targets."),
}
KEYS: dict[str, Key] = flatten(_TABLE, "dgtat.table.")

#: The task that each value of ``dataset.task_type`` asks of a reader; ``auto`` asks none.
GOALS: dict[str, Goal] = {
    "classification": "classification",
    "classification_binary": "classification",
    "classification_multi": "classification",
    "classification_multilabel": "multilabel",
    "regression": "regression",
}


def load_own(
    cfg: CfgNode, schema: dict[str, Any] | None = None, trained: CfgNode | None = None
) -> Dataset:
    """Read the folder or the file in ``dataset.name``.

    With the ``schema`` of an earlier data set, columns are read as they were there, and new nodes
    may be added to the graph of its config, ``trained``.
    """
    from graphgps_dgtat.data.own import formats

    def trained_on() -> formats.Tables:
        assert trained is not None
        return formats.read_tables(
            locate(trained), trained.dataset.format, table_options(trained), schema
        )

    path, options = locate(cfg), table_options(cfg)
    dataset = formats.read(
        path, cfg.dataset.format, options, schema, trained_on if trained else None
    )
    if not (schema or count_edges(dataset.graphs)):
        raise InputError(f"{path} has no edges between different nodes, so there is no graph.")
    return dataset


def table_options(cfg: CfgNode) -> TableOptions:
    section, path = cfg.dataset, locate(cfg)
    keeps_split = section.split_mode == "standard" and not cfg.dgtat.subset
    pairs = section.task if section.task in ("link_pred", "edge") else ""
    options = TableOptions(
        task=GOALS.get(section.task_type), pairs=pairs, keeps_split=keeps_split, **cfg.dgtat.table
    )
    if not options.nodes:
        return options
    beside = path if path.is_dir() else path.parent
    if (nodes := _first_found(options.nodes, beside, data_root(section.dir))) is None:
        raise InputError(f"dgtat.table.nodes names {options.nodes}, which does not exist.")
    return replace(options, nodes=str(nodes))


def choose_encoders(cfg: CfgNode) -> None:
    """Molecules get OGB's encoders, unless the config has chosen one for the nodes."""
    if cfg.dataset.format not in FORMATS or cfg.dataset.node_encoder:
        return
    from graphgps_dgtat.data.own.formats import format_of

    if format_of(Path(cfg.dataset.name), cfg.dataset.format) == "SMILES":
        nodes = "LinearNode" if cfg.dgtat.table.features else "Atom"
        cfg.dataset.update(node_encoder=True, node_encoder_name=nodes, edge_encoder=True)


def scale_outputs(model: nn.Module, dataset: Dataset) -> None:
    """Make a regression on own data answer in the targets' units: mean + deviation · output.

    A new network answers near 0 and moves by about the learning rate, so it would never reach a
    price. Scores stay in the user's units, and the model gains no parameter.
    """
    scale = dataset.schema.get("target_scale")
    if scale is None:
        return

    def rescale(module: nn.Module, _inputs: object, output: Tensor) -> Tensor:
        output = output * output.new_tensor(scale["deviation"]) + output.new_tensor(scale["mean"])
        if "most" in scale and not module.training:
            output = output.clamp(-(most := output.new_tensor(scale["most"])), most)
        return output

    model.register_forward_hook(rescale)


def locate(cfg: CfgNode) -> Path:
    """``dataset.name`` as it stands, else under the data folder, else the shipped example."""
    name, root = cfg.dataset.name, data_root(cfg.dataset.dir)
    if found := _first_found(name, root):
        return found
    if Path(name) in _EXAMPLES:
        return SHIPPED / name
    places = " or ".join(dict.fromkeys([str(Path(name)), str(root / name)]))
    raise InputError(f"There is no data at {places}. Name your folder or file in dataset.name.")


def _first_found(name: str, *folders: Path) -> Path | None:
    path = Path(name).expanduser()
    return next(filter(Path.exists, [path, *(folder / path for folder in folders)]), None)
