"""Predictions of a saved run, on the data that it was trained on or on new graphs."""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.results.tables import Table
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.saved import SavedRun, open_run
from graphgps_dgtat.runner.training import choose_device, loop_settings, make_sources
from graphgps_dgtat.training.evaluation import run_splits
from graphgps_dgtat.training.metrics import Scores
from graphgps_dgtat.training.objective import Objective

log = logging.getLogger(__name__)

_NO_ROWS = torch.empty(0, dtype=torch.int64)


@dataclass(frozen=True)
class Predictions:
    """A model's answer for every node, or for every graph, of a data set."""

    dataset: Dataset
    objective: Objective
    #: [rows, outputs]: logits, or regressed values.
    output: Tensor
    #: The rows that were in the run's "train", "val" and "test" part; empty for new data.
    parts: dict[str, Tensor]

    def scores(self, part: str | None = None) -> Scores:
        """The task's metrics on the labelled rows of one of ``parts``, or of all the data."""
        rows = self.parts[part] if part else slice(None)
        return self.objective.scores(self.output[rows], labels(self.dataset)[rows])

    def table(self) -> Table:
        """A header and the rows: id, split, known labels, predictions and probabilities."""
        count = len(self.output)
        columns: dict[str, Sequence[Any]] = {"id": self.dataset.ids or range(count)}
        if self.parts:
            part_of = {row: part for part, rows in self.parts.items() for row in rows.tolist()}
            columns["split"] = [part_of.get(row) for row in range(count)]
        one_class = self.dataset.task in ("multiclass", "binary")
        columns |= self._class_columns() if one_class else self._target_columns()
        filled = {name: cells for name, cells in columns.items() if cells.count(None) < count}
        return [list(filled), *zip(*filled.values(), strict=True)]

    def _class_columns(self) -> dict[str, Sequence[Any]]:
        logits = self.output.double()
        if self.dataset.task == "binary":
            chances = torch.cat([-logits, logits], dim=1).sigmoid()
            chosen = (chances[:, 1] > self.objective.threshold).long()
        else:
            chances, chosen = logits.softmax(dim=1), logits.argmax(dim=1)
        names = self._names(chances.size(1))
        return {
            "label": [names[at] if at >= 0 else None for at in labels(self.dataset).tolist()],
            "prediction": [names[at] for at in chosen.tolist()],
            **{f"p_{name}": _cells(p) for name, p in zip(names, chances.T, strict=True)},
        }

    def _target_columns(self) -> dict[str, Sequence[Any]]:
        names = self._names(self.dataset.outputs)
        columns: dict[str, Sequence[Any]] = {}
        for name, known, answer in zip(names, labels(self.dataset).T, self.output.T, strict=True):
            bare = name if name.removeprefix("label_") in names else name.removeprefix("label_")
            end = f"_{bare}" if len(names) > 1 else ""
            if self.dataset.task == "regression":
                columns |= {f"label{end}": _cells(known), f"prediction{end}": _cells(answer)}
            else:
                chance = answer.double().sigmoid()
                columns[f"label{end}"] = [None if y is None else int(y) for y in _cells(known)]
                columns[f"prediction{end}"] = (chance > self.objective.threshold).long().tolist()
                columns[f"p{end}"] = _cells(chance)
        return columns

    def _names(self, count: int) -> Sequence[str]:
        return self.dataset.label_names or [str(at) for at in range(count)]


def open_for_prediction(
    folder: str | PathLike[str], data: str | None = None, overrides: Sequence[Any] = ()
) -> SavedRun:
    """A saved run, whose ``dataset()`` is the folder or file ``data`` if that is given."""
    run = open_run(folder, overrides)
    if data is None:
        return run
    if not run.data["schema"]:
        raise InputError(
            f"The model was trained on {run.data['name']}, whose features have no column names to "
            "match. --data needs a model that was trained on tables or on an NPZ file."
        )
    return open_run(run.folder, [*overrides, "dataset.name", data])


def predict(run: SavedRun, dataset: Dataset | None = None) -> Predictions:
    """Answer with the run's best weights, for ``dataset`` or else for the data in its config."""
    dataset = run.dataset() if dataset is None else dataset
    check_same_task(run, dataset)
    model = run.model(replace(dataset, schema=run.data["schema"]))
    parts = _parts(run, dataset)

    # Validation and test rows go through in the batches that scored them, for the same bits.
    val, test = parts.get("val", _NO_ROWS), parts.get("test", _NO_ROWS)
    units = torch.arange(dataset.split_rows)
    others = units[~torch.isin(units, torch.cat([val, test]))]
    if node_batches.in_use(run.cfg):  # test rows cost a pass that answers for all nodes
        test, others = torch.cat([test, others]), _NO_ROWS
    numbered = _numbered(pipeline.model_inputs(run.cfg, dataset))
    output = torch.full((len(labels(dataset)), dataset.outputs), torch.nan)
    device, known = choose_device(run.cfg), run.known_labels(dataset)
    for scored in (Split(_NO_ROWS, val, test), Split(_NO_ROWS, _NO_ROWS, others)):
        sources = make_sources(run.cfg, numbered, scored, run.cfg.seed, device=device, known=known)
        for done in run_splits(model, sources).values():
            output[torch.cat(done.targets).cpu()] = torch.cat(done.outputs).float().cpu()

    if dataset.level == "node" and not dataset.transductive:
        parts = {
            part: torch.cat([_NO_ROWS, *(numbered.graphs[at].y for at in graphs.tolist())])
            for part, graphs in parts.items()
        }
    return Predictions(dataset, loop_settings(run.cfg, dataset).objective, output, parts)


def check_same_task(run: SavedRun, dataset: Dataset) -> None:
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


def _parts(run: SavedRun, dataset: Dataset) -> dict[str, Tensor]:
    """The run's split, if ``dataset`` has the content and the split that the run saw."""
    try:
        split = run.split(dataset)
    except InputError:
        log.info(
            "%s counts as new data: it differs from what the model was trained on", dataset.name
        )
        return {}
    return split.parts


def _numbered(dataset: Dataset) -> Dataset:
    """Put each row's number in place of its label, so that a batch tells where its rows go."""
    graphs, rows = [], 0
    for graph in map(copy, dataset.graphs):
        graph.y = torch.arange(rows, rows + len(graph.y))
        rows += len(graph.y)
        graphs.append(graph)
    return replace(dataset, graphs=graphs)


def _cells(values: Tensor) -> list[float | None]:
    """Numbers with no more digits than their precision earns, and None for NaN."""
    show = str if values.dtype == torch.float32 else "{:.9g}".format
    return [None if np.isnan(value) else float(show(value)) for value in values.numpy()]
