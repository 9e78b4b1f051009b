"""What was made of the user's columns and classes, and what of it cannot be learned or scored."""

import logging
from collections import defaultdict
from functools import partial
from textwrap import indent
from typing import Any

import numpy as np
import torch
from tabulate import tabulate
from torch import Tensor

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.own.scaling import bounds_of, knee_of
from graphgps_dgtat.data.own.table import listing
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

_SHOWN_CLASSES = 12
_PARTS = {"train": "training", "val": "validation", "test": "test"}


def overview(dataset: Dataset, split: Split) -> str:
    """A plain table: each column's kind, then each class's count in each part of the split."""
    kinds = defaultdict(list)
    for table in ("nodes", "edges", "repeats", "graphs"):
        for step in dataset.schema.get(table, ()):
            kinds[table, _kind(step)].append(step["name"])
    logarithmic = ", on a logarithmic scale" * ("knees" in dataset.schema["labels"])
    kinds["label", dataset.task + logarithmic] = dataset.schema["labels"]["columns"]
    read_as = [(kind, f"{of}: {listing(names, 6)}") for (of, kind), names in kinds.items()]
    parts = _labels_by_part(dataset, split)
    if dataset.task == "link_pred":
        heading, cells = "Rows", [[f"{len(y):,}"] for y in parts.values()]
        read_as.pop()
    elif dataset.task in ("multiclass", "binary"):
        heading, cells = "Class", [[f"{n:,}" for n in _counts(dataset, y)] for y in parts.values()]
    elif dataset.task == "regression":
        heading = "Labelled"
        cells = [[f"{n:,}" for n in y.isfinite().sum(0).tolist()] for y in parts.values()]
    else:
        heading = "Yes/no"
        cells = [[f"{(c == 1).sum()}/{(c == 0).sum()}" for c in y.T] for y in parts.values()]
    names = [repr(name[:40]) for name in dataset.label_names or ()]
    rows = list(zip(names, *cells, strict=True))[:_SHOWN_CLASSES]
    show, sides = partial(tabulate, tablefmt="plain", disable_numparse=True), ["right"] * len(parts)
    lines = [show(read_as, ["Read as", "Columns"])] if read_as else []
    lines.append(show(rows, [heading, *parts], colalign=["left", *sides]))
    more = f"\nand {len(names) - _SHOWN_CLASSES:,} more" * (len(names) > _SHOWN_CLASSES)
    return indent("\n".join(lines) + more, "  ")


def check_labels(dataset: Dataset, split: Split) -> None:
    """Refuse training rows of one class, and warn of what a part lacks."""
    names = dataset.label_names or ()
    for part, y in _labels_by_part(dataset, split).items():
        rows = f"The {_PARTS[part]} rows ({split.origin})"
        verb = "learned" if part == "train" else "scored"
        if dataset.task in ("multiclass", "binary"):
            absent = [name for name, n in zip(names, _counts(dataset, y), strict=True) if not n]
            if part == "train" and len(names) - len(absent) < 2:
                raise InputError(
                    f"{rows} hold only one class, and lack {listing(absent)}. Move rows of "
                    "another class into that part, or set dataset.split_mode random."
                )
            if absent:
                log.warning("%s lack the class %s: it cannot be %s", rows, listing(absent), verb)
        elif (part, dataset.task) == ("train", "regression") or dataset.task == "multilabel":
            known = (column[column.isfinite()] for column in y.T)
            flat = [name for name, c in zip(names, known, strict=True) if len(c.unique()) < 2]
            if flat:
                log.warning("%s do not vary in %s: it cannot be %s", rows, listing(flat), verb)


def _kind(step: dict[str, Any]) -> str:
    if "encodings" in step:
        labelled = len(step["encodings"][0]) > 1
        return f"{len(step['categories']):,} categories, by count{' and mean label' * labelled}"
    if "categories" in step:
        return f"{len(step['categories']):,} categories"
    if "left_out" in step:
        return f"left out: {step['left_out']}"
    if "time" in step:
        order = {True: ", day first", False: ", month first", None: ""}[step["day_first"]]
        parts = ", ".join(["trend"] * step["trend"] + step["cycles"]) or "no feature"
        return f"{'dates' if step['time'] == 'date' else 'times'}{order}: {parts}"
    skewed = "quantiles" in step
    notes = {
        f"in {step.get('unit')}": step.get("unit"),
        "decimal comma": step.get("decimal") == ",",
        "skewed, made normal" if skewed else "standardised": step["center"] or step["scale"] != 1,
        f"gaps filled with the {'median' if skewed else 'mean'}": step["flag_missing"],
    }
    return ", ".join(["numbers", *(note for note, holds in notes.items() if holds)])


def _labels_by_part(dataset: Dataset, split: Split) -> dict[str, Tensor]:
    parts = {part: rows for part, rows in split.parts.items() if len(rows)}
    if dataset.level != "node" or dataset.transductive:
        y = labels(dataset)
        return {part: y[rows] for part, rows in parts.items()}
    graphs = dataset.graphs
    return {part: torch.cat([graphs[at].y for at in rows.tolist()]) for part, rows in parts.items()}


def _counts(dataset: Dataset, y: Tensor) -> list[int]:
    classes = len(dataset.label_names or ())
    return y[y >= 0].bincount(minlength=classes)[:classes].tolist()


def without_wild_targets(dataset: Dataset, split: Split) -> Split:
    """Leave out, and name, the training and validation rows whose target is far from all others.

    One such row would outweigh the rest in a squared error. Test rows all stay.
    """
    owner = torch.arange(dataset.split_rows)
    if dataset.level == "node" and not dataset.transductive:
        owner = owner.repeat_interleave(torch.tensor([len(graph.y) for graph in dataset.graphs]))
    trains, validates = (torch.isin(owner, ids).numpy() for ids in (split.train, split.val))
    wild = np.zeros(len(owner), dtype=bool)
    for name, y in zip(dataset.label_names or (), labels(dataset).numpy().T, strict=True):
        if np.isfinite(y[trains]).sum() < 20:
            continue
        low, high = bounds_of(y[trains], tail=0.001, margin=10)
        if knee := knee_of(y[trains]):  # a long tail is no mistake
            low, high = knee * np.sinh(
                bounds_of(np.arcsinh(y[trains] / knee), tail=0.001, margin=1)
            )
        for row in np.flatnonzero((trains | validates) & ((y < low) | (y > high))).tolist():
            wild[row] = True
            log.warning(
                "%s, row %r: %.12g in column %r is far from all other targets. It is left out of "
                "training and validation.",
                *(dataset.name, dataset.ids[row] if dataset.ids else row, y[row], name),
            )
    train, val = (ids[~torch.isin(ids, owner[wild])] for ids in (split.train, split.val))
    return Split(train, val, split.test, split.origin)
