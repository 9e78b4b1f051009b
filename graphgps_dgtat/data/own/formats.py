"""Which reader takes a path."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.adding import added_to, has_known_nodes, names_other_nodes
from graphgps_dgtat.data.own.arrays import read_npz
from graphgps_dgtat.data.own.assembly import TABLES, Schema
from graphgps_dgtat.data.own.edge_list import linked_ids, needs_no_nodes, read_edge_list
from graphgps_dgtat.data.own.edge_tasks import from_edge_tables, is_about_edges, npz_tables
from graphgps_dgtat.data.own.graph_files import read_graph_file
from graphgps_dgtat.data.own.molecule_files import SDF, SMI
from graphgps_dgtat.data.own.molecules import read_molecules
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import read_table
from graphgps_dgtat.data.own.pyg import read_pyg
from graphgps_dgtat.data.own.table import Table, fold, listing
from graphgps_dgtat.data.own.tables import Tables, from_tables
from graphgps_dgtat.data.own.tu import find_tu, read_tu
from graphgps_dgtat.data.own.unpacking import files_in, stem, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

_EDGE_LISTS = (".edgelist", ".edges", ".mtx", ".cites")
_BY_SUFFIX = {
    ".npz": "NPZ",
    ".pt": "NPZ",  # PyG data, as ``fit`` stores it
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


def files_of(path: Path, format: str) -> list[Path]:
    """The files that reading ``path`` needs."""
    if not path.is_dir():
        return [path]
    format = format_of(path, format)
    files = files_in(find_tu(path)[0].parent if format == "TU" else path)
    tables = [name + end for name in ("nodes", "edges", "graphs") for end in _TABLES]
    return [file for name, file in files.items() if name in tables or format in ("TU", "EdgeList")]


def read(
    path: Path,
    format: str,
    options: TableOptions,
    schema: Schema | None = None,
    trained_on: Callable[[], Tables] | None = None,
) -> Dataset:
    """Read the user's file or folder.

    With a trained model's ``schema``, columns are read as in training, and labels may be absent.
    Tables that are no whole graph are then added to those that it was ``trained_on``.
    """
    if suffix(path) == ".pt":
        return read_pyg(path, options, schema)
    format = format_of(path, format)
    if options.pairs or (schema and schema.get("level") == "edge"):
        if format == "NPZ":
            return from_edge_tables(npz_tables(path, options), schema)
        format = "EdgeList" if format in ("CSV", "Parquet") and path.is_file() else format
    if format in ("NPZ", "SMILES"):
        return (read_npz if format == "NPZ" else read_molecules)(path, options, schema)
    if schema and trained_on and format in ("CSV", "Parquet") and schema["reader"] == TABLES:
        tables = _read_new_tables(path, format, options, schema, trained_on)
    else:
        tables = read_tables(path, format, options, schema)
    if is_about_edges(tables, schema):
        return from_edge_tables(tables, schema)
    dataset = from_tables(tables, schema)
    if path.is_dir() and format != "TU" and not schema:
        read = {Path(t.source).name for t in (tables.nodes, tables.edges, tables.graphs) if t}
        read |= {f"{name}.parquet" for name in read}  # data frames
        roles = 1 + len(dataset.schema["labels"]["columns"]) + bool(dataset.splits)
        unread = listing(file.name for file in files_in(path).values() if file.name not in read)
        if unread and len(tables.nodes.columns) > roles:
            log.info("%s: did not read %s", path, unread)
        elif unread:
            log.warning("%s: the nodes have no feature column; did not read %s", path, unread)
    return dataset


def read_tables(path: Path, format: str, options: TableOptions, schema: Schema | None) -> Tables:
    format = format_of(path, format)
    if format in ("GraphML", "GML", "GEXF"):
        return read_graph_file(path, options, schema)
    if format in ("EdgeList", "TU"):
        return (read_tu if format == "TU" else read_edge_list)(path, options, schema)
    if not path.is_dir():
        raise InputError(
            f"{path} is a file. Name the folder that holds the nodes and the edges, or set "
            "dataset.format to SMILES, EdgeList or GraphML."
        )
    nodes, edges, graphs = _read_folder(path, format, options)
    if nodes is None and edges is not None and needs_no_nodes(edges, options, schema):
        linked = linked_ids(edges, options)
        nodes = Table(edges.source, {fold(options.id): linked}, len(linked))
    if nodes is None or edges is None:
        raise InputError(
            f"{path} needs nodes.{format.lower()} and edges.{format.lower()}, and holds "
            f"{listing(file.name for file in files_in(path).values()) or 'no file'}."
        )
    return Tables(path.resolve().name, nodes, edges, options, graphs)


def _read_folder(path: Path, format: str, options: TableOptions) -> list[Table | None]:
    """The nodes, the edges and the graphs, each if it is there."""
    files, endings = files_in(path), (f".{format.lower()}", *_TABLES)

    def read(name: str, *header: Sequence[str]) -> Table | None:
        found = (files[name + end] for end in endings if name + end in files)
        return next((read_table(file, header, encoding=options.encoding) for file in found), None)

    if (nodes := read("nodes", [options.id])) and not nodes.rows:
        raise InputError(f"{nodes.source} has a header but no nodes.")
    edges = read("edges", [options.source, options.target])
    return [nodes, edges, read("graphs", [options.graph], [options.id])]


def _read_new_tables(
    path: Path, format: str, options: TableOptions, schema: Schema, trained_on: Callable[[], Tables]
) -> Tables:
    """Nodes alone, edges alone, and new nodes with edges to others, join the graph of training."""
    if path.is_dir():
        nodes, edges, graphs = _read_folder(path, format, options)
    else:
        nodes, edges, graphs = (
            read_table(path, [[options.id]], encoding=options.encoding),
            None,
            None,
        )
    if (
        graphs
        or schema["level"] != "node"
        or not (nodes or edges)
        or options.graph in (nodes or ())
    ):
        return read_tables(path, format, options, schema)
    none = Table.of_records(str(path), [], [options.id, options.source, options.target])
    new = Tables(stem(path.resolve()), nodes or none, edges or none, options)
    if nodes and edges:
        with suppress(InputError):  # without that graph, the id that is lacking is named
            if names_other_nodes(new) and not has_known_nodes(new, trained := trained_on()):
                return added_to(trained, new, schema)
        return replace(new, name=path.resolve().name)
    return added_to(trained_on(), new, schema)
