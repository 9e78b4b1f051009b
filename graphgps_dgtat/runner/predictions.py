"""A model's answers for a data set: their scores, and the table that users get."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.scaling import in_model_units, in_users_units
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.results.tables import Table
from graphgps_dgtat.runner.outputs import NO_ROWS
from graphgps_dgtat.training.metrics import Scores
from graphgps_dgtat.training.objective import Objective

_PARTS = ("train", "val", "test")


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
    #: [rows, outputs, 2]: the ends of a regression's intervals.
    interval: Tensor | None = None
    #: [rows, outputs]: the deviation over an ensemble, of the values or the probabilities.
    spread: Tensor | None = None
    #: [rows]: whether a row is unlike any in training.
    unfamiliar: Tensor | None = None

    @property
    def labels(self) -> Tensor:
        return labels(self.dataset)[file_order(self.dataset)]

    def scores(self, part: str = "test") -> Scores:
        """The task's metrics on the labelled rows of one of ``parts``."""
        rows = self.labelled(part)
        output = in_model_units(self.output[rows], self.dataset.schema)
        return self.objective.scores(output, self.labels[rows])

    def labelled(self, part: str) -> Tensor:
        rows = self.parts.get(part, NO_ROWS)
        y = self.labels[rows]
        return rows[~y.isnan().all(dim=1) if y.is_floating_point() else y >= 0]

    def table(self) -> Table:
        """A header and the rows, in the file's order: id, split, labels and predictions."""
        count = len(self.output)
        part_of = {row: part for part in _PARTS for row in self.parts.get(part, NO_ROWS).tolist()}
        columns: dict[str, Sequence[Any]] = {"split": [part_of.get(row) for row in range(count)]}
        one_class = self.dataset.task in ("multiclass", "binary")
        columns |= self._class_columns() if one_class else self._target_columns()
        if self.unfamiliar is not None:
            columns["unfamiliar"] = self.unfamiliar.long().tolist()
        filled = {name: cells for name, cells in columns.items() if cells.count(None) < count}
        return beside_ids(self.dataset, filled)

    def _class_columns(self) -> dict[str, Sequence[Any]]:
        logits = self.output.double()
        if self.dataset.task == "binary":
            chances = torch.cat([-logits, logits], dim=1).sigmoid()
            chosen = self._says_yes(0)
        else:
            chances, chosen = logits.softmax(dim=1), logits.argmax(dim=1)
        names = self._names(chances.size(1))
        written = [*names, *self.dataset.unseen_classes]
        columns: dict[str, Sequence[Any]] = {
            "label": [written[at] if at >= 0 else None for at in self.labels.tolist()],
            "prediction": [names[at] for at in chosen.tolist()],
            **{f"p_{name}": cells_of(p) for name, p in zip(names, chances.T, strict=True)},
        }
        if self.spread is not None:  # of the predicted class's probability
            spread = self.spread.expand_as(chances).gather(1, chosen[:, None])
            columns["spread"] = cells_of(spread[:, 0], 4)
        return columns

    def _target_columns(self) -> dict[str, Sequence[Any]]:
        names = self._names(self.dataset.outputs)
        columns: dict[str, Sequence[Any]] = {}
        y = in_users_units(self.labels, self.dataset.schema)
        if self.dataset.targets is not None:  # with all their digits
            y = self.dataset.targets[file_order(self.dataset)]
        for at, name in enumerate(names):
            bare = name if name.removeprefix("label_") in names else name.removeprefix("label_")
            end, answer = f"_{bare}" if len(names) > 1 else "", self.output[:, at]
            if self.dataset.task == "regression":
                columns[f"label{end}"] = cells_of(y[:, at], 15)
                columns[f"prediction{end}"] = cells_of(answer, 15)
            else:
                known = cells_of(y[:, at])
                columns[f"label{end}"] = [None if y is None else int(y) for y in known]
                columns[f"prediction{end}"] = self._says_yes(at).tolist()
                columns[f"p{end}"] = cells_of(answer.double().sigmoid())
            if self.interval is not None:
                columns[f"lower{end}"] = cells_of(self.interval[:, at, 0], 15)
                columns[f"upper{end}"] = cells_of(self.interval[:, at, 1], 15)
            if self.spread is not None:
                columns[f"spread{end}"] = cells_of(self.spread[:, at], 4)
        return columns

    def _says_yes(self, at: int) -> Tensor:
        threshold = np.broadcast_to(self.objective.threshold, self.output.size(1))[at]
        return (self.output[:, at].double().sigmoid() > threshold).long()

    def _names(self, count: int) -> Sequence[str]:
        return self.dataset.label_names or [str(at) for at in range(count)]


def file_order(dataset: Dataset) -> Tensor:
    """The predicted rows of ``dataset``, as the user's file lists them."""
    rows = dataset.file_rows
    return torch.arange(len(labels(dataset))) if rows is None else rows.argsort()


def beside_ids(dataset: Dataset, columns: dict[str, Sequence[Any]]) -> Table:
    """The columns after the ids. A row that gave no molecule keeps its place, and is blank."""
    if dataset.of_pairs:  # edges go by their ends
        named = {**dataset.name_columns, **columns}
        return [list(named), *zip(*named.values(), strict=True)]
    order = file_order(dataset).tolist()
    keys: dict[str, Sequence[Any]] = {
        "id": [dataset.ids[at] for at in order] if dataset.ids else order
    }
    if dataset.smiles:
        keys["smiles"] = [dataset.smiles[at] for at in order]
    rows = zip(*keys.values(), *columns.values(), strict=True)
    blank = {at: (name, smiles, *[None] * len(columns)) for at, name, smiles in dataset.skipped}
    count = len(keys["id"]) + len(blank)
    names = {name: c for name, c in dataset.name_columns.items() if name not in keys | columns}
    table: list[Sequence[Any]] = [["id", *names, *list(keys)[1:], *columns]]
    for at in range(dataset.added_rows or count):
        id_, *cells = blank.get(at) or next(rows)
        table.append([id_, *(column[at] for column in names.values()), *cells])
    return table


def cells_of(values: Tensor, digits: int = 9) -> list[float | None]:
    """Numbers with no more digits than their precision earns, and None for NaN."""
    show = str if values.dtype == torch.float32 else f"{{:.{digits}g}}".format
    return [None if np.isnan(value) else float(show(value)) for value in values.numpy()]
