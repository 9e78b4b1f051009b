"""From a file with a header to a table: text, a workbook or Parquet."""

import csv
import logging
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphgps_dgtat.data.own.table import Table, check_size, first, fold, listing
from graphgps_dgtat.data.own.unpacking import Row, open_text, read_bytes, read_sheet, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: The header is looked for in this many lines.
HEADER_LINES = 50
#: In the metadata of a Parquet file that was a data frame, what messages call it.
SOURCE = b"dgtat.source"
_SEPARATORS = ",;\t|"
#: Cells are Python strings only until this many have gathered.
_BLOCK = 500_000
#: What pandas and R call the row numbers that they save.
_ROW_NUMBERS = ("", "unnamed: 0", "__index_level_0__")

#: Groups of column names. A header holds all the names of at least one group.
Header = Sequence[Sequence[str]]
_ID_KEYS = "dgtat.table.id, dgtat.table.source, dgtat.table.target and dgtat.table.graph"


def read_table(path: Path, header: Header, keys: str = _ID_KEYS, *, encoding: str = "") -> Table:
    """Read a file; ``header`` tells a text file's column names from any titles above them.

    Args:
        encoding: that of a text file, if it is not in Unicode.
        keys: the settings that give those names, for the message about a file without them.
    """
    if path.suffix.lower() == ".parquet":
        try:
            return _read_parquet(path)
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"{path} cannot be read: {error}") from None
    if suffix(path) == ".xlsx":
        rows = read_sheet(path)
        top = ((line, ",", cells) for line, cells in rows if line <= HEADER_LINES)
        line, separator, names = _find_header(path, top, header, keys)
        body: Iterable[Row] = (row for row in rows if row[0] > line)
    else:
        text = open_text(path, encoding)
        tries = _split_each_way(list(islice(text, HEADER_LINES)))
        line, separator, names = _find_header(path, tries, header, keys)
        text.seek(0)
        body = split_rows(path, text, separator, line)
    return gather(path, body, names, separator).without_repeated_header()


def gather(path: Path, rows: Iterable[Row], names: list[str], separator: str) -> Table:
    """Rows of text as columns."""
    check_size(str(path), 0, len(names))
    width, lines = len(names), array("q")
    cells: list[str] = []
    blocks = []
    for line, row in rows:
        if not lines and not "".join(row[width:]).strip():
            width = max(width, len(row))  # every row may end in a separator
        if len(row) != width:
            raise InputError(
                f"{path}, line {line}: {len(row)} fields where {width} are expected. Give each row "
                f"a field for every column, and put quotes around text that holds {separator!r}."
            )
        lines.append(line)
        cells += row
        if len(cells) >= _BLOCK:
            blocks.append(_trimmed(cells))
            cells.clear()
            check_size(str(path), len(lines), width)

    flat = pa.concat_arrays([*blocks, _trimmed(cells)])
    blocks.clear()
    columns = [flat.take(np.arange(at, len(flat), width)) for at in range(width)]
    for column in columns[len(names) :]:
        if (stray := first(pc.not_equal(column, ""))) is not None:
            raise InputError(f"{path}, line {lines[stray]}: more fields than the header has names.")
    named, repeated = _by_name(path, names, columns[: len(names)])
    return Table(str(path), named, len(lines), np.asarray(lines), separator, repeated)


def _split_each_way(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number and cells under each separator. Spaces come last: any title has them."""
    tries = [(at, separator) for at in range(len(lines)) for separator in _SEPARATORS]
    tries += [(at, " ") for at, line in enumerate(lines) if not set(line) & set(_SEPARATORS)]
    for at, separator in tries:
        with suppress(csv.Error):
            cells = next(csv.reader([lines[at]], delimiter=separator, skipinitialspace=True))
            yield at + 1, separator, cells


def _find_header(
    path: Path, top: Iterable[tuple[int, str, list[str]]], header: Header, keys: str
) -> tuple[int, str, list[str]]:
    """The first of the lines, with its separator and cells, that holds the wanted names."""
    wanted = [{fold(name) for name in group} for group in header]
    start = ""
    for line, separator, cells in top:
        if any(group <= set(map(fold, cells)) for group in wanted):
            if line > 1:
                log.info("%s: the header is on line %d; the lines above are skipped", path, line)
            return line, separator, header_names(cells)
        start = start or separator.join(cells).strip()
    if not start:
        raise InputError(f"{path} is empty; it needs a header with {listing(header[0])}.")
    raise InputError(
        f"{path} has no header with {listing(header[0])} in its first {HEADER_LINES} lines; it "
        f"starts with {start[:80]!r}. Add a header, or give your column names in {keys}."
    )


def header_names(cells: list[str]) -> list[str]:
    """A row without the empty cells at its end."""
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=1)]


def split_rows(path: Path, file: Iterable[str], separator: str, skip: int = 0) -> Iterator[Row]:
    """Each row that is not blank. The separator " " stands for any run of spaces and tabs.

    This takes ``csv``, which unlike pandas and Arrow knows each row's line, and sees both a row
    that is too short and a quote that is never closed.
    """
    lines: Iterable[str] = islice(file, skip, None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skip + 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a quote left open?") from None


def _trimmed(cells: list[str]) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))


def _read_parquet(path: Path) -> Table:
    with pq.ParquetFile(pa.BufferReader(read_bytes(path))) as file:
        check_size(str(path), file.metadata.num_rows, file.metadata.num_columns)
        stored = file.read()
    stored.validate(full=True)
    names: list[str] = []
    columns = []
    for name, chunks in zip(stored.column_names, stored.columns, strict=True):
        column = chunks.combine_chunks()
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if column.type in (pa.string(), pa.large_string(), pa.string_view()):
            column = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
        if size := _vector_size(column):
            check_size(str(path), len(column), len(names) + size)
            names += [f"{name}[{at}]" for at in range(size)]
            columns += [pc.list_element(column, at) for at in range(size)]
        else:
            names.append(name)
            columns.append(column)
    named, repeated = _by_name(path, names, columns)
    source = (stored.schema.metadata or {}).get(SOURCE, b"").decode() or str(path)
    return Table(source, named, stored.num_rows, repeated=repeated)


def _vector_size(column: pa.Array) -> int:
    """The length of a column's lists, if it holds lists of one length, as embeddings are kept."""
    if not isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return 0
    sizes = pc.unique(pc.list_value_length(column).drop_null())
    return sizes[0].as_py() if len(sizes) == 1 else 0


def _by_name(
    path: Path, names: list[str], columns: list[pa.Array]
) -> tuple[dict[str, pa.Array], frozenset[str]]:
    """The columns that have a name, and the names that come twice."""
    named, repeated = {}, set()
    for position, (name, column) in enumerate(zip(map(fold, names), columns, strict=True), 1):
        if name in _ROW_NUMBERS:
            log.warning("%s: column %d has no name and is left out", path, position)
        elif name in named:
            repeated.add(name)
        else:
            named[name] = column
    return named, frozenset(repeated)
