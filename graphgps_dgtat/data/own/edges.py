"""From the rows of an edge table to a graph's edges: directions, repeated rows and self-loops."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch_geometric.utils import coalesce

from graphgps_dgtat.data.own.features import Column, Features
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table

log = logging.getLogger(__name__)

#: Messages run both ways alike; both ways, marked by their direction; or from source to target.
Direction = Literal["none", "marked", "one-way"]


def direction_of(
    options: TableOptions, schema: Mapping[str, Any] | None, declared: bool = False
) -> Direction:
    """As in training, else as the user says, else as the file has ``declared``."""
    directed = declared if options.directed is None else options.directed
    asked: Direction = "one-way" if options.one_way else "marked" if directed else "none"
    return (schema or {}).get("direction") or asked


@dataclass(frozen=True)
class Edges:
    """P different pairs of nodes, and the L rows of the table behind them."""

    #: [2, P], sorted by target. Without a direction, each pair is here both ways.
    pairs: np.ndarray
    #: [L] each: a row of the table, and the pair that it belongs to.
    rows: np.ndarray
    pair_of_row: np.ndarray
    #: For each pair: how often it is listed, and the sum of each numeric column.
    totals: Features
    direction: Direction

    def merged(self, features: np.ndarray, totals: np.ndarray) -> tuple[Tensor, Tensor | None]:
        """``edge_index`` and ``edge_attr``: the mean of a pair's rows, then its ``totals``.

        A marked edge j -> i has those of the pair (j, i) and a 1, then those of (i, j) and a 1.
        Where either pair is not in the table, its half is 0.
        """
        index, means = torch.from_numpy(self.pairs), torch.empty(self.pairs.shape[1], 0)
        if features.shape[1]:
            listed = index[:, self.pair_of_row], torch.from_numpy(features[self.rows])
            _, means = coalesce(*listed, reduce="mean", sort_by_row=False)
        attr = torch.cat([means, torch.from_numpy(totals)], dim=1)
        if self.direction != "marked":
            return index, attr if attr.size(1) else None
        attr = torch.cat([attr, torch.ones(len(attr), 1)], dim=1)
        both = torch.cat([index, index.flip(0)], dim=1)
        return coalesce(both, torch.block_diag(attr, attr), sort_by_row=False)


def read_edges(
    ends: np.ndarray,
    features: Features,
    nodes: int,
    direction: Direction,
    canonical: bool,
    among: np.ndarray | None = None,
) -> Edges:
    """Merge the rows ``ends`` [2, rows]. Without a direction, self-loops are dropped.

    Args:
        canonical: add up a pair's rows in the order of their values, and not in the table's.
        among: true for the rows to take, if not all.
    """
    used = {name: c for name, c in features.columns.items() if "left_out" not in c.step}
    listed = np.flatnonzero((ends[0] != ends[1]) | (direction != "none"))
    listed = listed if among is None else listed[among[listed]]
    rows, (source, target) = listed, ends[:, listed]
    flipped = np.zeros(len(rows), dtype=bool)
    if direction == "none":
        rows, flipped = np.tile(rows, 2), np.concatenate([flipped, ~flipped])
        source, target = np.concatenate([source, target]), np.concatenate([target, source])
    keys, pair = np.unique(target * nodes + source, return_inverse=True)
    weights = np.ones(len(rows))
    if len(keys) < len(rows):
        cells = [column.values[rows] for column in used.values()]
        order, weights = _by_value(pair, flipped, cells)
        if canonical:
            rows, pair, weights = rows[order], pair[order], weights[order]

    sums = {"log count": np.log(np.bincount(pair, weights, len(keys)))}
    for name, column in used.items():
        if not column.texts and "time" not in column.step:
            values = np.nan_to_num(column.values[rows])
            sums[f"sum of {name}"] = np.bincount(pair, weights * values, len(keys))
    columns = {name: Column({"name": name}, values) for name, values in sums.items()}
    totals = Features(Table(features.table.source, {}, len(keys)), columns)
    kept = len(keys) // 2 if direction == "none" else len(keys)
    log.log(
        logging.INFO if among is None else logging.DEBUG,
        "%s edges read, %s %s edges kept (%s repeats merged, %s self-loops dropped)",
        *(f"{ends.shape[1]:,}", f"{kept:,}", "undirected" if direction == "none" else "directed"),
        *(f"{len(listed) - kept:,}", f"{ends.shape[1] - len(listed):,}"),
    )
    return Edges(np.stack([keys % nodes, keys // nodes]), rows, pair, totals, direction)


def _by_value(
    pair: np.ndarray, flipped: np.ndarray, columns: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The order of the rows by pair and values, and how much each of them counts.

    Many files list an undirected edge once in each direction. Two such rows count half each.
    """
    keys = [pair, *(np.nan_to_num(values, nan=np.inf) for values in columns)]
    order = np.lexsort(keys[::-1])
    differs = np.logical_or.reduce([key[order][1:] != key[order][:-1] for key in keys])
    group = np.empty(len(order), dtype=np.int64)
    group[order] = np.concatenate([[0], differs.cumsum()])
    size, backward = np.bincount(group), np.bincount(group, flipped)
    return order, (np.maximum(backward, size - backward) / size)[group]
