"""Numbers as people write them: decimal commas, grouped thousands, gaps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own.table import Table, first

#: What stands for a missing number, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-")

#: A number under each decimal mark; thousands may be grouped by the other mark, a space or "'".
_NOTATION = {
    mark: rf"^[-+]?((\d+|[1-9]\d?\d?([{other} ']\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?$"
    for mark, other in (".,", ",.")
}
#: What was meant as a quantity, readable or not: "$5", "(3.20)", "12 kg", "2024-01-31".
_QUANTITY = r"^[-+(<>~\p{Sc} ]*[.,]?\d[-+\d.,' :/e)]*(%|\p{Sc}| \pL{1,3})?$"


def is_numeric(table: Table, name: str) -> bool:
    """Whether at least half of a column's values are quantities, so that the rest are mistakes."""
    if _is_typed(table[name]) or _plain(_tidy(table.text(name))) is not None:
        return True
    counts = pc.value_counts(table.text(name))
    cells, weights = _tidy(counts.field("values")), counts.field("counts")
    quantities = weights.filter(pc.match_substring_regex(cells, _QUANTITY))
    filled = weights.filter(cells.is_valid())
    return bool(2 * quantities.to_numpy().sum() >= filled.to_numpy().sum())


def read_numbers(table: Table, name: str, decimal: str, cure: str) -> np.ndarray:
    """A column as float64, with NaN where a value is missing.

    Args:
        decimal: "point", "comma", or "auto" for whichever the file shows.
        cure: the end of the message about a cell that is no number.
    """
    column = table[name]
    if not _is_typed(column):
        column = _parse(table, name, decimal, cure)
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if (huge := np.abs(values) > np.finfo(np.float32).max).any():
        row = int(huge.argmax())
        raise table.error(row, f"{values[row]} in column {name!r} is too large for 32 bits.")
    return values


def _is_typed(column: pa.Array) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(is_kind(column.type) for is_kind in kinds)


def _tidy(cells: pa.Array) -> pa.Array:
    """Lower-case cells with plain digits, spaces and signs, and null for what is missing."""
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = pc.ascii_lower(cells)
    return pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)


def _plain(cells: pa.Array) -> pa.Array | None:
    """The numbers, if all are written as programs write them, which spares the patterns."""
    try:
        cells[:100].cast(pa.float64())  # a cast that fails still works through every cell
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _parse(table: Table, name: str, decimal: str, cure: str) -> pa.Array:
    """A column of text as numbers, or as text that Arrow casts to them."""
    written = table.text(name)
    cells = _tidy(written)
    may_group = decimal == "comma" or (decimal == "auto" and table.separator != ",")
    if not may_group and (numbers := _plain(cells)) is not None:
        return numbers
    marks = {"point": ".", "comma": ",", "auto": ".,"}[decimal]
    misfits = {mark: pc.invert(pc.match_substring_regex(cells, _NOTATION[mark])) for mark in marks}
    fitting = [mark for mark in marks if first(misfits[mark]) is None]
    if not fitting:
        row = pc.index(min(misfits.values(), key=lambda flags: flags.true_count), True).as_py()
        raise table.error(
            row, f"{written[row].as_py()[:60]!r} in column {name!r} is not a number. {cure}"
        )
    mark = fitting[0] if len(fitting) == 1 else _settle_mark(table, name, cells)
    grouping = "[, ']" if mark == "." else "[. ']"
    return pc.replace_substring(pc.replace_substring_regex(cells, grouping, ""), ",", ".")


def _settle_mark(table: Table, name: str, cells: pa.Array) -> str:
    """The decimal mark of a column in which every mark could also group thousands."""
    comma, point = (first(pc.match_substring(cells, mark)) for mark in ",.")
    row = point if comma is None else comma
    if row is None or (comma is None and table.separator == ","):
        return "."
    if len(table.decimal_marks) == 1:
        return min(table.decimal_marks)
    if comma is None and table.separator != ";" and not table.decimal_marks:
        return "."
    raise table.error(
        row,
        f"{cells[row].as_py()!r} in column {name!r} could have decimals or grouped thousands. "
        "Set dgtat.table.decimal to point or comma.",
    )
