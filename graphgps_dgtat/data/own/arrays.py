"""What NPZ files and PyG objects have in common: labels and masks that come as arrays."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from graphgps_dgtat.data.dataset import Split
from graphgps_dgtat.data.own.assembly import given_split
from graphgps_dgtat.data.own.table import Table, check_size
from graphgps_dgtat.errors import InputError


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
    return [
        given_split(list(three), "given" if count == 1 else f"given, {at} of {count}")
        for at, three in enumerate(parts, 1)
    ]
