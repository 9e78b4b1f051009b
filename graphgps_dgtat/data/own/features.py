"""From columns to a float32 matrix, by a recipe that is learned once and kept with the run.

A recipe is plain JSON: a list with one of these for each column::

    {"name": "age", "fill": 41.5, "center": 41.5, "scale": 9.2, "flag_missing": true,
     "decimal": ".", "unit": ""}
    {"name": "city", "categories": ["Lima", "Oslo"], "exact": false}
    {"name": "remark"}

The last is free text, which is left out.
"""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgps_dgtat.data.own.categories import drop_zero_decimals, learn_names, look_up
from graphgps_dgtat.data.own.numbers import UNKNOWN, is_numeric, read_column
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, check_size, fold, listing
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_CATEGORIES = 1_000
#: A column of more than ten texts is free text if this share of its filled cells differ.
_FREE_TEXT = 0.75
_CURE = (
    "Mend the cell, list it in dgtat.table.missing, or list the column in dgtat.table.categorical "
    "or dgtat.table.ignore."
)

Recipe = list[dict[str, Any]]


def read_features(
    table: Table, reserved: Sequence[str], options: TableOptions, recipe: Recipe | None
) -> tuple[np.ndarray, Recipe]:
    """Features ``[rows, width]`` from the columns not ``reserved``, and the recipe for them.

    Given a ``recipe``, it alone decides which columns are read, and how.
    """
    skipped = {fold(name) for name in (*reserved, *options.ignore)}
    offered = [name for name in table.columns if name not in skipped]
    if options.features:
        offered = [name for name in offered if name in map(fold, options.features)]
    gaps, numbers = (*UNKNOWN, *options.missing), {}
    if recipe is None:
        recipe, categorical = [], {fold(name) for name in options.categorical}
        for name in offered:
            if name in categorical or not is_numeric(table, name, gaps):
                recipe.append(_learn_categories(table, name, exact=name in categorical))
                continue
            values, notation = read_column(table, name, options.decimal, _CURE, gaps)
            if np.isnan(values).all():
                log.info("%s: left out the empty column %r", table.source, name)
            else:
                numbers[name] = values
                recipe.append({**_learn_numbers(name, values, options.standardize), **notation})
    else:
        cure = "It was one in training."
        for step in recipe:
            if "fill" in step:
                name = step["name"]
                numbers[name] = read_column(table, name, options.decimal, cure, gaps, step)[0]
        if extra := sorted(set(offered) - {step["name"] for step in recipe}):
            log.info("%s: the model does not use %s", table.source, listing(extra))
    used = [step for step in recipe if "fill" in step or "categories" in step]
    return _fill_matrix(table, used, numbers), recipe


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
    count = len(texts) - ("" in texts)
    filled = table.rows - (np.count_nonzero(codes == texts.index("")) if "" in texts else 0)
    if not exact and count > max(10, _FREE_TEXT * filled):
        log.warning(
            "%s: column %r is left out, since nearly all its texts differ. To keep it, list it in "
            "dgtat.table.categorical.",
            table.source,
            name,
        )
        return {"name": name}
    if count > MAX_CATEGORIES:
        raise InputError(
            f"{table.source}: column {name!r} has {count:,} different texts, over the limit of "
            f"{MAX_CATEGORIES:,} categories. Group them, or list it in dgtat.table.ignore."
        )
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
