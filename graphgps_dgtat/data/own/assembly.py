"""What all readers share: the schema, and the data set whose columns wait for a split.

A schema is plain JSON that is stored with a model, and says how files become its inputs: the
``RULES`` of reading, the ``labels``, and the fitted steps of each table's columns.
"""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset, Level
from graphgps_dgtat.data.own.labels import Labels
from graphgps_dgtat.data.own.table import fold, listing
from graphgps_dgtat.data.splits import labelled_rows
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

Schema = dict[str, Any]

TABLES, MOLECULES = "a folder of tables", "a table of SMILES"
RULES: Schema = {
    "version": 3,
    # Nodes by id and atoms by canonical rank; or "file".
    "order": "canonical",
    # Whether an atom says R or S; or OGB's "tag", which follows the order of its neighbours.
    "chirality": "cip",
    # A drawn split's test part ignores the labels; or all parts are "stratified", or "plain".
    "draw": "blind",
    # Molecules that bring no split get one by scaffold, whatever their stereochemistry.
    "scaffold_by_default": True,
    "scaffold_stereo": False,
    "drop_wild_targets": True,
}


def begin_schema(reader: str, stored: Schema | None) -> Schema:
    """A trained model's schema, unless another reader made it; or else a new one."""
    if stored and stored["reader"] != reader:
        raise InputError(f"The model was trained on {stored['reader']} and cannot take {reader}.")
    return dict(stored or {**RULES, "reader": reader})


def benchmark_schema(task: str, outputs: int, columns: Sequence[str]) -> Schema:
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
    labels: Schema = {"task": task, "columns": columns, "names": columns}
    if of_classes:
        names = [str(at) for at in range(max(2, outputs))]
        labels |= {"names": names, "exact": False, "numeric": True, "unlabelled": []}
    return RULES | {"reader": MOLECULES, "chirality": "tag", "graphs": [], "labels": labels}


def make_dataset(
    name: str, graphs: Sequence[Data], level: Level, labels: Labels, schema: Schema, **fields: Any
) -> Dataset:
    """A data set that needs a fit, unless ``schema`` is a trained model's.

    Args:
        graphs: with their edges and labels.
        fields: ``columns``, and further ones of ``Dataset``.
    """
    task, names = labels.recipe["task"], labels.recipe["names"]
    fields |= {"label_names": names, "unseen_classes": labels.unseen, "needs_fit": True}
    fields["schema"] = {"level": level, "labels": labels.recipe, **schema}
    fields["targets"] = torch.from_numpy(labels.values) if task == "regression" else None
    dataset = Dataset(name, graphs, level, task, 1 if task == "binary" else len(names), **fields)
    rows = f"{graphs[0].num_nodes:,} nodes" if dataset.transductive else f"{len(graphs):,} graphs"
    if dataset.of_pairs:
        rows = f"{graphs[0].num_nodes:,} nodes and {dataset.split_rows:,} edges"
    known = f"{rows}, {len(labelled_rows(dataset)):,} with labels"
    if task == "link_pred":
        log.info("%s: %s; predicting missing links", name, rows)
    else:
        log.info("%s: %s; %s-level %s: %s", name, known, level, task, listing(names))
    return dataset.transformed(dataset.schema) if "labels" in schema else dataset


def digest_of(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
