"""Numbers as people write them: decimal commas, grouped thousands, units, gaps.

How a column writes its numbers is its *notation*, which is kept with the run: ``decimal`` is "."
or ",", or None if no cell showed one; ``unit`` is "kg", "%", or "" for none.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, first

#: What stands for a missing value, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-")
#: Further words for a gap in a feature. Among labels, one of them could be a class.
UNKNOWN = ("unknown", "missing", "not available", "not known", "n.a.", "n.d.", "nd", "tbd", "--")

#: A number under each decimal mark; thousands may be grouped by the other mark, a space or "'".
_NUMBER = {
    mark: rf"^[-+]?((\d+|[1-9]\d?\d?([{other} ']\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?$"
    for mark, other in (".,", ",.")
}
_WITH_UNIT = (
    r"^(?P<sign>[-+]?)(?P<before>\p{Sc}?) ?"
    r"(?P<number>[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)"
    r" ?(?P<after>(?:[%°\p{Sc}\pL][\pL/°.]*[23]?)?)$"
)
#: The start of a censored measurement: ">10", "<= 0.5".
_LIMIT = r"^([<>]{1,2}=?|=[<>]|[≤≥]) *"
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
#: What was meant as a quantity, readable or not: "$5", "(3.20)", "12 kg", and dates.
_QUANTITY = (
    r"^[-+(<>=≤≥~\p{Sc} ]*[.,]?\d[-+\d.,' :/e)]*(%|\p{Sc}| \pL{1,3})?$"
    rf"|^\d{{4}}-\d\d-\d\dt\d|^(\w+, )?(\d\d?[-. ]+)?{MONTH}[-., ]+\d[-+\d,: ]*([ap]m|gmt|utc)?$"
)
#: This many different numbers are no list of categories, whatever stands between them.
_MANY = 10

Notation = Mapping[str, Any]


def is_numeric(table: Table, name: str, gaps: Sequence[str] = ()) -> bool:
    """Whether a column was meant to hold quantities, so that its other cells are mistakes.

    That is so if they fill half of it, or if they are many and make up most different values.
    """
    if _is_typed(table[name]) or _plain(tidy(table.text(name), gaps)) is not None:
        return True
    counts = pc.value_counts(table.text(name))
    cells = tidy(counts.field("values"), gaps)
    cells, weights = cells.drop_null(), counts.field("counts").filter(cells.is_valid()).to_numpy()
    quantities = pc.match_substring_regex(pc.ascii_lower(cells), _QUANTITY)
    # "12kg" is a quantity, but "3A" and "4B" are the names of categories.
    parts = pc.extract_regex(cells, _WITH_UNIT)
    numbers, units = (pc.struct_field(parts, part).drop_null() for part in ("number", "after"))
    if len(numbers.unique()) > _MANY or (len(numbers) == len(cells) and len(units.unique()) == 1):
        quantities = pc.or_(quantities, parts.is_valid())
    found = quantities.to_numpy(zero_copy_only=False)
    return bool(
        2 * weights[found].sum() >= weights.sum() or found.sum() > max(_MANY, 2 * (~found).sum())
    )


def read_column(
    table: Table,
    name: str,
    options: TableOptions,
    hint: str,
    gaps: Sequence[str] = (),
    known: Notation | None = None,
) -> tuple[np.ndarray, Notation]:
    """A column as float64, with NaN where a value is missing, and its notation.

    Args:
        hint: the end of the message about a cell that is no number.
        gaps: further texts that stand for a missing value.
        known: the column's notation in training.
    """
    column, mark, unit = table[name], None, ""
    known = known or {}
    if not _is_typed(column):
        column = _uncensored(table, name, tidy(table.text(name), gaps), options.censored)
        column, unit = _split_unit(table, name, column, hint)
        column, mark = _parse(table, name, column, options.decimal, hint, known.get("decimal"))
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if (row := first(np.abs(values) > np.finfo(np.float32).max)) is not None:
        raise table.error(row, f"{values[row]} in column {name!r} is too large for 32 bits.")
    trained = known.get("unit", "") if known else unit
    if unit != trained and (unit or trained == "%") and not np.isnan(values).all():
        row = int(np.isnan(values).argmin())
        raise table.error(
            row,
            f"column {name!r} is in {unit or 'plain numbers'}, but in training it was in "
            f"{trained or 'plain numbers'}. Write it as it was there.",
        )
    return values / 100 if unit == "%" else values, {"decimal": mark, "unit": unit}


def _is_typed(column: pa.Array) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(is_kind(column.type) for is_kind in kinds)


def tidy(cells: pa.Array, gaps: Sequence[str]) -> pa.Array:
    """Cells with plain digits, spaces and signs, and null for what is missing."""
    blank = pa.array([text.lower() for text in (*MISSING, *gaps)], cells.type)
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), blank), None, cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    return cells


def _plain(cells: pa.Array) -> pa.Array | None:
    """The numbers, if all are written as programs write them, which spares the patterns."""
    try:
        cells[:100].cast(pa.float64())  # a cast that fails still works through every cell
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def is_censored(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, rf"{_LIMIT}[-+\p{{Sc}}.,]*\d")


def _uncensored(table: Table, name: str, cells: pa.Array, censored: str) -> pa.Array:
    limits = is_censored(cells)
    if (row := first(limits)) is None:
        return cells
    if censored == "ask":
        raise table.error(
            row,
            f"{cells[row].as_py()[:60]!r} in column {name!r} is a limit and not a number, like "
            f"{limits.true_count:,} cell(s) of it in all. Set dgtat.table.censored to use such "
            "limits as values, or to drop them: use or drop.",
        )
    numbers = pc.replace_substring_regex(cells, _LIMIT, "")
    return numbers if censored == "use" else pc.if_else(limits, None, cells)


def _split_unit(table: Table, name: str, cells: pa.Array, hint: str) -> tuple[pa.Array, str]:
    """The cells without their unit, and that unit, which all must share."""
    if first(pc.match_substring_regex(cells, r"[^-+\d.,' eE]")) is None:
        return cells, ""
    parts = pc.extract_regex(cells, _WITH_UNIT)
    sign, before, number, after = parts.flatten()
    nothing = pa.scalar("", cells.type)
    units = pc.binary_join_element_wise(before, after, nothing)
    unit = units.drop_null()[0].as_py() if parts.null_count < len(parts) else ""
    if (row := first(pc.not_equal(units, unit))) is not None:
        raise table.error(
            row,
            f"{cells[row].as_py()[:60]!r} in column {name!r} is not a number "
            f"{f'in {unit}' if unit else 'without a unit'}, as those above it are. {hint}",
        )
    return pc.coalesce(pc.binary_join_element_wise(sign, number, nothing), cells), unit


def _parse(
    table: Table, name: str, cells: pa.Array, decimal: str, hint: str, known: str | None
) -> tuple[pa.Array, str | None]:
    """A column of text as numbers, or as text that Arrow casts to them, and its decimal mark."""
    marks = {"point": ".", "comma": ",", "auto": ".,"}[decimal]
    marked = pc.match_substring_regex(cells, "[.,]")
    has_mark = first(marked) is not None
    may_group = marks == "," or (marks != "." and (table.separator != "," or known == ","))
    if not (may_group and has_mark) and (numbers := _plain(cells)) is not None:
        return numbers, "." if has_mark else None

    cells = pc.ascii_lower(cells)
    misfits = {mark: pc.invert(pc.match_substring_regex(cells, _NUMBER[mark])) for mark in marks}
    fitting = [mark for mark in marks if first(misfits[mark]) is None]
    if not fitting:
        row = pc.index(min(misfits.values(), key=lambda flags: flags.true_count), True).as_py()
        written = table.text(name)[row].as_py()[:60]
        raise table.error(row, f"{written!r} in column {name!r} is not a number. {hint}")
    mark = fitting[0] if len(fitting) == 1 else _settle_mark(table, name, cells, known)
    if known and known != mark and len(marks) == 2:
        # A file may be saved with the other mark, as long as no cell could be read both ways.
        either = pc.and_not(marked, misfits[known])
        if first(either) is not None:
            row = pc.index(misfits[known], True).as_py()
            raise table.error(
                row,
                f"{cells[row].as_py()[:60]!r} in column {name!r} is not a number with the decimal "
                f"mark {known!r}, which training used. Correct it, or set dgtat.table.decimal.",
            )
    grouping = "[, ']" if mark == "." else "[. ']"
    cells = pc.replace_substring(pc.replace_substring_regex(cells, grouping, ""), ",", ".")
    return cells, mark if has_mark else None


def _settle_mark(table: Table, name: str, cells: pa.Array, known: str | None) -> str:
    """The decimal mark of a column in which every mark could also group thousands."""
    comma, point = (first(pc.match_substring(cells, mark)) for mark in ",.")
    row = point if comma is None else comma
    if row is None or (comma is None and table.separator == "," and known != ","):
        return known or "."
    shown = table.decimal_marks
    if known:
        if known in shown or not shown:
            return known
    elif len(shown) == 1:
        return min(shown)
    elif comma is None and table.separator != ";" and not shown:
        return "."
    raise table.error(
        row,
        f"{cells[row].as_py()!r} in column {name!r} could have decimals or grouped thousands. "
        "Set dgtat.table.decimal to point or comma.",
    )
