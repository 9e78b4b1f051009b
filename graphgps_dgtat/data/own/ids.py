"""Ids, and the rows that they point to. They are compared as text: ``007`` is not ``7``."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own.table import Table, first, fold

#: Joins a graph's id to a node's: ASCII's unit separator, which no id holds.
_JOINT = "\x1f"


def keys(table: Table, columns: Sequence[str]) -> pa.Array:
    """One text for each row, from an id column, or from a graph column and an id column."""
    parts = [table.text(name) for name in columns]
    for name, part in zip(columns, parts, strict=True):
        if (row := first(pc.equal(part, ""))) is not None:
            raise table.error(row, f"column {name!r} is empty. Fill it in, or delete the row.")
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, pa.scalar(_JOINT, pa.large_string()))


def unique_keys(table: Table, columns: Sequence[str], hint: str = "") -> pa.Array:
    """As ``keys``, where no two rows may agree."""
    found = keys(table, columns)
    earliest = pc.index_in(found, found).to_numpy()
    if (row := first(earliest != np.arange(table.rows))) is not None:
        raise table.error(
            row,
            f"the id {_quote(found[row].as_py())} is already on {table.locate(earliest[row])}. "
            f"Give each row its own id{hint}.",
        )
    return found


def follow(table: Table, columns: Sequence[str], known: pa.Array, home: Table) -> np.ndarray:
    """For each row of ``table``, the row of ``home`` (with keys ``known``) that it names."""
    wanted = keys(table, columns)
    rows = pc.index_in(wanted, known)
    if (row := first(rows.is_null())) is not None:
        key = wanted[row].as_py()
        like = next((other for other in known.to_pylist() if _loose(other) == _loose(key)), None)
        hint = f"Ids must match exactly; is it {_quote(like)}?" if like else "Add or correct it."
        raise table.error(
            row,
            f"{columns[-1]} {_quote(key)} is not among the {home.rows:,} ids of {home.source}. "
            + (matching_column(home, wanted) or hint),
        )
    return rows.to_numpy().astype(np.int64)


def by_id(ids: pa.Array) -> np.ndarray:
    """The rows in the order of their ids; shorter ones first, so that 9 comes before 10."""
    keys = pa.table({"length": pc.utf8_length(ids), "id": ids})
    order = pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")])
    return order.to_numpy().astype(np.int64)


def matching_column(home: Table, wanted: pa.Array) -> str:
    """A sentence that names a column of ids in which all of ``wanted`` are, if there is one."""
    wanted = wanted.unique()
    for name, column in home.columns.items():
        if name not in home.repeated and not pa.types.is_nested(column.type):
            cells = home.text(name)
            if not pc.is_in(wanted, cells).false_count and len(cells.unique()) == home.rows:
                return f"Column {name!r} would match: name it in dgtat.table.id."
    return ""


def _loose(key: str) -> str:
    return fold(key).removesuffix(".0").lstrip("0")


def _quote(key: str) -> str:
    return " of graph ".join(repr(part[:60]) for part in reversed(key.split(_JOINT)))
