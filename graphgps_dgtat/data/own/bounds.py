"""The range in which a column's values are believed, learned so that no one value can move it."""

import logging

import numpy as np
import torch

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.splits import labels

log = logging.getLogger(__name__)


def bounds_of(values: np.ndarray, *, tail: float, margin: float) -> tuple[float, float]:
    """The range of the finite ``values`` without a ``tail`` at each end, made wider on both sides.

    Args:
        tail: a share of the values; at least one of them, if there are ten or more.
        margin: what is added on each side, as a multiple of that range.
    """
    values = np.sort(values[np.isfinite(values)])
    low, high = _inner(values, tail, least=10)
    if (
        low == high and len(others := values[values != low]) > 2
    ):  # nearly constant, as sparse counts
        ends = _inner(others, tail, least=3)
        low, high = min(low, ends[0]), max(high, ends[1])
    width = (high - low) or max(1.0, abs(low))
    return low - margin * width, high + margin * width


def _inner(ordered: np.ndarray, tail: float, least: int) -> tuple[float, float]:
    cut = int(np.ceil(tail * len(ordered))) if len(ordered) >= least else 0
    return float(ordered[cut]), float(ordered[-1 - cut])


def without_wild_targets(dataset: Dataset, split: Split) -> Split:
    """Leave out, and name, the training and validation rows whose target is far from all others.

    One such row would outweigh the rest in a squared error. Test rows all stay.
    """
    owner = torch.arange(dataset.split_rows)
    if dataset.level == "node" and not dataset.transductive:
        owner = owner.repeat_interleave(torch.tensor([len(graph.y) for graph in dataset.graphs]))
    trains, validates = (torch.isin(owner, ids).numpy() for ids in (split.train, split.val))
    wild = np.zeros(len(owner), dtype=bool)
    for name, y in zip(dataset.label_names or (), labels(dataset).numpy().T, strict=True):
        if np.isfinite(y[trains]).sum() < 20:
            continue
        low, high = bounds_of(y[trains], tail=0.001, margin=10)
        for row in np.flatnonzero((trains | validates) & ((y < low) | (y > high))):
            wild[row] = True
            log.warning(
                "%s, row %r: %.12g in column %r is far from all other targets. It is left out of "
                "training and validation.",
                *(dataset.name, dataset.ids[row] if dataset.ids else int(row), y[row], name),
            )
    train, val = (ids[~torch.isin(ids, owner[wild])] for ids in (split.train, split.val))
    return Split(train, val, split.test, split.origin)
