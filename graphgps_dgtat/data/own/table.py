"""Named columns that know which line of which file each row came from."""

import logging
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

T = TypeVar("T")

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


def first(flags: pa.Array | np.ndarray) -> int | None:
    """The position of the first true value, if there is one."""
    row = pc.index(pa.array(flags) if isinstance(flags, np.ndarray) else flags, True).as_py()
    return row if row >= 0 else None


def each(jobs: Iterable[Callable[[], T]]) -> list[T]:
    """The results of all ``jobs``; or one error that lists what was wrong in any of them."""
    results, problems = [], []
    for job in jobs:
        try:
            results.append(job())
        except InputError as error:
            problems += str(error).splitlines()
    if problems:
        more = [f"And {len(problems) - 20:,} more."] if len(problems) > 21 else problems[20:]
        raise InputError("\n".join([*problems[:20], *more]))
    return results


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
    #: The line on which each row starts, in a text file; or its number, once rows were dropped.
    lines: np.ndarray | None = None
    separator: str = ","
    #: Names that the header has more than once. Such a column is refused if it is read.
    repeated: frozenset[str] = frozenset()
    #: The header's name of each column that was renamed.
    written: Mapping[str, str] = field(default_factory=dict)
    #: Columns that the file declares as text. They are numbers only if every cell is one.
    texts: frozenset[str] = frozenset()
    #: The columns that name a row: its id, or the two ends of an edge.
    naming: Sequence[str] = ()
    #: What ``lines`` counts.
    unit: str = "line"
    #: The tables that this one joins, each of which writes numbers and dates in its own way.
    pieces: Sequence["Table"] = ()

    @classmethod
    def of_records(
        cls, source: str, records: Sequence[Mapping[str, Any]], names: Sequence[str] = ()
    ) -> "Table":
        """A row for each record, and a column of text for each of ``names`` and of their keys."""
        keys = dict.fromkeys([*names, *(key for record in records for key in record)])
        check_size(source, len(records), len(keys))
        columns: dict[str, pa.Array] = {}
        repeated: set[str] = set()
        for key in keys:
            name, values = fold(str(key)), [record.get(key) for record in records]
            if any(isinstance(value, list | tuple | dict) for value in values):
                log.warning("%s: %r holds lists, and is left out", source, key)
            elif key in names or any(value is not None for value in values):
                repeated |= {name} & columns.keys()
                cells = ["" if value is None else str(value).strip() for value in values]
                columns[name] = pa.array(cells, pa.large_string())
        return cls(source, columns, len(records), repeated=frozenset(repeated))

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """With each key of ``names`` called by its value. A column in the way gets another name."""
        taken = {fold(name): f"{name} column" for name in names.values()}
        new = {old: fold({**taken, **names}.get(old, old)) for old in self.columns}
        columns = {new[old]: column for old, column in self.columns.items()}
        written = {new[old]: self.written.get(old, old) for old in self.columns}
        return replace(self, columns=columns, written=written)

    def with_columns(self, columns: Mapping[str, pa.Array]) -> "Table":
        return replace(self, columns=self.columns | {fold(k): v for k, v in columns.items()})

    def take(self, rows: np.ndarray) -> "Table":
        """These rows, at which messages still point as the file has them."""
        lines, unit = (rows + 1, "row") if self.lines is None else (self.lines[rows], self.unit)
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=len(rows), lines=lines, unit=unit)

    def without_repeated_header(self) -> "Table":
        """Drop the rows that spell the header again, as where two exports were joined."""
        if all(self.written.get(name, name).isdecimal() for name in self.columns):
            return self  # these are positions, and an edge may well run from 0 to 1
        rows = np.arange(self.rows)
        for name, column in self.columns.items():
            if column.type != pa.large_string() or not len(rows):
                return self
            cells = pc.utf8_trim(pc.utf8_lower(column.take(rows)), "\ufeff.")
            rows = rows[pc.equal(cells, self.written.get(name, name)).to_numpy(False)]
        if not len(rows) or self.lines is None:
            return self
        log.warning("%s", self.error(rows[0], "the header comes again, and is skipped"))
        return self.take(np.setdiff1d(np.arange(self.rows), rows))

    def __contains__(self, name: str) -> bool:
        return fold(name) in self.columns

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self:
            raise InputError(
                f"{self.source} has no column {name!r}; it has {listing(self.columns)}."
            )
        if fold(name) in self.repeated:
            raise InputError(f"{self.source} has two columns called {fold(name)!r}. Rename one.")
        return self.columns[fold(name)]

    def locate(self, row: int) -> str:
        """How a message points at a row."""
        if self.lines is None or row >= len(self.lines):
            return f"row {row + 1}"
        return f"{self.unit} {self.lines[row]}"

    def describe(self, row: int) -> str:
        """The same with the row's id: "line 3 ('a')"."""
        names = [self.text(name)[row].as_py() for name in self.naming if name in self]
        return self.locate(row) + f" ({listing(names)})" * bool(names)

    def error(self, row: int, problem: str) -> InputError:
        """An error that names the file and the line."""
        return InputError(f"{self.source}, {self.locate(row)}: {problem}")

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
