"""Named columns that know which line of which file each row came from."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.errors import InputError

MAX_COLUMNS = 50_000
#: Cells of one table, and values of one feature matrix (8 GB as float32).
MAX_VALUES = 2_000_000_000


def fold(text: str) -> str:
    """The form in which column names and categories are compared: ``" Red."`` is ``"red"``."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    return text.rstrip(".") or text


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quote a few names for a message."""
    names = list(names)
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def first(flags: pa.Array) -> int | None:
    """The position of the first true value, if there is one."""
    row = pc.index(flags, True).as_py()
    return row if row >= 0 else None


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table or a feature matrix that is past the stated limits."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{source}: {columns:,} columns are over the limit of {MAX_COLUMNS:,}.")
    if rows * columns > MAX_VALUES:
        raise InputError(
            f"{source}: {rows:,} rows of {columns:,} columns are over the limit of "
            f"{MAX_VALUES:,} values."
        )


@dataclass(frozen=True)
class Table:
    """Columns by folded name. Those of a CSV file hold trimmed text; others may hold numbers."""

    source: str
    columns: dict[str, pa.Array]
    rows: int
    #: The line on which each row starts, in a text file.
    lines: np.ndarray | None = None
    separator: str = ","

    def __contains__(self, name: str) -> bool:
        return fold(name) in self.columns

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self:
            raise InputError(
                f"{self.source} has no column {name!r}; it has {listing(self.columns)}."
            )
        return self.columns[fold(name)]

    def place(self, row: int) -> str:
        """How a message points at a row."""
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, row: int, problem: str) -> InputError:
        """An error that names the file and the line."""
        return InputError(f"{self.source}, {self.place(row)}: {problem}")

    def text(self, name: str) -> pa.Array:
        """A column as text, which is empty where a value is missing."""
        column = self[name]
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        try:
            return column.cast(pa.large_string()).fill_null("")
        except pa.ArrowException:
            raise InputError(
                f"{self.source}: column {name!r} holds {column.type}, neither text nor numbers. "
                "Convert it, or list it in dgtat.table.ignore."
            ) from None

    def distinct(self, name: str) -> tuple[list[str], np.ndarray]:
        """A column's different texts in order of appearance, and each row's position among them."""
        encoded = self.text(name).dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that some cell can only be using as a decimal mark, as in ``0,25``."""
        texts = [column for column in self.columns.values() if column.type == pa.large_string()]
        cells = pa.chunked_array(texts, pa.large_string())
        clear = r"^-?(0[{0}]\d+|\d+[{0}](\d\d?|\d{{4,}}))$"
        return {
            mark
            for mark in ".,"
            if pc.any(pc.match_substring_regex(cells, clear.format(mark))).as_py()
        }
