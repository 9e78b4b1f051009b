"""From a table's columns to a float32 matrix, by steps that are fitted on the training rows.

The steps are plain JSON and are stored with the model. There is one for each column::

    {"name": "age", "decimal": ".", "unit": "", "bounds": [-20.0, 130.0],
     "fill": 41.5, "flag_missing": true, "center": 41.5, "scale": 9.2}
    {"name": "city", "categories": ["Lima", "Oslo"], "exact": false}
    {"name": "remark", "left_out": "free text"}
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from graphgps_dgtat.data.own.categories import case_matters, learn_names, look_up, whole_number
from graphgps_dgtat.data.own.numbers import UNKNOWN, is_numeric, read_column
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, check_size, each, fold, listing
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

MAX_CATEGORIES = 1_000
#: A column of more than ten texts is free text if this share of its filled cells differ.
_FREE_TEXT = 0.75
_HINT = (
    "Correct the cell, list it in dgtat.table.missing, or list the column in "
    "dgtat.table.categorical or dgtat.table.ignore."
)

Step = dict[str, Any]


@dataclass(frozen=True)
class Column:
    """One parsed column: float64 numbers with NaN for gaps, or each row's position in ``texts``."""

    #: What parsing showed: the name, and the notation of numbers or whether texts are ``exact``.
    step: Step
    values: np.ndarray
    texts: Sequence[str] | None = None


@dataclass(frozen=True)
class Features:
    """The feature columns of one table, with nothing learned from their values."""

    table: Table
    columns: dict[str, Column] = field(default_factory=dict)
    #: The table's row for each of ours. None for computed columns, which have no cell to look up.
    rows: np.ndarray | None = None

    def reordered(self, rows: np.ndarray) -> "Features":
        columns = {name: replace(c, values=c.values[rows]) for name, c in self.columns.items()}
        return Features(self.table, columns, rows)

    def fit(self, rows: np.ndarray, standardize: bool) -> list[Step]:
        """The steps that these ``rows`` teach."""
        return [_fit(column, rows, standardize) for column in self.columns.values()]

    def transform(self, steps: Sequence[Step]) -> np.ndarray:
        """``[rows, width]``."""
        used = [step for step in steps if "left_out" not in step]
        widths = [1 + s["flag_missing"] if "fill" in s else len(s["categories"]) for s in used]
        check_size(f"The features of {self.table.source}", self.table.rows, sum(widths))
        matrix = np.zeros((self.table.rows, sum(widths)), dtype=np.float32)
        remarks: list[str] = []
        for step, end, width in zip(used, np.cumsum(widths), widths, strict=True):
            column = self.columns.get(step["name"])
            if not column or "left_out" in column.step or ("fill" in step) == bool(column.texts):
                raise InputError(
                    f"{self.table.source}: column {step['name']!r} is absent, or does not hold "
                    f"{'numbers' if 'fill' in step else 'categories'} as it did in training."
                )
            write = self._numbers if "fill" in step else self._categories
            remarks += write(column, step, matrix[:, end - width : end])
        if remarks:
            more = f"\n  and so in {len(remarks) - 5:,} more columns" if len(remarks) > 5 else ""
            log.warning("%s: %s%s", self.table.source, "\n  ".join(remarks[:5]), more)
        return matrix

    def _numbers(self, column: Column, step: Step, out: np.ndarray) -> Iterator[str]:
        gaps = np.isnan(column.values)
        filled = np.where(gaps, step["fill"], column.values)
        bounded = filled.clip(*step["bounds"]) if step["bounds"] else filled
        out[:, 0] = (bounded - step["center"]) / step["scale"]
        if step["flag_missing"]:
            out[:, 1] = gaps
        if self.rows is not None and (count := np.count_nonzero(filled != bounded)):
            row = int(np.abs(filled - bounded).argmax())
            others = f", as are {count - 1:,} other cell(s) of it" if count > 1 else ""
            yield (
                f"{self.table.describe(self.rows[row])}: {filled[row]:.12g} in column "
                f"{step['name']!r} is far outside the training rows' values{others}; it counts as "
                f"{bounded[row]:.4g}"
            )

    def _categories(self, column: Column, step: Step, out: np.ndarray) -> Iterator[str]:
        texts = column.texts or ()
        found = look_up(step["categories"], texts, step["exact"])
        rows = np.flatnonzero(found[column.values] >= 0)
        out[rows, found[column.values[rows]]] = 1
        if unseen := sorted(text for text, at in zip(texts, found, strict=True) if text and at < 0):
            yield (
                f"column {step['name']!r} has {listing(unseen)}, unseen in training and read as "
                "missing"
            )


def read_features(
    table: Table, reserved: Sequence[str], options: TableOptions, steps: Sequence[Step] | None
) -> Features:
    """Parse the columns that are not ``reserved``. Every column that cannot be is named at once.

    Given a trained model's ``steps``, they alone decide which columns are read, and how.
    """
    skipped = {fold(name) for name in (*reserved, *options.ignore)}
    offered = [name for name in table.columns if name not in skipped]
    if options.features:
        offered = [name for name in offered if name in map(fold, options.features)]
    if steps is None:
        columns = each(partial(_parse, table, name, options) for name in offered)
    else:
        used = [step for step in steps if "left_out" not in step]
        columns = each(partial(_parse_as, table, step, options) for step in used)
        if extra := sorted(set(offered) - {step["name"] for step in steps}):
            log.info("%s: the model does not use %s", table.source, listing(extra))
    return Features(table, {c.step["name"]: c for c in columns if c}, np.arange(table.rows))


def _parse(table: Table, name: str, options: TableOptions) -> Column | None:
    gaps, listed = (*UNKNOWN, *options.missing), name in map(fold, options.categorical)
    if not listed and is_numeric(table, name, gaps):
        try:
            values, notation = read_column(table, name, options, _HINT, gaps)
        except InputError:
            if name not in table.texts:
                raise
        else:
            if np.isnan(values).all():
                log.info("%s: left out the empty column %r", table.source, name)
                return None
            return Column({"name": name, **notation}, values)
    column = _texts(table, {"name": name})
    texts = column.texts or []
    count = len(texts) - ("" in texts)
    filled = np.count_nonzero(np.array(list(map(bool, texts)), dtype=bool)[column.values])
    if not listed and count > max(10, _FREE_TEXT * filled):
        log.warning(
            "%s: column %r is left out, since nearly all its texts differ. To keep it, list it in "
            "dgtat.table.categorical.",
            table.source,
            name,
        )
        column.step["left_out"] = "free text"
    elif count > MAX_CATEGORIES:
        raise InputError(
            f"{table.source}: column {name!r} has {count:,} different texts, over the limit of "
            f"{MAX_CATEGORIES:,} categories. Group them, or list it in dgtat.table.ignore."
        )
    else:
        column.step["exact"] = listed or bool(case_matters(texts))
    return column


def _parse_as(table: Table, step: Step, options: TableOptions) -> Column:
    if "categories" in step:
        return _texts(table, step)
    gaps, hint = (*UNKNOWN, *options.missing), "It was one in training."
    return Column(step, read_column(table, step["name"], options, hint, gaps, step)[0])


def _texts(table: Table, step: Step) -> Column:
    """With the texts sorted, so that their positions do not depend on the order of the rows."""
    texts, codes = table.distinct(step["name"])
    plain = [whole_number(text) for text in texts]
    ordered = sorted(set(plain)) or [""]
    return Column(step, look_up(ordered, plain, exact=True)[codes], ordered)


def _fit(column: Column, rows: np.ndarray, standardize: bool) -> Step:
    step, values = column.step, column.values[rows]
    if "left_out" in step:
        return step
    if column.texts:
        return step | {"categories": learn_names(step["name"], column.texts, values, step["exact"])}
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return {"name": step["name"], "left_out": "empty in the training rows"}
    low, high = bounds_of(known, tail=0.01, margin=1)
    usual = known[(low <= known) & (known <= high)]
    # Indicators, shares and embeddings are already of the right size, and zeros keep them sparse.
    small = np.abs(usual).max() <= 1
    mean, scaled = float(usual.mean()), standardize and not small
    return step | {
        "bounds": [min(low, -1.0), max(high, 1.0)] if small else [low, high],
        "fill": mean,
        "flag_missing": len(known) < len(values),
        "center": mean if scaled else 0.0,
        "scale": (float(usual.std()) if np.ptp(usual) else abs(mean)) if scaled else 1.0,
    }


def bounds_of(values: np.ndarray, *, tail: float, margin: float) -> tuple[float, float]:
    """The range of the finite ``values`` without a ``tail`` at each end, made wider on both sides.

    Args:
        tail: a share of the values; at least one of them, if there are ten or more.
        margin: what is added on each side, as a multiple of that range.
    """
    values = np.sort(values[np.isfinite(values)])
    low, high = _inner(values, tail, least=10)
    if low == high and len(others := values[values != low]) > 2:  # as in sparse counts
        ends = _inner(others, tail, least=3)
        low, high = min(low, ends[0]), max(high, ends[1])
    width = (high - low) or max(1.0, abs(low))
    return low - margin * width, high + margin * width


def _inner(ordered: np.ndarray, tail: float, least: int) -> tuple[float, float]:
    cut = int(np.ceil(tail * len(ordered))) if len(ordered) >= least else 0
    return float(ordered[cut]), float(ordered[-1 - cut])
