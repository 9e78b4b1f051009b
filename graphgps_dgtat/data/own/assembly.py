"""The last steps that all readers share: clean edges, given splits, and the log."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import coalesce

from graphgps_dgtat.data.dataset import Dataset, Level, Split
from graphgps_dgtat.data.own.table import fold, listing
from graphgps_dgtat.data.splits import labelled_rows, labels
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Version 2 added the notation of numbers, labels as written, and the targets' offset.
SCHEMA_VERSION = 2
MOLECULES = "a table of SMILES"


def check_schema(schema: dict[str, Any], reader: str) -> None:
    """Refuse what another reader, or another version of this one, learned."""
    if schema.get("version") not in range(1, SCHEMA_VERSION + 1):
        raise InputError(
            f"The saved columns are in format {schema.get('version')}, and this version reads "
            f"formats up to {SCHEMA_VERSION}. Train again, or use the version that saved them."
        )
    if schema["reader"] != reader:
        raise InputError(f"The model was trained on {schema['reader']} and cannot take {reader}.")


def benchmark_schema(task: str, outputs: int, columns: Sequence[str]) -> dict[str, Any]:
    """What reads a table of SMILES for a model that was trained on a built-in set of molecules.

    Args:
        columns: where the table has the labels, if it has them.
    """
    of_classes = task in ("binary", "multiclass")
    count = 1 if of_classes else outputs
    if columns and len(columns) != count:
        raise InputError(f"dgtat.table.label names {len(columns)} columns; the model has {count}.")
    usual = ["label"] if count == 1 else [f"label_{at}" for at in range(count)]
    columns = [fold(name) for name in columns] or usual
    labels: dict[str, Any] = {"task": task, "columns": columns, "names": columns}
    if of_classes:
        names = [str(at) for at in range(max(2, outputs))]
        labels |= {"names": names, "exact": False, "numeric": True, "unlabelled": []}
    return {"version": SCHEMA_VERSION, "reader": MOLECULES, "graphs": [], "labels": labels}


def target_offset(schema: dict[str, Any]) -> Tensor:
    """What was taken off the targets before they were cut to 32 bits; mostly 0."""
    return torch.tensor(schema.get("labels", {}).get("offset", 0), dtype=torch.float64)


def in_users_units(values: Tensor, schema: dict[str, Any]) -> Tensor:
    """Targets or outputs with their offset put back, in 64 bits if they have one."""
    return values + offset if (offset := target_offset(schema)).any() else values


def make_graph(x: np.ndarray, edges: np.ndarray, edge_x: np.ndarray, directed: bool) -> Data:
    """Join node features ``[N, F]``, edges ``[2, E]`` and their features ``[E, G]``.

    Repeated edges become one, with the mean of their features. Unless ``directed``, each edge
    runs both ways and self-loops go. Edges come sorted by target. With F = 0, ``x`` is ones.
    """
    index, features = torch.from_numpy(edges), torch.from_numpy(edge_x)
    loops = 0
    if not directed:
        proper = index[0] != index[1]
        loops = len(proper) - int(proper.sum())
        index, features = index[:, proper], features[proper]
        index, features = torch.cat([index, index.flip(0)], 1), features.repeat(2, 1)
    index, edge_attr = coalesce(
        index, features if features.size(1) else None, len(x), reduce="mean", sort_by_row=False
    )
    kept = index.size(1) // (1 if directed else 2)
    log.info(
        "%s edges read, %s %s edges kept (%s repeats merged, %s self-loops dropped)",
        f"{edges.shape[1]:,}",
        f"{kept:,}",
        "directed" if directed else "undirected",
        f"{edges.shape[1] - loops - kept:,}",
        f"{loops:,}",
    )
    nodes = torch.from_numpy(x) if x.shape[1] else torch.ones(len(x), 1)
    return Data(x=nodes, edge_index=index, edge_attr=edge_attr, num_nodes=len(x))


def given_split(masks: Sequence[np.ndarray], origin: str = "given") -> Split:
    """The split that a training, a validation and a test mask describe."""
    train, val, test = (torch.from_numpy(np.flatnonzero(mask)) for mask in masks)
    return Split(train, val, test, origin)


def make_dataset(
    name: str,
    graphs: Sequence[Data],
    level: Level,
    splits: Sequence[Split],
    schema: dict[str, Any],
    ids: Sequence[str] | None = None,
) -> Dataset:
    """The data set whose task is in ``schema["labels"]``."""
    task, names = schema["labels"]["task"], schema["labels"]["names"]
    dataset = Dataset(
        name=name,
        graphs=graphs,
        level=level,
        task=task,
        outputs=1 if task == "binary" else len(names),
        splits=splits,
        ids=ids,
        label_names=names,
        schema={"version": SCHEMA_VERSION, "level": level, **schema},
    )
    if task == "regression" and "target_scale" not in schema:
        dataset.schema["target_scale"] = _target_scale(dataset)
    rows = f"{graphs[0].num_nodes:,} nodes" if dataset.transductive else f"{len(graphs):,} graphs"
    known = f"{len(labelled_rows(dataset)):,}"
    log.info(
        "%s: %s, %s with labels; %s-level %s: %s", name, rows, known, level, task, listing(names)
    )
    return dataset


def _target_scale(dataset: Dataset) -> dict[str, list[float]]:
    """The targets' means and deviations; over the training rows, if the data brings a split."""
    y = labels(dataset)
    if dataset.splits and len(train := dataset.splits[0].train):
        graphs = (dataset.graphs[at].y for at in train.tolist())
        y = y[train] if dataset.transductive else torch.cat(list(graphs))
    mean = y.double().nanmean(dim=0).nan_to_num()
    deviation = (y - mean).square().nanmean(dim=0).sqrt()
    return {"mean": mean.tolist(), "deviation": deviation.where(deviation > 0, 1).tolist()}
