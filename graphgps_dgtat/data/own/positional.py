"""Tables whose columns are known by position, as edge lists are published.

There may be a header or none, comments, and spaces in place of a separator.
"""

import ast
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own import parsing
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, fold
from graphgps_dgtat.data.own.unpacking import Row, open_text, read_sheet, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Rows from the top of a file that show its separator, its width and the look of its ids.
_SAMPLE = 2 * parsing.HEADER_LINES
#: What headers call a column of ids.
_ID_WORD = re.compile(
    r"(source|target|src|dst|tgt|dest|destination|origin|from|to|start|end|head|tail|id|node|vertex"
    r"|name|index)+[12ab]?|[vx][12]"
)
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
#: ``# text`` is a comment, but ``#python`` could be an id.
_COMMENT, _MARKED = re.compile(r'[ \t"]*[#%]+(\s|$)'), re.compile(r'[ \t"]*[#%]')


def read_positional(
    path: Path,
    ids: Sequence[str],
    options: TableOptions,
    is_node: Callable[[str], bool] | None = None,
    text: Iterable[str] | None = None,
) -> tuple[Table, bool]:
    """The table, and whether it has a header. Without one, its columns are "0", "1", ...

    Args:
        ids: what the leading columns, which hold ids, are called if a header has the usual names.
        is_node: for a table of nodes, whether a text is known to be the id of one.
        text: the file's lines, if it is already open.
    """
    if suffix(path) == ".parquet":
        return parsing.read_table(path, [ids]), True
    attributes: list[dict[str, str]] = []
    doubtful: dict[int, str] = {}

    def is_comment(number: int, line: str) -> bool:
        if not _MARKED.match(line) or _COMMENT.match(line):
            return bool(_COMMENT.match(line))
        if options.comments is None:
            doubtful[number] = line
        return options.comments is not False

    rows: Iterator[Row]
    if suffix(path) == ".xlsx":
        separator = ","
        rows = (row for row in read_sheet(path) if not is_comment(row[0], ",".join(row[1])))
    else:
        lines = enumerate(text or open_text(path, options.encoding), 1)
        kept = ("" if is_comment(number, line) else line for number, line in lines)
        rows, separator = _split(path, kept, len(ids), attributes)
    if not (sample := list(islice(rows, _SAMPLE))):
        if doubtful:
            raise _comment_or_row(path, *min(doubtful.items()))
        raise InputError(f"{path} is empty.")
    cells = [[cell.strip() for cell in row] for _, row in sample]
    start = _first_row(path, cells, ids, is_node)
    width = len(cells[min(start, len(cells) - 1)])
    filled = max((len(parsing.header_names(row)) for row in cells[start:]), default=len(ids))
    names = parsing.header_names(cells[start - 1]) if start else []
    if len(names) == filled - 1 and _ID_WORD.fullmatch(names[0].lower() if names else ""):
        counted = all(row[0] == str(at) for at, row in enumerate(cells[start:], 1))
        names = ["", *names] if counted and not is_node else names  # R heads no row numbers
    headed = min(filled, width) <= len(names) <= width
    if not headed:
        names = [str(at) for at in range(min(filled, width))]
    if start:
        kind = "is the header" if headed else "is a title"
        log.info("%s: line %d %s, and the rows start below it", path, sample[start - 1][0], kind)
    body: Iterator[Row] = chain(sample[start:], rows)
    if is_node:  # spaces cannot show an empty cell after an id
        body = (
            (line, row + [""] * (width - 1) if len(row) == 1 and re.search(r"\w", row[0]) else row)
            for line, row in body
        )
    table = parsing.gather(path, body, names, separator)
    _check_comments(path, doubtful, sample[0][0], cells[start:], separator, len(ids), is_node)
    if attributes and len(attributes) != table.rows:
        raise InputError(
            f"{path}: only some of the lines end in attributes, as in {{'weight': 1}}."
        )
    return table.with_columns(Table.of_records(str(path), attributes).columns), headed


def read_headless(path: Path, encoding: str) -> Table:
    """A table that is known to have no header, with the columns "0", "1", ..."""
    lines = ("" if _COMMENT.match(line) else line for line in open_text(path, encoding))
    rows, separator = _split(path, lines, 1, [])
    if (top := next(rows, None)) is None:
        raise InputError(f"{path} is empty.")
    names = [str(at) for at in range(len(parsing.header_names(top[1])))]
    return parsing.gather(path, chain([top], rows), names, separator)


def whole_ids(table: Table, columns: Sequence[str]) -> Table:
    """Where all ids are written as ``3.000e+00``, as NumPy does beside weights, that one is "3"."""
    cells = [table.text(name) for name in columns]
    pattern = r"^(\d{1,15}\.0+|\d(\.\d*)?[eE]\+0\d)$"
    if any(pc.match_substring_regex(column, pattern).false_count for column in cells):
        return table
    numbers = [column.cast(pa.float64()) for column in cells]
    if any(pc.equal(column, pc.floor(column)).false_count for column in numbers):
        return table
    whole = (column.cast(pa.int64()).cast(pa.large_string()) for column in numbers)
    return table.with_columns(dict(zip(columns, whole, strict=True)))


def _check_comments(
    path: Path,
    doubtful: dict[int, str],
    top: int,
    rows: list[list[str]],
    separator: str,
    ids: int,
    is_node: Callable[[str], bool] | None,
) -> None:
    """Ask about a skipped line that fits ``rows``, unless it is a heading above line ``top``."""
    numbered = all(NUMBER.fullmatch(cell) for row in rows for cell in row[:ids])
    for number, line in doubtful.items():
        bare = re.sub(r"[\s,;|]\{.*| # .*", "", line)  # without attributes or a further comment
        bare = re.sub(r'"[^"]*"', lambda quoted: re.sub(r"\W", "_", quoted[0]), bare)
        cells = [cell.strip() for cell in bare.split(separator.strip() or None)]
        keys = cells[:ids]
        words = all(map(_is_id_word, keys)) or (numbered and not re.search(r"\d", "".join(keys)))
        heading = number < top and words and not (is_node and is_node(keys[0]))
        if not heading and all(keys) and len(cells) in map(len, rows[:1]):
            raise _comment_or_row(path, number, line)


def _comment_or_row(path: Path, number: int, line: str) -> InputError:
    return InputError(
        f"{path}, line {number}: {line.strip()[:60]!r} could be a comment or a row. Set "
        "dgtat.table.comments to False if ids start with # or %, and to True to skip such lines."
    )


def _split(
    path: Path, lines: Iterator[str], ids: int, attributes: list[dict[str, str]]
) -> tuple[Iterator[Row], str]:
    """The rows, and the separator. A comment at the end of a line is cut off."""
    lines = (
        line.partition(" # ")[0] if " # " in line and '"' not in line else line for line in lines
    )
    top, filled = [], []
    for line in lines:
        top.append("" if line.lower().startswith("sep=") else line)
        filled += [line] if top[-1].strip(" \t\n,;") else []
        if len(filled) == _SAMPLE:
            break
    separator = _separator(filled, ids)
    lines = _without_attributes(path, chain(top, lines), attributes)
    return parsing.split_rows(path, lines, separator), separator


def _without_attributes(
    path: Path, lines: Iterable[str], attributes: list[dict[str, str]]
) -> Iterator[str]:
    """Move the ``{'weight': 2}`` with which NetworkX ends each line into ``attributes``."""
    for number, line in enumerate(lines, 1):
        if "{" in line and (found := re.search(r"[\s,;|](\{('.*)?\})\s*$", line)):
            try:
                attributes.append(ast.literal_eval(re.sub(r"np\.\w+\(", "(", found[1])))
                attributes[-1].keys()
            except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError):
                raise InputError(
                    f"{path}, line {number}: {found[1][:60]} cannot be read."
                ) from None
            line = line[: found.start()]
        yield line


def _separator(lines: list[str], ids: int) -> str:
    """The one that all the lower lines have, where no title can be."""
    bare = [re.sub(r'"[^"]*"|\{.*', "_", line) for line in lines[len(lines) // 2 :]]
    numbers = all(re.match(r"\s*\d+\s+[-\d]", line) for line in bare)
    if numbers and any(re.match(r"\s*\d+ +[-\d]", line) for line in lines):
        return " "
    for separator in "\t;,|":
        having = [separator in line or (ids == 1 and len(line.split()) == 1) for line in bare]
        if sum(having) >= 0.75 * len(bare) and any(separator in line for line in bare):
            return separator
    return " "


def _first_row(
    path: Path, rows: list[list[str]], ids: Sequence[str], is_node: Callable[[str], bool] | None
) -> int:
    """The position of the first row of data. A header, if there is one, is the row above."""
    count, header, body = len(ids), set(map(fold, ids)), rows[len(rows) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    seen = Counter(cell for row in set(map(tuple, rows)) for cell in row[:count])
    filled = [[row[at] for row in body if len(row) > at and row[at]] for at in range(width)]
    numeric = [at for at, cells in enumerate(filled) if cells and all(map(NUMBER.fullmatch, cells))]
    shapes = {_shape(cell) for row in body for cell in row[:count]}

    def is_data(row: list[str]) -> bool:
        keys = row[:count]
        if is_node and is_node(row[0]):
            return True
        if re.fullmatch(r"\W*\d[\W\d]*", "".join(row)) and (row[0] or len(row) <= count):
            return True  # no title, so if it does not fit it is a mistake
        if len(keys) < count or not all(keys):
            return False
        if all(NUMBER.fullmatch(key) for key in keys):
            return True
        if len(row) != width:
            return len(row) < width and all(seen[key] > 1 for key in keys)
        if header <= set(map(fold, row)):
            return False
        if any(seen[key] > 1 for key in keys):
            return True
        if all(map(_is_id_word, keys)):
            return any(_shape(key) in shapes and "9" in _shape(key) for key in keys)
        if numeric and all(row[at] and not NUMBER.fullmatch(row[at]) for at in numeric):
            return False
        if len(shapes) == 1 < len(body):
            return any(_shape(key) in shapes for key in keys)
        if is_node:  # an id without an edge, and a label that no other row has
            return any(row[1:2] == other[1:2] for other in rows if other is not row)
        return True

    start = next((at for at, row in enumerate(rows) if is_data(row)), len(rows))
    whole = [at for at, row in enumerate(rows[:start]) if len(row) == width and all(row[:2])]
    if len(whole) > 2:  # too many for a title and a header: these ids merely look different
        start = whole[0] + any(_ID_WORD.fullmatch(key.lower()) for key in rows[whole[0]][:count])
    for at, row in enumerate(rows[start : parsing.HEADER_LINES], start):
        if header <= set(map(fold, row)) and not (is_node and is_node(row[0])):
            return start if start and row == rows[start - 1] else at + 1
    if not start and not numeric and not is_node and all(seen[key] == 1 for key in rows[0][:count]):
        log.warning(
            "%s: its first line, %s, is read as an edge. If it is a header, give its names in "
            "dgtat.table.source and dgtat.table.target.",
            path,
            " ".join(rows[0])[:60],
        )
    return start


def _is_id_word(text: str) -> bool:
    return bool(_ID_WORD.fullmatch(re.sub(r"[\W_]", "", text.lower())))


def _shape(text: str) -> str:
    """``"ENSP0042"`` is ``"ENSP9"``."""
    return re.sub(r"\d+", "9", text)
