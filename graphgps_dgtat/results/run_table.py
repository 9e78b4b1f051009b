"""Records as the lines of a CSV file, which pandas or a spreadsheet can open.

Nested fields become columns such as ``scores/test/accuracy``. A value is written as JSON, but text
is left bare where it cannot be mistaken for anything else. An empty field means "absent".
"""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.records import Record

#: The text of each field that is not empty, by its column.
Line = dict[str, str]

#: Records nest no deeper than this, so a further slash belongs to a name.
_DEPTH = 3


def to_line(record: Mapping[str, Any], prefix: str = "") -> Line:
    line: Line = {}
    for name, value in record.items():
        if isinstance(value, Mapping) and value and prefix.count("/") < _DEPTH - 1:
            line |= to_line(value, f"{prefix}{name}/")
        else:
            line[prefix + name] = _text(value)
    return line


def to_record(line: Line) -> Record:
    record: Record = {}
    for column, text in line.items():
        *sections, name = column.split("/", _DEPTH - 1)
        section = record
        for outer in sections:
            section = section.setdefault(outer, {})
        section[name] = _value(text)
    return record


def read_lines(path: Path) -> list[Line]:
    """The lines of a table, each of which names a cell; none if there is no such file."""
    if not path.exists():
        return []
    try:
        text = path.read_text(encoding="utf-8-sig")
        header, *rows = csv.reader(io.StringIO(text), strict=True)
        lines = [{c: field for c, field in zip(header, row, strict=True) if field} for row in rows]
        if not text.endswith("\n") or not all("cell" in line for line in lines):
            raise ValueError("a line is incomplete")
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{path} is damaged, or is no table of runs ({error}). Restore it, or move it away."
        ) from error
    return lines


def write_lines(path: Path, lines: Iterable[Line]) -> None:
    """The plain fields come first, then each nested one with its columns side by side."""
    lines = list(lines)
    columns = list(dict.fromkeys(["cell", *(column for line in lines for column in line)]))
    sections = list(dict.fromkeys(["", *(column.rpartition("/")[0] for column in columns)]))
    columns.sort(key=lambda column: sections.index(column.rpartition("/")[0]))
    out = io.StringIO()
    writer = csv.DictWriter(out, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    write_text(path, out.getvalue())


def _text(value: Any) -> str:
    """Text that starts like a formula stays in JSON's quotes, so that no spreadsheet runs it."""
    plain = isinstance(value, str) and value[:1].isalnum() and value.isprintable()
    return value if plain and _value(value) == value else json.dumps(value, separators=(",", ":"))


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
