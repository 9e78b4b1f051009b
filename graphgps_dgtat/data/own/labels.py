"""What is to be predicted: the task that label columns imply, and their values as ``y``.

The recipe is plain JSON: ``task``, ``columns`` and ``names`` (of classes or targets); for classes,
``exact``, ``numeric``, ``unlabelled`` and ``as_written``; for targets, ``notations`` and perhaps an
``offset``. That is fitted on the training rows, taken off each target while it has 64 bits, and
added to each prediction. Skewed targets have ``knees`` in the same way: y is asinh(target / knee).
"""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from graphgps_dgtat.data.dataset import Level
from graphgps_dgtat.data.own.categories import case_matters, learn_names, look_up, whole_number
from graphgps_dgtat.data.own.numbers import MISSING, Notation, is_censored, is_numeric, read_column
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.scaling import in_model_units, knee_of
from graphgps_dgtat.data.own.table import Table, each, first, fold, listing
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_CLASSES = 10_000
#: Whole numbers with gaps between them are taken for classes only up to this many.
_FEW = 10
#: Targets get an offset if they lie this many deviations from 0, where 32 bits would blur them.
_FAR = 1_000
_FLAGS = {"false": "0", "true": "1", "no": "0", "yes": "1"}
_HINT = "Correct the cell, or list it in dgtat.table.unlabelled."

Recipe = dict[str, Any]


@dataclass(frozen=True)
class Labels:
    """The labels of the predicted rows."""

    recipe: Recipe
    #: Int64 classes [rows] with -1 for none, or float64 targets [rows, columns] with NaN.
    values: np.ndarray
    #: The names of the classes that follow those of the recipe.
    unseen: Sequence[str] = ()

    def reordered(self, rows: np.ndarray) -> "Labels":
        return replace(self, values=self.values[rows])

    def as_numbers(self) -> np.ndarray:
        """Float [rows, columns], with NaN for no label."""
        values = self.values
        return values if values.ndim == 2 else np.where(values < 0, np.nan, values)[:, None]

    def as_targets(self, rows: np.ndarray) -> np.ndarray:
        """The same for some rows, with a 0/1 column for each class; at most ten, the commonest."""
        y = self.as_numbers()[rows]
        if self.recipe["task"] == "multiclass":
            counts = np.bincount(self.values[rows][self.values[rows] >= 0])
            y = np.where(np.isnan(y), np.nan, y == np.argsort(-counts, kind="stable")[:10])
        return y[:, :10]

    def fit(self, train: np.ndarray, standardize: bool = True) -> dict[str, Any]:
        """For a regression, the schema's offset, knees and scale of the targets."""
        if self.recipe["task"] != "regression":
            return {}

        def each_column(statistic: Callable[[np.ndarray], Any], y: np.ndarray) -> np.ndarray:
            columns = (known[~np.isnan(known)] for known in y[train].T)
            return np.array([statistic(known) if len(known) else 0.0 for known in columns])

        lowest, deviation = each_column(np.min, self.values), each_column(np.std, self.values)
        fitted = {
            "offset": np.where((np.abs(lowest) > _FAR * deviation) & (deviation > 0), lowest, 0),
            "knees": each_column(knee_of, self.values) * standardize,
        }
        recipe = self.recipe | {key: of.tolist() for key, of in fitted.items() if of.any()}
        y = in_model_units(torch.from_numpy(self.values), {"labels": recipe}).numpy()
        deviation = each_column(np.std, y)
        scale = {"mean": each_column(np.mean, y), "deviation": np.where(deviation, deviation, 1)}
        if "knees" in recipe:  # a little too high a logarithm is far too high an answer
            scale["most"] = each_column(lambda known: np.abs(known).max(), y)
            scale["most"][fitted["knees"] == 0] = np.finfo(np.float32).max
        return {"labels": recipe, "target_scale": {key: of.tolist() for key, of in scale.items()}}

    def transform(self, schema: dict[str, Any]) -> Tensor:
        """``y`` as a ``Dataset`` holds it."""
        y = torch.from_numpy(self.values)
        return y if y.ndim == 1 else in_model_units(y, schema).float()


def read_labels(
    table: Table,
    columns: Sequence[str],
    options: TableOptions,
    recipe: Recipe | None = None,
    tested: np.ndarray | None = None,
) -> Labels:
    """The labels in ``columns``, by a trained model's ``recipe`` if there is one.

    Args:
        tested: true for the rows that the data marks as test, which decide neither the task nor
            the classes.
    """
    if recipe is None:
        hidden = (
            tested if tested is not None and options.keeps_split else np.zeros(table.rows, bool)
        )
        seen = table.with_columns({name: pc.if_else(hidden, None, table[name]) for name in columns})
        recipe = _learn_labels(seen, columns, options)
    absent = [name for name in recipe["columns"] if name not in table]
    table = table.with_columns({name: pa.nulls(table.rows, pa.float64()) for name in absent})
    if recipe["task"] in ("binary", "multiclass"):
        return _read_classes(table, recipe)
    values, _ = _targets(table, recipe["columns"], options, recipe.get("notations", ()))
    if (
        recipe["task"] == "multilabel"
        and (odd := np.isin(values, (0, 1)) == np.isnan(values)).any()
    ):
        row, at = np.argwhere(odd)[0]
        raise table.error(
            row,
            f"{values[row, at]:g} in column {recipe['columns'][at]!r} is neither 0 nor 1, as each "
            "of several class labels must be. For quantities, set dataset.task_type regression.",
        )
    return Labels(recipe, values)


def find_labels(
    nodes: Table, graphs: Table | None, options: TableOptions
) -> tuple[Level, list[str]]:
    """Whose labels are predicted, and the columns that hold them."""
    on_nodes, on_graphs = label_columns(nodes, options), graphs and label_columns(graphs, options)
    if graphs and on_nodes and on_graphs:
        raise InputError(
            f"Both {nodes.source} and {graphs.source} have labels. Rename the column that is "
            "not to be predicted, or name the other in dgtat.table.label."
        )
    if not (on_nodes or on_graphs):
        raise no_label_column(graphs or nodes, options)
    # With any that is in another table, so that its absence from this one is refused.
    asked = (fold(name) for name in options.label if "*" not in name)
    return "graph" if on_graphs else "node", list(dict.fromkeys([*(on_graphs or on_nodes), *asked]))


def no_label_column(table: Table, options: TableOptions) -> InputError:
    return InputError(
        f"{table.source} has no column {listing(options.label or ['label'])}. Name the one to "
        f"predict in dgtat.table.label; there are {listing(table.columns)}."
    )


def label_columns(table: Table, options: TableOptions) -> list[str]:
    """The label columns that were asked for, else ``label``, else every ``label_*``."""
    roles = options.id, options.graph, options.split, options.smiles
    others = {fold(name) for name in (*roles, *options.ignore, *options.features)}
    offered = [name for name in table.columns if name not in others]
    found = []
    for name in map(fold, options.label or ["label" if "label" in offered else "label_*"]):
        pattern = re.sub(r"[\[?]", r"[\g<0>]", name)  # only * is special
        found += [name] if name in table else [c for c in offered if fnmatchcase(c, pattern)]
    return list(dict.fromkeys(found))


def _learn_labels(table: Table, columns: Sequence[str], options: TableOptions) -> Recipe:
    """Decide the task, unless ``options`` has, and learn the classes."""
    columns = [fold(name) for name in columns]
    may_be_classes = len(columns) == 1 and options.task in (None, "classification")
    if may_be_classes and (recipe := _learn_classes(table, columns[0], options)):
        return recipe
    values, notations = _targets(table, columns, options)
    if (blank := np.isnan(values).all(axis=0)).any():
        raise InputError(f"{table.source}: column {columns[blank.argmax()]!r} holds no label.")
    flags = np.isin(values[~np.isnan(values)], (0, 1)).all()
    measured = any(first(is_censored(table.text(name))) is not None for name in columns)
    if options.task is None and len(columns) > 1 and not (flags or measured) and _whole(values):
        raise InputError(
            f"{table.source}: the labels in {listing(columns)} are whole numbers, but not all 0 or "
            "1. Set dataset.task_type regression, or name one column in dgtat.table.label."
        )
    several = options.task != "regression" and (flags or options.task)
    task = "multilabel" if several else "regression"
    return {"task": task, "columns": columns, "names": columns, "notations": notations}


def _read_classes(table: Table, recipe: Recipe) -> Labels:
    (column,) = recipe["columns"]
    texts, codes = _class_texts(table, column, recipe["numeric"], recipe["unlabelled"])
    found = look_up(recipe["names"], texts, recipe["exact"])
    if recipe["numeric"]:  # a new file may spell a class in another way: 1e+00 for 1
        names = [_plain_number(name) for name in recipe["names"]]
        plain = [_plain_number(text) for text in texts]
        as_written = recipe.get("as_written", False)
        if not as_written or len(set(names)) == len(names):
            by_value = look_up(names, plain, recipe["exact"])
            found = np.where((found >= 0) & as_written, found, by_value)
    unseen = sorted({text for text, at in zip(texts, found, strict=True) if text and at < 0})
    if unseen:
        log.warning(
            "%s: the model has no class %s; it counts as a miss", table.source, listing(unseen)
        )
        other = look_up(unseen, texts, exact=True)
        found = np.where(other < 0, found, len(recipe["names"]) + other)
    return Labels(recipe, found[codes], unseen)


def _learn_classes(table: Table, column: str, options: TableOptions) -> Recipe | None:
    """The recipe for one column of classes, or None if it holds quantities."""
    exact = column in map(fold, options.categorical)
    told = exact or options.task == "classification"
    unlabelled = list(options.unlabelled)
    table = table.with_columns({column: _without(table, column, unlabelled)})
    numeric = not exact and is_numeric(table, column)
    if numeric and not told:
        hint = f"{_HINT} If it is a class, set dataset.task_type classification."
        measured = first(is_censored(table.text(column))) is not None
        if measured or not _whole(read_column(table, column, options, hint)[0]):
            return None

    texts, codes = _class_texts(table, column, numeric, unlabelled)
    labelled = np.bincount(codes, minlength=len(texts)) @ np.array(list(map(bool, texts)), int)
    if numeric and not told and len(set(texts)) > max(100, labelled / 5):
        return None  # counts or prices: classes would have more rows each
    if not exact and (twins := case_matters(texts)):
        raise InputError(
            f"{table.source}: {listing(twins)} in column {column!r} could be the same class or "
            "different ones. Spell them alike, or list the column in dgtat.table.categorical."
        )
    names = learn_names(column, texts, codes, exact)
    values = {name: _plain_number(name) if numeric else name for name in names}
    whole = all(value.removeprefix("-").isdecimal() for value in values.values())
    if whole:
        names.sort(key=lambda name: float(values[name]))
    numbers = [values[name] for name in names] if numeric and len(names) > 2 else []
    if {"-100", "0", "1"} <= {*numbers} and "100" not in numbers:  # PyTorch's mark for no label
        unlabelled.append(numbers.pop(at := numbers.index("-100")))
        del names[at]
    below = [number for number in numbers if number.startswith("-")]
    if "0" in numbers and len(numbers) > 2 and below == ["-1"]:
        raise InputError(
            f"{table.source}: -1 in column {column!r} could be a class, or mean that a "
            "row has no label. Set dgtat.table.unlabelled -1 for no label, or "
            f"dgtat.table.categorical {column} for a class."
        )
    if len({values[name] for name in names}) < len(names):
        alike = [name for name in names if list(values.values()).count(values[name]) > 1]
        log.warning("%s: %s are kept apart, as classes of their own", table.source, listing(alike))
    if not told:
        _refuse_doubtful(table, column, [values[name] for name in names], numeric and whole)
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"{table.source}: column {column!r} holds {len(names):,} different labels, and "
            f"classification takes 2 to {MAX_CLASSES:,}. Check it, or dgtat.table.label."
        )
    if gaps := [name for name in names if name.lower() in MISSING]:
        log.warning("%s: %s is a class; see dgtat.table.unlabelled", table.source, listing(gaps))
    return {
        "task": "binary" if len(names) == 2 else "multiclass",
        "columns": [column],
        "names": names,
        "exact": exact,
        "numeric": numeric,
        "unlabelled": unlabelled,
        "as_written": True,
    }


def _refuse_doubtful(table: Table, column: str, names: list[str], numeric: bool) -> None:
    if numeric and len(names) > _FEW:
        numbered = float(names[0]) in (0, 1) and float(names[-1]) <= len(names)
        if not numbered or 2 * len(names) > table.rows:
            raise InputError(
                f"{table.source}: the {len(names):,} different whole numbers in column {column!r} "
                "could be classes or quantities. Set dataset.task_type to classification or "
                "regression."
            )
    if len(names) > max(_FEW, 0.9 * table.rows):
        raise InputError(
            f"{table.source}: nearly every row has its own text in column {column!r}, as names do. "
            f"Name the column to predict in dgtat.table.label; there are {listing(table.columns)}."
        )
    if joined := [name for name in names if "|" in name or ";" in name]:
        raise InputError(
            f"{table.source}: {joined[0]!r} in column {column!r} could be one class or several. "
            "Set dataset.task_type classification, or give each label a 0/1 column, label_NAME."
        )


def _class_texts(
    table: Table, column: str, numeric: bool, unlabelled: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    """As ``Table.distinct``, with "3" for "3.0", and "" for no label."""
    texts, codes = table.distinct(column)
    blank = {fold(text) for text in (*unlabelled, *(MISSING if numeric else ()))}
    texts = [whole_number(re.sub(r"^(-?\d+),0$", r"\1", t) if numeric else t) for t in texts]
    plain = map(_plain_number, texts) if numeric else texts
    gaps = [blank & {fold(text), fold(same)} for text, same in zip(texts, plain, strict=True)]
    return ["" if gap else text for text, gap in zip(texts, gaps, strict=True)], codes


def _plain_number(text: str) -> str:
    """``"1.0"``, ``"1,00"`` and ``"1e+00"`` are ``"1"``; ``"007"`` stays as it is."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() and not text.isdecimal() else text


def _targets(
    table: Table, columns: Sequence[str], options: TableOptions, known: Sequence[Notation] = ()
) -> tuple[np.ndarray, list[Notation]]:
    """Float64 ``[rows, columns]``, with NaN for no label, and each column's notation."""
    cleaned = {}
    for name in columns:
        cells = _without(table, name, options.unlabelled)
        found = pc.index_in(pc.ascii_lower(cells), pa.array(_FLAGS))
        cleaned[name] = pc.coalesce(pa.array(_FLAGS.values(), cells.type).take(found), cells)
    table = table.with_columns(cleaned)
    read = each(
        partial(read_column, table, name, options, _HINT, (), notation)
        for name, notation in zip(columns, known or [{}] * len(columns), strict=True)
    )
    return np.stack([values for values, _ in read], axis=1), [notation for _, notation in read]


def _without(table: Table, column: str, unlabelled: Sequence[str]) -> pa.Array:
    cells = table.text(column)
    blank = pa.array([text.lower() for text in unlabelled], cells.type)
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), blank), pa.scalar("", cells.type), cells)


def _whole(values: np.ndarray) -> bool:
    return bool((np.isnan(values) | (values == np.round(values))).all())
