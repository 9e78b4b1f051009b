"""One graph in an NPZ file, laid out as those of Platonov et al. (2023)."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own import assembly
from graphgps_dgtat.data.own.arrays import always_tested, array_table, check_edges, mask_splits
from graphgps_dgtat.data.own.edges import direction_of, read_edges
from graphgps_dgtat.data.own.features import Features, read_features
from graphgps_dgtat.data.own.graph import ParsedGraphs
from graphgps_dgtat.data.own.labels import read_labels
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import MAX_FILE_BYTES
from graphgps_dgtat.data.own.table import Table, listing
from graphgps_dgtat.errors import InputError

_READER = "an NPZ file"
_MASKS = ("train_masks", "val_masks", "test_masks")
_ARRAYS = ("edges", "node_features", "node_labels", "edge_features", *_MASKS)
#: All that zipfile and NumPy raise on a damaged file.
_DAMAGE = (
    *(OSError, ValueError, EOFError, MemoryError, RuntimeError, SyntaxError, TypeError),
    *(OverflowError, TokenError, zipfile.BadZipFile, zlib.error),
)


def read_npz(path: Path, options: TableOptions, schema: dict[str, Any] | None = None) -> Dataset:
    """Read a graph; ``schema`` is as for ``read_folder``."""
    saved, begun = schema or {}, assembly.begin_schema(_READER, schema)
    arrays = _load(path, ("edges",) if schema else ("edges", "node_labels"))
    sizing = arrays.get("node_features", arrays.get("node_labels"))
    if sizing is None or sizing.ndim == 0 or len(sizing) == 0:
        raise InputError(f"{path} needs node_features or node_labels, with a row for each node.")
    nodes = len(sizing)
    edges = _edges(path, arrays["edges"], nodes)

    tables = {
        name: array_table(f"{path}: {name}", arrays.get(name, np.empty((rows, 0))), rows)
        for name, rows in [
            ("node_features", nodes),
            ("edge_features", edges.shape[1]),
            ("node_labels", nodes),
        ]
    }
    widths = {name: len(tables[name].columns) for name in ("node_features", "edge_features")}
    for name, width in saved.get("widths", {}).items():
        if widths[name] != width:
            raise InputError(f"{path}: {name} has {widths[name]} columns; the model takes {width}.")
    masks = {name: arrays.get(name) for name in _MASKS}
    splits = mask_splits(str(path), masks, nodes, node_axis=1)
    # Columns are known by position, and the positions in the options are the nodes'.
    plain, targets = replace(options, ignore=(), categorical=()), tables["node_labels"]
    node_features = read_features(tables["node_features"], [], options, saved.get("nodes"))
    edge_features = read_features(tables["edge_features"], [], plain, saved.get("edges"))
    if "node_labels" in options.categorical:
        plain = replace(plain, categorical=list(targets.columns))
    tested = always_tested(splits, nodes)
    labels = read_labels(targets, list(targets.columns), plain, saved.get("labels"), tested)

    direction = saved.get("direction") or direction_of(options)
    parsed = ParsedGraphs(
        *(node_features, edge_features, Features(Table(str(path), {}, 1))),
        *(np.arange(nodes), np.arange(1), np.zeros(nodes, dtype=np.int64)),
        read_edges(edges, edge_features, nodes, direction, begun["order"] == "canonical"),
        *(labels, "node", options),
    )
    metric = "auc" if labels.recipe["task"] == "binary" else None
    return parsed.dataset(path.stem, begun | {"widths": widths}, splits=splits, metric=metric)


def _load(path: Path, required: tuple[str, ...]) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.filelist}
            if sum(member.file_size for member in members.values()) > MAX_FILE_BYTES:
                raise ValueError(f"unpacked, it is over the limit of {MAX_FILE_BYTES >> 30} GB")
            arrays = {
                name: np.lib.format.read_array(archive.open(members[name]), allow_pickle=False)
                for name in _ARRAYS
                if name in members
            }
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as an NPZ file of plain arrays: {error}") from None
    if absent := [name for name in required if name not in arrays]:
        raise InputError(f"{path} has no array {listing(absent)}; it has {listing(members)}.")
    # A mask under another name would otherwise give way to a drawn split.
    if misnamed := [name for name in members if "mask" in name and name not in _MASKS]:
        raise InputError(f"{path} has {listing(misnamed)}; masks must be {listing(_MASKS)}.")
    return arrays


def _edges(path: Path, edges: np.ndarray, nodes: int) -> np.ndarray:
    if edges.size == 0:
        return np.empty((2, 0), dtype=np.int64)
    if edges.ndim != 2 or 2 not in edges.shape:
        raise InputError(f"{path}: edges has shape {list(edges.shape)}, and needs [edges, 2].")
    edges = edges.T if edges.shape[1] == 2 else edges
    check_edges(f"{path}: edges", edges, nodes)
    return edges.astype(np.int64)
