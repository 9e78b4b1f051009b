"""A graph as arrays: in an NPZ file as those of Platonov et al. (2023), or in PyG's objects."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.own import assembly
from graphgps_dgtat.data.own.edges import direction_of, read_edges
from graphgps_dgtat.data.own.features import Features, read_features
from graphgps_dgtat.data.own.graph import ParsedGraphs
from graphgps_dgtat.data.own.labels import read_labels
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, check_size, listing
from graphgps_dgtat.data.own.unpacking import MAX_FILE_BYTES
from graphgps_dgtat.data.splits import splits_from_masks
from graphgps_dgtat.errors import InputError

_MASKS = ("train_masks", "val_masks", "test_masks")
_ARRAYS = ("edges", "node_features", "node_labels", "edge_features", "edge_labels", *_MASKS)


def read_npz(path: Path, options: TableOptions, schema: dict[str, Any] | None = None) -> Dataset:
    saved, begun = schema or {}, assembly.begin_schema("an NPZ file", schema)
    arrays = load_arrays(path, ("edges",) if schema else ("edges", "node_labels"))
    sizing = arrays.get("node_features", arrays.get("node_labels"))
    if sizing is None or sizing.ndim == 0 or len(sizing) == 0:
        raise InputError(f"{path} needs node_features or node_labels, with a row for each node.")
    nodes, edges = len(sizing), edge_ends(path, arrays["edges"], len(sizing))

    sizes = {"node_features": nodes, "edge_features": edges.shape[1], "node_labels": nodes}
    tables = {
        name: array_table(f"{path}: {name}", arrays.get(name, np.empty((rows, 0))), rows)
        for name, rows in sizes.items()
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

    direction = direction_of(options, schema)
    parsed = ParsedGraphs(
        *(node_features, edge_features, Features(Table(str(path), {}, 1)), np.zeros(nodes, int)),
        read_edges(edges, edge_features, nodes, direction, begun["order"] == "canonical"),
        *(labels, "node", options),
    )
    metric = "auc" if labels.recipe["task"] == "binary" else None
    return parsed.dataset(path.stem, begun | {"widths": widths}, splits=splits, metric=metric)


def edge_ends(path: Path, edges: np.ndarray, nodes: int) -> np.ndarray:
    """Int64 [2, E], from the array ``edges`` in either of its shapes."""
    edges = edges if edges.size else np.empty((0, 2))
    if edges.ndim != 2 or 2 not in edges.shape:
        raise InputError(f"{path}: edges has shape {list(edges.shape)}, and needs [edges, 2].")
    edges = edges.T if edges.shape[1] == 2 else edges
    check_edges(f"{path}: edges", edges, nodes)
    return edges.astype(np.int64)


def load_arrays(path: Path, required: tuple[str, ...]) -> dict[str, np.ndarray]:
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
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(f"{path} cannot be read as an NPZ file of plain arrays: {error}") from None
    if absent := [name for name in required if name not in arrays]:
        raise InputError(f"{path} has no array {listing(absent)}; it has {listing(members)}.")
    # A mask under another name would otherwise give way to a drawn split.
    if misnamed := [name for name in members if "mask" in name and name not in _MASKS]:
        raise InputError(f"{path} has {listing(misnamed)}; masks must be {listing(_MASKS)}.")
    return arrays


def array_table(source: str, array: np.ndarray, rows: int) -> Table:
    """An array ``[rows]`` or ``[rows, columns]`` as a table, its columns named "0", "1", ..."""
    if array.ndim not in (1, 2) or len(array) != rows:
        raise InputError(f"{source} has shape {list(array.shape)}, and needs {rows:,} rows.")
    if array.dtype.kind not in "biufU":
        raise InputError(f"{source} holds {array.dtype}, neither real numbers nor text.")
    array = array[:, None] if array.ndim == 1 else array
    check_size(source, *array.shape)
    kind = {"b": np.int64, "i": np.int64, "U": object}.get(array.dtype.kind, np.float64)
    columns = {str(at): pa.array(column.astype(kind)) for at, column in enumerate(array.T)}
    return Table(source, columns, rows)


def check_edges(source: str, edges: np.ndarray, nodes: int) -> None:
    """Refuse edges ``[2, E]`` whose ends are not positions of nodes."""
    if edges.dtype.kind not in "iuf" or (edges != np.round(edges)).any():
        raise InputError(f"{source} must hold whole numbers: the positions of nodes, from 0.")
    if (outside := (edges < 0) | (edges >= nodes)).any():
        end, edge = np.argwhere(outside)[0]
        raise InputError(
            f"{source}: edge {edge} mentions node {edges[end, edge]}, but there are {nodes:,} "
            "nodes, numbered from 0."
        )


def always_tested(splits: Sequence[Split], rows: int) -> np.ndarray:
    """True for the rows that are in the test part of every one of ``splits``."""
    tested = [np.isin(np.arange(rows), split.test) for split in splits]
    return np.logical_and.reduce(tested) if tested else np.zeros(rows, dtype=bool)


def mask_splits(
    source: str, masks: Mapping[str, np.ndarray | None], nodes: int, node_axis: int
) -> list[Split]:
    """The splits in the training, validation and test masks, of which any may be absent.

    Args:
        masks: by name, each ``[N]``, ``[splits, N]`` or ``[N, splits]``.
        node_axis: the axis that holds nodes where both are of length N.
    """
    given = {}
    for name, mask in masks.items():
        if mask is None:
            continue
        if mask.ndim == 2 and (
            node_axis == 0 if len(mask) == mask.shape[1] else len(mask) == nodes
        ):
            mask = mask.T
        mask = np.atleast_2d(mask)
        flags = mask.dtype.kind in "biuf" and np.isin(mask, (0, 1)).all()
        if mask.shape[1:] != (nodes,) or not flags:
            raise InputError(f"{source}: {name} must be true or false for each of {nodes:,} nodes.")
        given[name] = mask.astype(bool)
    count = max(map(len, given.values()), default=0)
    if any(len(mask) not in (1, count) for mask in given.values()):
        raise InputError(f"{source}: {', '.join(given)} hold different numbers of splits.")
    parts = np.stack([np.broadcast_to(given.get(name, False), (count, nodes)) for name in masks], 1)
    if len(shared := np.argwhere(parts.sum(axis=1) > 1)):
        split, node = shared[0]
        raise InputError(f"{source}: node {node} is in two parts of split {split}.")
    return (
        splits_from_masks(*torch.from_numpy(parts).permute(1, 2, 0), origin="given")
        if count
        else []
    )
