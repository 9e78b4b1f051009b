"""What is to be predicted: the task that label columns imply, and their values as ``y``.

The recipe is plain JSON: ``task``, ``columns``, ``names`` (of classes or targets), and for
classes ``exact``, ``numeric`` and ``unlabelled``.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own.categories import drop_zero_decimals, learn_names, look_up
from graphgps_dgtat.data.own.numbers import MISSING, is_numeric, read_numbers
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, fold, listing
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_CLASSES = 10_000
#: Whole numbers with gaps between them are taken for classes only up to this many.
_FEW = 10
_FLAGS = {"false": "0", "true": "1", "no": "0", "yes": "1"}
_CURE = "Mend the cell, or list it in dgtat.table.unlabelled."

Recipe = dict[str, Any]


def label_columns(table: Table, options: TableOptions) -> list[str]:
    """The label columns that were asked for, else ``label``, else every ``label_*``."""
    if options.label:
        return [fold(name) for name in options.label if name in table]
    ignored = {fold(name) for name in options.ignore}
    offered = [name for name in table.columns if name not in ignored]
    return ["label"] if "label" in offered else [c for c in offered if c.startswith("label_")]


def learn_labels(table: Table, columns: Sequence[str], options: TableOptions) -> Recipe:
    """Decide the task, unless ``options`` has, and learn the classes."""
    columns = [fold(name) for name in columns]
    if len(columns) == 1 and options.task in (None, "classification"):
        recipe = _learn_classes(table, columns[0], options)
        if recipe is not None:
            return recipe
    values = _targets(table, columns, options)
    if (blank := np.isnan(values).all(axis=0)).any():
        raise InputError(f"{table.source}: column {columns[blank.argmax()]!r} holds no label.")
    flags = np.isin(values[~np.isnan(values)], (0, 1)).all()
    if options.task is None and not flags and _whole(values):
        raise InputError(
            f"{table.source}: the labels in {listing(columns)} are whole numbers, but not all 0 or "
            "1. Set dataset.task_type regression, or name one column in dgtat.table.label."
        )
    several = options.task != "regression" and (flags or options.task)
    return {"task": "multilabel" if several else "regression", "columns": columns, "names": columns}


def read_labels(table: Table, recipe: Recipe, options: TableOptions) -> np.ndarray:
    """``y`` as a ``Dataset`` holds it. Rows are unlabelled where a label column is absent."""
    columns = recipe["columns"]
    blank = {name: pa.nulls(table.rows, pa.float64()) for name in columns}
    table = replace(table, columns=blank | table.columns)
    if recipe["task"] in ("multilabel", "regression"):
        values = _targets(table, columns, options)
        odd = ~np.isnan(values) & ~np.isin(values, (0, 1))
        if recipe["task"] == "multilabel" and odd.any():
            row, at = np.argwhere(odd)[0]
            raise table.error(
                row,
                f"{values[row, at]:g} in column {columns[at]!r} is neither 0 nor 1, as each of "
                "several class labels must be. For quantities, set dataset.task_type regression.",
            )
        return values.astype(np.float32)
    texts, codes = _class_texts(table, columns[0], recipe["numeric"], recipe["unlabelled"])
    found = look_up(recipe["names"], texts, recipe["exact"])
    if unseen := [text for text, at in zip(texts, found, strict=True) if text and at < 0]:
        log.warning("%s: the model has no class %s; not scored", table.source, listing(unseen))
    return found[codes]


def _learn_classes(table: Table, column: str, options: TableOptions) -> Recipe | None:
    """The recipe for one column of classes, or None if it holds quantities."""
    exact = column in map(fold, options.categorical)
    told = exact or options.task == "classification"
    unlabelled = list(options.unlabelled)
    table = replace(table, columns=table.columns | {column: _without(table, column, unlabelled)})
    numeric = not exact and is_numeric(table, column)
    if numeric and not told:
        cure = f"{_CURE} If it is a class, set dataset.task_type classification."
        if not _whole(read_numbers(table, column, options.decimal, cure)):
            return None

    texts, codes = _class_texts(table, column, numeric, unlabelled)
    names = learn_names(column, texts, codes, exact)
    if all(name.removeprefix("-").isdecimal() for name in names):
        names.sort(key=float)
    if numeric and names[:2] == ["-1", "0"] and len(names) > 2:
        log.warning(
            "%s: label -1 is read as no label; if it is a class, list %r in "
            "dgtat.table.categorical",
            table.source,
            column,
        )
        unlabelled.append(names.pop(0))
    if not told:
        _refuse_doubtful(table, column, names, numeric)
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
    if joined := [name for name in names if "|" in name or ";" in name]:
        raise InputError(
            f"{table.source}: {joined[0]!r} in column {column!r} could be one class or several. "
            "Set dataset.task_type classification, or give each label a 0/1 column, label_NAME."
        )


def _class_texts(
    table: Table, column: str, numeric: bool, unlabelled: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    """As ``Table.distinct``, with one spelling for a whole number and "" for no label."""
    texts, codes = table.distinct(column)
    blank = {fold(text) for text in (*unlabelled, *(MISSING if numeric else ()))}
    texts = [_plain_number(text) if numeric else drop_zero_decimals(text) for text in texts]
    return ["" if fold(text) in blank else text for text in texts], codes


def _plain_number(text: str) -> str:
    """``"1.0"``, ``"1,00"`` and ``"1e+00"`` are ``"1"``; ``"007"`` stays as it is."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() and not text.isdecimal() else text


def _targets(table: Table, columns: Sequence[str], options: TableOptions) -> np.ndarray:
    """Float64 ``[rows, columns]``, with NaN for no label."""
    cleaned = {}
    for name in columns:
        cells = pc.ascii_lower(_without(table, name, options.unlabelled))
        flags = pa.array(_FLAGS.values(), cells.type).take(pc.index_in(cells, pa.array(_FLAGS)))
        cleaned[name] = pc.coalesce(flags, cells)
    table = replace(table, columns=table.columns | cleaned)
    return np.stack([read_numbers(table, name, options.decimal, _CURE) for name in columns], axis=1)


def _without(table: Table, column: str, unlabelled: Sequence[str]) -> pa.Array:
    cells = table.text(column)
    blank = pa.array([text.lower() for text in unlabelled], cells.type)
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), blank), pa.scalar("", cells.type), cells)


def _whole(values: np.ndarray) -> bool:
    return bool((np.isnan(values) | (values == np.round(values))).all())
