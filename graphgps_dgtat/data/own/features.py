"""From columns to a float32 matrix, by a recipe that is learned once and kept with the run.

A recipe is plain JSON: a list with one of these for each column::

    {"name": "age", "fill": 41.5, "center": 41.5, "scale": 9.2, "flag_missing": true}
    {"name": "city", "categories": ["Lima", "Oslo"], "exact": false}
"""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgps_dgtat.data.own.categories import drop_zero_decimals, learn_names, look_up
from graphgps_dgtat.data.own.numbers import is_numeric, read_numbers
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, check_size, fold, listing
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_CATEGORIES = 1_000
_CURE = "Mend or empty the cell, or list the column in dgtat.table.categorical or .ignore."

Recipe = list[dict[str, Any]]


def read_features(
    table: Table, reserved: Sequence[str], options: TableOptions, recipe: Recipe | None
) -> tuple[np.ndarray, Recipe]:
    """Features ``[rows, width]`` from the columns not ``reserved``, and the recipe for them.

    Given a ``recipe``, it alone decides which columns are read, and how.
    """
    skipped = {fold(name) for name in (*reserved, *options.ignore)}
    offered = [name for name in table.columns if name not in skipped]
    if recipe is None:
        categorical = {fold(name) for name in options.categorical}
        numbers = {
            name: read_numbers(table, name, options.decimal, _CURE)
            for name in offered
            if name not in categorical and is_numeric(table, name)
        }
        if empty := {name for name, values in numbers.items() if np.isnan(values).all()}:
            log.info("%s: left out the empty columns %s", table.source, listing(sorted(empty)))
            numbers = {name: values for name, values in numbers.items() if name not in empty}
        recipe = [
            _learn_numbers(name, numbers[name], options.standardize)
            if name in numbers
            else _learn_categories(table, name, exact=name in categorical)
            for name in offered
            if name not in empty
        ]
    else:
        numbers = {
            step["name"]: read_numbers(
                table, step["name"], options.decimal, "It was one in training."
            )
            for step in recipe
            if "fill" in step
        }
        if extra := sorted(set(offered) - {step["name"] for step in recipe}):
            log.info("%s: the model does not use %s", table.source, listing(extra))
    _describe(table, recipe, numbers)
    return _fill_matrix(table, recipe, numbers), recipe


def _learn_numbers(name: str, values: np.ndarray, standardize: bool) -> dict[str, Any]:
    known = values[~np.isnan(values)]
    mean = float(known.mean())
    # Indicators, shares and embeddings are already of the right size, and zeros keep them sparse.
    scaled = standardize and np.abs(known).max() > 1
    return {
        "name": name,
        "fill": mean,
        "center": mean if scaled else 0.0,
        "scale": float(known.std()) if scaled and np.ptp(known) > 0 else 1.0,
        "flag_missing": len(known) < len(values),
    }


def _learn_categories(table: Table, name: str, exact: bool) -> dict[str, Any]:
    texts, codes = table.distinct(name)
    if (count := len(texts) - ("" in texts)) > MAX_CATEGORIES:
        raise InputError(
            f"{table.source}: column {name!r} has {count:,} different texts, over the limit of "
            f"{MAX_CATEGORIES:,} categories. Group them, or list it in dgtat.table.ignore."
        )
    if count == table.rows > 10:
        log.warning("%s: no two rows share a %r; see dgtat.table.ignore", table.source, name)
    names = learn_names(name, [drop_zero_decimals(text) for text in texts], codes, exact)
    return {"name": name, "categories": names, "exact": exact}


def _fill_matrix(table: Table, recipe: Recipe, numbers: dict[str, np.ndarray]) -> np.ndarray:
    widths = [
        1 + step["flag_missing"] if "fill" in step else len(step["categories"]) for step in recipe
    ]
    check_size(f"The features of {table.source}", table.rows, sum(widths))
    matrix = np.zeros((table.rows, sum(widths)), dtype=np.float32)
    start = 0
    for step, width in zip(recipe, widths, strict=True):
        if "fill" in step:
            values = numbers.pop(step["name"])
            gaps = np.isnan(values)
            filled = np.where(gaps, step["fill"], values)
            matrix[:, start] = (filled - step["center"]) / step["scale"]
            if step["flag_missing"]:
                matrix[:, start + 1] = gaps
        else:
            positions = _category_positions(table, step)
            rows = np.flatnonzero(positions >= 0)
            matrix[rows, start + positions[rows]] = 1
        start += width
    return matrix


def _category_positions(table: Table, step: dict[str, Any]) -> np.ndarray:
    texts, codes = table.distinct(step["name"])
    found = look_up(step["categories"], [drop_zero_decimals(t) for t in texts], step["exact"])
    if unseen := [text for text, at in zip(texts, found, strict=True) if text and at < 0]:
        log.warning(
            "%s: column %r has %s, unseen in training and read as missing",
            table.source,
            step["name"],
            listing(unseen),
        )
    return found[codes]


def _describe(table: Table, recipe: Recipe, numbers: dict[str, np.ndarray]) -> None:
    kinds = {
        "numeric columns": list(numbers),
        "categorical columns": [step["name"] for step in recipe if "categories" in step],
        "standardised": [
            step["name"] for step in recipe if step.get("center") or step.get("scale", 1) != 1
        ],
        "gaps filled with the mean": [
            name for name, values in numbers.items() if np.isnan(values).any()
        ],
    }
    parts = [f"{kind}: {listing(names)}" for kind, names in kinds.items() if names]
    log.info("%s: %s rows; %s", table.source, f"{table.rows:,}", "; ".join(parts) or "no features")
