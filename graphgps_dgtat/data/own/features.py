"""From a table's columns to a float32 matrix, by steps that are fitted on the training rows.

The steps are plain JSON and are stored with the model. There is one for each column::

    {"name": "age", "decimal": ".", "unit": "", "bounds": [-20.0, 130.0],
     "fill": 41.5, "flag_missing": true, "center": 41.5, "scale": 9.2}
    {"name": "city", "categories": ["Lima", "Oslo"], "exact": false}
    {"name": "remark", "left_out": "free text"}

Skewed numbers also have ``quantiles`` and their ``scores``; dates have ``time`` and ``cycles``; and
very many categories have ``encodings``, and a 0/1 feature only for the first ``one_hot`` of them.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own.categories import case_matters, learn_names, look_up, whole_number
from graphgps_dgtat.data.own.numbers import UNKNOWN, is_numeric, read_column
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.scaling import fit_numbers, scale_numbers
from graphgps_dgtat.data.own.table import Table, check_size, each, fold, listing
from graphgps_dgtat.data.own.target_encoding import encode, fit_encoding
from graphgps_dgtat.data.own.times import cycles_of, phases, read_times, time_kind, written
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Beyond this many categories, only the commonest get a feature each, and rarer ones are dropped.
_MANY, _COMMONEST, _KEPT = 100, 32, 50_000
#: A column of more than ten texts is free text if this share of its filled cells differ.
_FREE_TEXT = 0.75
#: What a column of numbers is called if they are ids.
_ID = re.compile(r"(^c?|[\W_])(id|name|key|code|no|number)$")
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
    #: A lasting name for each row, if the labels are in this table.
    ids: Sequence[str] | None = None

    def reordered(self, rows: np.ndarray, ids: Sequence[str] | None = None) -> "Features":
        columns = {name: replace(c, values=c.values[rows]) for name, c in self.columns.items()}
        return Features(self.table, columns, rows, ids)

    def fit(self, rows: np.ndarray, standardize: bool, y: np.ndarray | None = None) -> list[Step]:
        """The steps that these ``rows`` teach. ``y`` is ``Labels.as_targets`` for them."""
        y = np.empty((len(rows), 0)) if y is None else y
        return [self._fit(column, rows, standardize, y) for column in self.columns.values()]

    def _fit(self, column: Column, rows: np.ndarray, standardize: bool, y: np.ndarray) -> Step:
        step, values = column.step, column.values[rows]
        if "left_out" in step:
            return step
        if column.texts:
            names = learn_names(step["name"], column.texts, values, step["exact"])
            if len(names) <= _MANY:
                return step | {"categories": names}
            codes = look_up(names, column.texts, step["exact"])[values]
            counts = np.bincount(codes[codes >= 0])
            names = [names[at] for at in np.argsort(-counts, kind="stable")[:_KEPT]]
            codes = look_up(names, column.texts, step["exact"])[values]
            # A rare category's own feature would only let the network learn its rows by heart.
            step = step | {
                "categories": names,
                "one_hot": min(_COMMONEST, int((counts >= 30).sum())),
            }
            return step | fit_encoding(codes, len(names), self._ids(rows), y)
        if np.isnan(values).all():
            return {"name": step["name"], "left_out": "empty in the training rows"}
        if "time" in step:
            return step | fit_numbers(values, True) | {"cycles": cycles_of(values, step["time"])}
        return step | fit_numbers(values, standardize)

    def transform(self, steps: Sequence[Step], quiet: bool = False) -> np.ndarray:
        """``[rows, width]``. Unless ``quiet``, cells that training knew nothing like are named."""
        widths = list(map(width_of, steps))
        check_size(f"The features of {self.table.source}", self.table.rows, sum(widths))
        matrix = np.zeros((self.table.rows, sum(widths)), dtype=np.float32)
        remarks: list[str] = []
        for step, end, width in zip(steps, np.cumsum(widths), widths, strict=True):
            if not width:
                continue
            column = self.columns.get(step["name"])
            if not column or "left_out" in column.step or ("fill" in step) == bool(column.texts):
                raise InputError(
                    f"{self.table.source}: column {step['name']!r} is absent, or does not hold "
                    f"{'numbers' if 'fill' in step else 'categories'} as it did in training."
                )
            write = self._numbers if "fill" in step else self._categories
            remarks += write(column, step, matrix[:, end - width : end])
        if remarks and not quiet:
            more = f"\n  and so in {len(remarks) - 5:,} more columns" if len(remarks) > 5 else ""
            log.warning("%s: %s%s", self.table.source, "\n  ".join(remarks[:5]), more)
        return matrix

    def _numbers(self, column: Column, step: Step, out: np.ndarray) -> Iterator[str]:
        gaps = np.isnan(column.values)
        if step["flag_missing"]:
            out[:, -1] = gaps
        if cycles := step.get("cycles"):
            out[:, step["trend"] : step["trend"] + 2 * len(cycles)] = phases(column.values, cycles)
        if not step.get("trend", True):
            return
        filled = np.where(gaps, step["fill"], column.values)
        bounded = filled.clip(*step["bounds"]) if step["bounds"] else filled
        out[:, 0] = scale_numbers(bounded, step)
        if self.rows is not None and (count := np.count_nonzero(filled != bounded)):
            row = int(np.abs(filled - bounded).argmax())
            value, bound = f"{filled[row]:.12g}", f"{bounded[row]:.4g}"
            if "time" in step:
                value, bound = (written(both[row], step["time"]) for both in (filled, bounded))
            others = f", as are {count - 1:,} other cell(s) of it" if count > 1 else ""
            yield (
                f"{self.table.describe(self.rows[row])}: {value} in column {step['name']!r} is far "
                f"outside the training rows' values{others}; it counts as {bound}"
            )

    def _categories(self, column: Column, step: Step, out: np.ndarray) -> Iterator[str]:
        texts, own = column.texts or (), step.get("one_hot", len(step["categories"]))
        found = look_up(step["categories"], texts, step["exact"])
        codes = found[column.values]
        rows = np.flatnonzero((codes >= 0) & (codes < own))
        out[rows, codes[rows]] = 1
        if "encodings" in step:  # among so many categories, new ones are no news
            out[:, own:] = encode(codes, self._ids(np.arange(len(codes))), step)
        elif unseen := sorted(
            text for text, at in zip(texts, found, strict=True) if text and at < 0
        ):
            yield (
                f"column {step['name']!r} has {listing(unseen)}, unseen in training and read as "
                "missing"
            )

    def cells(self, row: int) -> dict[str, str]:
        alone = self.table.take(np.array([row if self.rows is None else self.rows[row]]))
        return {name: alone.text(name)[0].as_py() for name in self.columns}

    def _ids(self, rows: np.ndarray) -> list[str] | None:
        return None if self.ids is None else [self.ids[row] for row in rows.tolist()]


def width_of(step: Step) -> int:
    """How many features a column gives."""
    if "left_out" in step:
        return 0
    if "fill" in step:
        return step.get("trend", True) + 2 * len(step.get("cycles", ())) + step["flag_missing"]
    if "encodings" in step:
        return step["one_hot"] + len(step["encodings"][0])
    return len(step["categories"])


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


def name_columns(
    features: Features, reserved: Sequence[str], ids: Sequence[str]
) -> dict[str, list[str]]:
    """The columns that are no features, and tell rows apart: names, titles and other ids."""
    table, found = features.table, {}
    used = {name for name, column in features.columns.items() if "left_out" not in column.step}
    for name in table.columns.keys() - used - table.repeated - set(map(fold, reserved)):
        if not pa.types.is_nested(table[name].type) and not name.startswith("_"):
            cells = table.text(name)
            filled = cells.filter(pc.not_equal(cells, ""))
            differ = len(filled.unique()) > _FREE_TEXT * len(filled)
            short = differ and pc.mean(pc.utf8_length(filled)).as_py() < 100
            if short and (_ID.search(name) or not is_numeric(table, name, UNKNOWN)):
                found[name] = cells.to_pylist()
    return {name: found[name] for name in table.columns if found.get(name, ids) != ids}


def _parse(table: Table, name: str, options: TableOptions) -> Column | None:
    gaps, listed = (*UNKNOWN, *options.missing), name in map(fold, options.categorical)
    kind = None if listed else time_kind(table, name, gaps)
    if kind or (not listed and is_numeric(table, name, gaps)):
        try:
            read = partial(read_times, known={"time": kind}) if kind else read_column
            values, notation = read(table, name, options, _HINT, gaps)
        except InputError:
            if name not in table.texts:
                raise
        else:
            if np.isnan(values).all():
                log.info("%s: left out the empty column %r", table.source, name)
                return None
            # Under a split by time, all later rows would lie beyond the trend that training saw.
            splits, step = name == fold(options.time), {"name": name, **notation}
            if kind:
                step["trend"] = not splits
            elif splits:
                step["left_out"] = "splits by time"
            return Column(step, values)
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
    else:
        column.step["exact"] = listed or bool(case_matters(texts))
    return column


def _parse_as(table: Table, step: Step, options: TableOptions) -> Column:
    if "categories" in step:
        return _texts(table, step)
    gaps, hint = (*UNKNOWN, *options.missing), "It was one in training."
    read = read_times if "time" in step else read_column
    pieces = (
        read(piece, step["name"], options, hint, gaps, step) for piece in table.pieces or [table]
    )
    return Column(step, np.concatenate([values for values, _ in pieces]))


def _texts(table: Table, step: Step) -> Column:
    """With the texts sorted, so that their positions do not depend on the order of the rows."""
    texts, codes = table.distinct(step["name"])
    plain = [whole_number(text) for text in texts]
    ordered = sorted(set(plain)) or [""]
    return Column(step, look_up(ordered, plain, exact=True)[codes], ordered)
