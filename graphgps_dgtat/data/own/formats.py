"""Which reader takes a path."""

from pathlib import Path
from typing import Any

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.edge_list import read_edge_list
from graphgps_dgtat.data.own.folder import files_in, read_folder
from graphgps_dgtat.data.own.graphml import read_graph_file
from graphgps_dgtat.data.own.molecule_files import SDF, SMI
from graphgps_dgtat.data.own.molecules import read_molecules
from graphgps_dgtat.data.own.npz import read_npz
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.tu import find_tu, read_tu
from graphgps_dgtat.data.own.unpacking import suffix
from graphgps_dgtat.errors import InputError

_EDGE_LISTS = (".edgelist", ".edges", ".mtx", ".cites")
_BY_SUFFIX = {
    ".npz": "NPZ",
    **dict.fromkeys((".graphml", ".gml", ".gexf"), "GraphML"),
    **dict.fromkeys((*SMI, *SDF), "SMILES"),
    **dict.fromkeys(_EDGE_LISTS, "EdgeList"),
}
_READERS = {
    "NPZ": read_npz,
    "SMILES": read_molecules,
    "EdgeList": read_edge_list,
    "TU": read_tu,
    **dict.fromkeys(("GraphML", "GML", "GEXF"), read_graph_file),
}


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


def read(
    path: Path, format: str, options: TableOptions, schema: dict[str, Any] | None = None
) -> Dataset:
    """Read the user's file or folder; ``schema`` is as for ``read_folder``."""
    format = format_of(path, format)
    if format in _READERS:
        return _READERS[format](path, options, schema)
    if not path.is_dir():
        raise InputError(
            f"{path} is a file. Name the folder that holds the nodes and the edges, or set "
            "dataset.format to SMILES, EdgeList or GraphML."
        )
    return read_folder(path, options, schema, ".parquet" if format == "Parquet" else ".csv")
