"""A collection of graphs in the layout of TUDataset (Morris et al., 2020)."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphgps_dgtat.data.own.numbers import read_column
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.positional import read_headless, whole_ids
from graphgps_dgtat.data.own.table import Table, listing
from graphgps_dgtat.data.own.tables import Tables
from graphgps_dgtat.data.own.unpacking import files_in
from graphgps_dgtat.errors import InputError

_INDICATOR = re.compile(r"(.*)_graph_indicator\.txt(\.gz)?", re.IGNORECASE)


def find_tu(folder: Path) -> list[Path]:
    """The ``*_graph_indicator.txt`` in a folder, or where PyG or unzipping puts it below that."""
    for below in (folder, folder / "raw", folder / folder.resolve().name):
        files = files_in(below).values() if below.is_dir() else ()
        if found := [path for path in files if _INDICATOR.fullmatch(path.name)]:
            return found
    return []


def read_tu(folder: Path, options: TableOptions, schema: dict[str, Any] | None) -> Tables:
    """Read the graphs, whose ids are their numbers from 1."""
    if len(found := find_tu(folder)) != 1:
        raise InputError(
            f"{folder} must be a folder with one NAME_graph_indicator.txt, and has "
            f"{listing(path.name for path in found) or 'none'}."
        )
    name, files = _INDICATOR.sub(r"\1", found[0].name), files_in(found[0].parent)

    def read(part: str) -> Table | None:
        file = f"{name}_{part}.txt".lower()
        path = files.get(file) or files.get(f"{file}.gz")
        return read_headless(path, options.encoding) if path else None

    def extended(table: Table, kind: str) -> Table:
        columns = dict(table.columns)
        for part in ("label", "attribute"):
            if (more := read(f"{kind}_{part}s")) is None:
                continue
            if more.rows != table.rows:
                raise InputError(
                    f"{more.source} has {more.rows:,} rows for {table.rows:,} {kind}s."
                )
            for at, column in more.columns.items():
                if part == "attribute":  # here, a message still names the right file
                    column = pa.array(read_column(more, at, options, "Mend it.")[0])
                columns[f"{kind}_{part}" + (f"_{at}" if len(more.columns) > 1 else "")] = column
        return replace(table, columns=columns)

    nodes, edges = read("graph_indicator"), read("A")
    if nodes is None or edges is None or len(edges.columns) != 2:
        raise InputError(f"{found[0].parent} needs {name}_A.txt, with two node numbers on a line.")
    nodes = extended(_numbered(whole_ids(nodes, ["0"]).renamed({"0": "graph"}), "id"), "node")
    edges = extended(whole_ids(edges, ["0", "1"]).renamed({"0": "source", "1": "target"}), "edge")
    classes = read("graph_labels")
    graphs = classes or read("graph_attributes")
    task = options.task or ("classification" if classes else "regression")
    if graphs is not None:
        names = ["label"] if len(graphs.columns) == 1 else [f"label_{at}" for at in graphs.columns]
        graphs = replace(graphs, columns=dict(zip(names, graphs.columns.values(), strict=True)))
        graphs = _numbered(graphs, "graph")
    elif not schema:
        raise InputError(f"{found[0].parent} has no {name}_graph_labels.txt to learn from.")

    ids = [column for column in (*nodes.columns, *edges.columns) if "_label" in column]
    if classes and "label" in (graphs or ()) and task == "classification":
        ids.append("label")  # so that -1 is a class
    roles: Any = {role: role for role in ("id", "source", "target", "graph")}
    options = replace(options, **roles, task=task, categorical=[*options.categorical, *ids])
    return Tables(name, nodes, edges, options, graphs)


def _numbered(table: Table, name: str) -> Table:
    return replace(table, columns={name: pa.array(np.arange(1, table.rows + 1)), **table.columns})
