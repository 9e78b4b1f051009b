"""Data frames and PyG objects as files, which the readers then take like any others."""

import shutil
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphgps_dgtat.data.own.parsing import SOURCE
from graphgps_dgtat.data.own.pyg import is_pyg, write_pyg
from graphgps_dgtat.data.own.table import fold, listing
from graphgps_dgtat.data.own.unpacking import stem
from graphgps_dgtat.errors import InputError


def as_files(tables: Mapping[str, Any], folder: Path, id_column: str) -> Path:
    """Write what is in memory below ``folder``, and give the path that holds the data.

    Args:
        tables: by name, "nodes", "edges" and "graphs"; or "molecules". Each is a data frame, a path
            or None. A single one may also be PyG data, or a path of any format.
    """
    given = {name: table for name, table in tables.items() if table is not None}
    alone = next(iter(given.values())) if len(given) == 1 and "edges" not in given else None
    if isinstance(alone, str | PathLike):
        return Path(alone).expanduser()
    if is_pyg(alone):
        return write_pyg(alone, folder / "graphs.pt")
    if "molecules" not in given:
        (folder := folder / "graph").mkdir()
    for name, table in given.items():
        if isinstance(table, pd.DataFrame):
            table = _with_ids(table, id_column, name) if name in ("nodes", "molecules") else table
            pq.write_table(_as_arrow(table, name), path := folder / f"{name}.parquet")
        elif not isinstance(table, str | PathLike):
            raise InputError(
                f"The {name} must be a data frame or a path, not {type(table).__name__}."
            )
        elif not (path := Path(table).expanduser()).is_file():
            raise InputError(f"There is no file of {name} at {path}.")
        else:
            shutil.copyfile(path, folder / (name + path.name.removeprefix(stem(path))))
    return path if "molecules" in given else folder


def has_column(columns: Iterable[Any], name: str) -> bool:
    return fold(name) in (fold(str(column)) for column in columns)


def _with_ids(frame: pd.DataFrame, column: str, kind: str) -> pd.DataFrame:
    """An index of texts, or one with a name, gives the ids. Mere row numbers may mean nothing."""
    if has_column(frame, column):
        return frame
    if frame.index.name is not None or frame.index.inferred_type == "string":
        return frame.reset_index(names=column)
    if kind == "nodes":
        raise InputError(
            f"The nodes have no column {column!r}; there are {listing(map(str, frame))}. Name the "
            "one of ids in dgtat.table.id, or make it the index."
        )
    return frame


def _as_arrow(frame: pd.DataFrame, source: str) -> pa.Table:
    columns = [_as_array(column) for _, column in frame.items()]
    return pa.Table.from_arrays(columns, list(map(str, frame)), metadata={SOURCE: source})


def _as_array(column: pd.Series) -> pa.Array:
    """A column with the values that its text in a CSV file would have."""
    try:
        array = pa.array(column, from_pandas=True)
        array = array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array
        kind = array.type
    except (pa.ArrowException, TypeError, OverflowError):  # numbers among texts, for one
        kind = pa.null()
    if kind in (pa.float16(), pa.float32()):
        return array.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    if kind in (pa.null(), pa.bool_()) or isinstance(kind, pa.BaseExtensionType | pa.DurationType):
        array = pa.array([str(cell) for cell in column], pa.string(), mask=column.isna().to_numpy())
    is_text = array.type in (pa.string(), pa.large_string())
    return pc.utf8_normalize(array, "NFC") if is_text else array
