"""Which reader takes a path."""

import logging
from collections.abc import Sequence
from pathlib import Path

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.arrays import read_npz
from graphgps_dgtat.data.own.assembly import Schema
from graphgps_dgtat.data.own.edge_list import read_edge_list
from graphgps_dgtat.data.own.graph_files import read_graph_file
from graphgps_dgtat.data.own.molecule_files import SDF, SMI
from graphgps_dgtat.data.own.molecules import read_molecules
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import read_table
from graphgps_dgtat.data.own.table import Table, listing
from graphgps_dgtat.data.own.tables import Tables, from_tables
from graphgps_dgtat.data.own.tu import find_tu, read_tu
from graphgps_dgtat.data.own.unpacking import files_in, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

_EDGE_LISTS = (".edgelist", ".edges", ".mtx", ".cites")
_BY_SUFFIX = {
    ".npz": "NPZ",
    **dict.fromkeys((".graphml", ".gml", ".gexf"), "GraphML"),
    **dict.fromkeys((*SMI, *SDF), "SMILES"),
    **dict.fromkeys(_EDGE_LISTS, "EdgeList"),
}
_TABLES = (".csv", ".tsv", ".parquet", ".csv.gz", ".tsv.gz", ".xlsx", ".txt", ".txt.gz")


def format_of(path: Path, asked: str) -> str:
    """The format that was asked for, unless the names of the files show another."""
    if not path.is_dir():
        return _BY_SUFFIX.get(suffix(path), asked)
    if asked in ("EdgeList", "TU", "SMILES"):
        return asked
    files = files_in(path)
    if not any(name.startswith("nodes.") for name in files):
        if find_tu(path):
            return "TU"
        if any(suffix(file) in _EDGE_LISTS for file in files.values()):
            return "EdgeList"
    return "Parquet" if asked == "Parquet" else "CSV"


def read(path: Path, format: str, options: TableOptions, schema: Schema | None = None) -> Dataset:
    """Read the user's file or folder.

    With a trained model's ``schema``, columns are read as in training, and labels may be absent.
    """
    format = format_of(path, format)
    if format in ("NPZ", "SMILES"):
        return (read_npz if format == "NPZ" else read_molecules)(path, options, schema)
    tables = _read_tables(path, format, options, schema)
    dataset = from_tables(tables, schema)
    if path.is_dir() and format != "TU":
        read = {Path(t.source).name for t in (tables.nodes, tables.edges, tables.graphs) if t}
        roles = 1 + len(dataset.schema["labels"]["columns"]) + bool(dataset.splits)
        unread = listing(file.name for file in files_in(path).values() if file.name not in read)
        if unread and len(tables.nodes.columns) > roles:
            log.info("%s: did not read %s", path, unread)
        elif unread:
            log.warning("%s: the nodes have no feature column; did not read %s", path, unread)
    return dataset


def _read_tables(path: Path, format: str, options: TableOptions, schema: Schema | None) -> Tables:
    if format in ("GraphML", "GML", "GEXF"):
        return read_graph_file(path, options, schema)
    if format in ("EdgeList", "TU"):
        return (read_tu if format == "TU" else read_edge_list)(path, options, schema)
    if not path.is_dir():
        raise InputError(
            f"{path} is a file. Name the folder that holds the nodes and the edges, or set "
            "dataset.format to SMILES, EdgeList or GraphML."
        )
    files, prefer = files_in(path), f".{format.lower()}"

    def read(stem: str, *header: Sequence[str]) -> Table | None:
        found = (files[stem + end] for end in (prefer, *_TABLES) if stem + end in files)
        return next((read_table(file, header, encoding=options.encoding) for file in found), None)

    nodes, edges = read("nodes", [options.id]), read("edges", [options.source, options.target])
    if nodes is None or edges is None:
        raise InputError(
            f"{path} needs nodes{prefer} and edges{prefer}, and holds "
            f"{listing(file.name for file in files.values()) or 'no file'}."
        )
    if not nodes.rows:
        raise InputError(f"{nodes.source} has a header but no nodes.")
    graphs = read("graphs", [options.graph], [options.id])
    return Tables(path.resolve().name, nodes, edges, options, graphs)
