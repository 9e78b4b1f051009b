"""Predictions of a saved run, on the data that it was trained on or on new graphs."""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.own.assembly import benchmark_schema, in_users_units, target_offset
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.results.tables import Table
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.embeddings import embeddings_of
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.runner.saved import SavedRun, open_run
from graphgps_dgtat.runner.training import loop_settings, make_sources
from graphgps_dgtat.training.evaluation import run_splits
from graphgps_dgtat.training.metrics import Scores
from graphgps_dgtat.training.objective import Objective

log = logging.getLogger(__name__)

_PARTS = ("train", "val", "test")
_NO_ROWS = torch.empty(0, dtype=torch.int64)


@dataclass(frozen=True)
class Predictions:
    """A model's answer for every node, or for every graph, of a data set."""

    dataset: Dataset
    objective: Objective
    #: [rows, outputs]: logits, or regressed values, in the order of the user's file.
    output: Tensor
    #: The rows that were in the run's "train", "val" and "test" part. Rows that it has not seen
    #: are "new", or "new train" and so on if the data has a split. Empty if it cannot tell.
    parts: dict[str, Tensor]

    @property
    def labels(self) -> Tensor:
        return labels(self.dataset)[_file_order(self.dataset)]

    def scores(self, part: str = "test") -> Scores:
        """The task's metrics on the labelled rows of one of ``parts``."""
        rows = self.labelled(part)
        output = self.output[rows] - target_offset(self.dataset.schema)
        return self.objective.scores(output, self.labels[rows])

    def labelled(self, part: str) -> Tensor:
        rows = self.parts.get(part, _NO_ROWS)
        y = self.labels[rows]
        return rows[~y.isnan().all(dim=1) if y.is_floating_point() else y >= 0]

    def table(self) -> Table:
        """A header and the rows, in the file's order: id, split, labels and predictions."""
        count = len(self.output)
        part_of = {row: part for part in _PARTS for row in self.parts.get(part, _NO_ROWS).tolist()}
        columns: dict[str, Sequence[Any]] = {"split": [part_of.get(row) for row in range(count)]}
        one_class = self.dataset.task in ("multiclass", "binary")
        columns |= self._class_columns() if one_class else self._target_columns()
        filled = {name: cells for name, cells in columns.items() if cells.count(None) < count}
        return _beside_ids(self.dataset, filled)

    def _class_columns(self) -> dict[str, Sequence[Any]]:
        logits = self.output.double()
        if self.dataset.task == "binary":
            chances = torch.cat([-logits, logits], dim=1).sigmoid()
            chosen = (chances[:, 1] > self.objective.threshold).long()
        else:
            chances, chosen = logits.softmax(dim=1), logits.argmax(dim=1)
        names = self._names(chances.size(1))
        written = [*names, *self.dataset.unseen_classes]
        return {
            "label": [written[at] if at >= 0 else None for at in self.labels.tolist()],
            "prediction": [names[at] for at in chosen.tolist()],
            **{f"p_{name}": _cells(p) for name, p in zip(names, chances.T, strict=True)},
        }

    def _target_columns(self) -> dict[str, Sequence[Any]]:
        names = self._names(self.dataset.outputs)
        columns: dict[str, Sequence[Any]] = {}
        y = in_users_units(self.labels, self.dataset.schema)
        for name, known, answer in zip(names, y.T, self.output.T, strict=True):
            bare = name if name.removeprefix("label_") in names else name.removeprefix("label_")
            end = f"_{bare}" if len(names) > 1 else ""
            if self.dataset.task == "regression":
                columns |= {
                    f"label{end}": _cells(known, 15),
                    f"prediction{end}": _cells(answer, 15),
                }
            else:
                chance = answer.double().sigmoid()
                columns[f"label{end}"] = [None if y is None else int(y) for y in _cells(known)]
                columns[f"prediction{end}"] = (chance > self.objective.threshold).long().tolist()
                columns[f"p{end}"] = _cells(chance)
        return columns

    def _names(self, count: int) -> Sequence[str]:
        return self.dataset.label_names or [str(at) for at in range(count)]


def open_for_prediction(
    folder: str | PathLike[str],
    data: str | None = None,
    overrides: Sequence[Any] = (),
    *,
    unfinished: bool = False,
) -> SavedRun:
    """A saved run, whose ``dataset()`` is the folder or file ``data`` if that is given."""
    run = open_run(folder, overrides, unfinished=unfinished)
    if data is None:
        return run
    schema, changes = run.data["schema"], ["dataset.name", data]
    if not schema:
        section = run.cfg.dataset
        if not (section.node_encoder and "Atom" in section.node_encoder_name):
            raise InputError(
                f"The model was trained on {run.data['name']}, whose features have no column names "
                "to match. --data needs a model that was trained on tables, on other files of your "
                "own, or on molecules with OGB's features."
            )
        schema = benchmark_schema(run.data["task"], run.data["outputs"], run.cfg.dgtat.table.label)
        changes += ["dataset.format", "SMILES"]
    elif (nodes := run.cfg.dgtat.table.nodes) and "dgtat.table.nodes" not in overrides[::2]:
        if schema.get("nodes") and Path(data).is_file():
            log.warning("The nodes' features are from %s; dgtat.table.nodes names others", nodes)
        else:
            changes += ["dgtat.table.nodes", ""]
    run = open_run(run.folder, [*overrides, *changes], unfinished=unfinished)
    return replace(
        run, data=run.data | {"schema": schema, "label_names": schema["labels"]["names"]}
    )


def predict(run: SavedRun, dataset: Dataset | None = None) -> Predictions:
    """Answer with the run's best weights, for ``dataset`` or else for the data in its config."""
    dataset = as_the_model_reads(run, dataset or run.dataset())
    model = run.model(dataset)
    parts = _parts(run, dataset)
    numbered = _numbered(pipeline.model_inputs(run.cfg, dataset))
    output = in_users_units(
        _outputs(run, model, numbered, parts, run.known_labels(dataset)), run.data["schema"]
    )
    if dataset.level == "node" and not dataset.transductive:
        parts = {
            part: torch.cat([_NO_ROWS, *(numbered.graphs[at].y for at in graphs.tolist())])
            for part, graphs in parts.items()
        }
    order = _file_order(dataset)
    position = order.argsort()
    parts = {part: position[rows] for part, rows in parts.items()}
    return Predictions(dataset, loop_settings(run.cfg, dataset).objective, output[order], parts)


def average(runs: Sequence[SavedRun], dataset: Dataset) -> Predictions:
    """The mean of the runs' probabilities, or of their regressed values.

    A row is in "train" if any run trained on it, and else in "val" if any validated on it.
    """
    answers = [predict(run, dataset) for run in runs]
    outputs = torch.stack([answer.output for answer in answers])
    if dataset.task == "regression":
        output = outputs.mean(dim=0)
    elif dataset.task in ("multiclass", "sequence"):
        output = outputs.log_softmax(dim=-1).logsumexp(dim=0)
    else:
        output = logsigmoid(outputs).logsumexp(dim=0) - logsigmoid(-outputs).logsumexp(dim=0)
    log.info("Averaged %d run(s)", len(runs))
    parts, taken = {}, _NO_ROWS
    for part in answers[0].parts if all(answer.parts for answer in answers) else ():
        rows = torch.cat([answer.parts.get(part, _NO_ROWS) for answer in answers]).unique()
        parts[part], taken = rows[~torch.isin(rows, taken)], torch.cat([taken, rows])
    return replace(answers[0], output=output, parts=parts)


def embeddings(run: SavedRun, dataset: Dataset) -> Tensor:
    """``[rows, width]``: what the model's last linear map reads, for each node or graph."""
    dataset = as_the_model_reads(run, dataset)
    unscaled = {key: value for key, value in run.data["schema"].items() if key != "target_scale"}
    model = run.model(replace(dataset, schema=unscaled))
    numbered = _numbered(pipeline.model_inputs(run.cfg, dataset))
    parts, known = _parts(run, dataset), run.known_labels(dataset)
    vectors = embeddings_of(model, partial(_outputs, run, model, numbered, parts, known))
    return vectors[_file_order(dataset)]


def embedding_table(run: SavedRun, dataset: Dataset) -> Table:
    """A header and the rows: each id, and the numbers of its embedding."""
    vectors = embeddings(run, dataset)
    return _beside_ids(dataset, {f"e{at}": _cells(column) for at, column in enumerate(vectors.T)})


def _outputs(
    run: SavedRun,
    model: nn.Module,
    numbered: Dataset,
    parts: dict[str, Tensor],
    known: Tensor | None,
) -> Tensor:
    """What the model gives for every row, in the rows' order."""
    # Validation and test rows go through in the batches that scored them, for the same bits.
    val, test = parts.get("val", _NO_ROWS), parts.get("test", _NO_ROWS)
    units = torch.arange(numbered.split_rows)
    others = units[~torch.isin(units, torch.cat([val, test]))]
    if node_batches.in_use(run.cfg):  # test rows cost a pass that answers for all nodes
        test, others = torch.cat([test, others]), _NO_ROWS
    rows, outputs = [], []
    for scored in (Split(_NO_ROWS, val, test), Split(_NO_ROWS, _NO_ROWS, others)):
        sources = make_sources(
            run.cfg, numbered, scored, run.cfg.seed, device=choose_device(run.cfg), known=known
        )
        for done in run_splits(model, sources).values():
            rows += done.targets
            outputs += done.outputs
    return torch.cat(outputs).float().cpu()[torch.cat(rows).cpu().argsort()]


def _file_order(dataset: Dataset) -> Tensor:
    """The predicted rows of ``dataset``, as the user's file lists them."""
    rows = dataset.file_rows
    return torch.arange(len(labels(dataset))) if rows is None else rows.argsort()


def _beside_ids(dataset: Dataset, columns: dict[str, Sequence[Any]]) -> Table:
    """The columns after the ids. A row that gave no molecule keeps its place, and is blank."""
    order = _file_order(dataset).tolist()
    keys: dict[str, Sequence[Any]] = {
        "id": [dataset.ids[at] for at in order] if dataset.ids else order
    }
    if dataset.smiles:
        keys["smiles"] = [dataset.smiles[at] for at in order]
    rows = zip(*keys.values(), *columns.values(), strict=True)
    blank = {at: (name, smiles, *[None] * len(columns)) for at, name, smiles in dataset.skipped}
    count = len(keys["id"]) + len(blank)
    return [[*keys, *columns], *(blank.get(at) or next(rows) for at in range(count))]


def as_the_model_reads(run: SavedRun, dataset: Dataset) -> Dataset:
    """``dataset`` with the run's scales and categories, unless it is of another task."""
    if dataset.task in ("link", "sequence"):
        raise InputError(
            f"{dataset.name} is a {dataset.task} task, for which there is no table of predictions. "
            f"The run's scores are in {run.folder / 'record.json'}."
        )

    def describe(level: str, task: str, names: Sequence[str] | None) -> str:
        return f"{level}-level {task}" + (f" ({', '.join(names[:8])})" if names else "")

    saved = run.data["level"], run.data["task"], list(run.data["label_names"] or ())
    given = dataset.level, dataset.task, list(dataset.label_names or ())
    if saved != given:
        raise InputError(
            f"The model was trained on {run.data['name']}, a {describe(*saved)} task, but "
            f"{dataset.name} is a {describe(*given)} task."
        )
    dataset = dataset.transformed(run.data["schema"])
    return dataset if dataset.columns else replace(dataset, schema=run.data["schema"])


def _parts(run: SavedRun, dataset: Dataset) -> dict[str, Tensor]:
    """``Predictions.parts``, as nodes of a single graph or as whole graphs."""
    try:
        parts = run.split(dataset).parts
    except InputError as error:
        log.info("%s No score is given, since it might count training rows.", error)
        return {}
    rows = torch.arange(dataset.split_rows)
    new = rows[~torch.isin(rows, torch.cat(list(parts.values())))]
    own = run.own_split(dataset)
    for part, marked in own.parts.items() if own else ():
        parts[f"new {part}"], new = new[torch.isin(new, marked)], new[~torch.isin(new, marked)]
    return parts | {"new": new}


def _numbered(dataset: Dataset) -> Dataset:
    """Put each row's number in place of its label, so that a batch tells where its rows go."""
    graphs, rows = [], 0
    for graph in map(copy, dataset.graphs):
        graph.y = torch.arange(rows, rows + len(graph.y))
        rows += len(graph.y)
        graphs.append(graph)
    return replace(dataset, graphs=graphs)


def _cells(values: Tensor, digits: int = 9) -> list[float | None]:
    """Numbers with no more digits than their precision earns, and None for NaN."""
    show = str if values.dtype == torch.float32 else f"{{:.{digits}g}}".format
    return [None if np.isnan(value) else float(show(value)) for value in values.numpy()]
