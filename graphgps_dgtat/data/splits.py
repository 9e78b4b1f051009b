"""Ways to divide rows into training, validation and test parts.

A row is a node of a single graph, or a graph of a collection. The random and cross-validation
splits make the same draws as GraphGPS's, so equal settings give equal parts in both.
"""

import logging
import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Folds do not follow the run's seed, so that all runs share them.
_FOLD_SEED = 123


def labels(dataset: Dataset) -> Tensor:
    """The ``y`` of all graphs, joined."""
    graphs = dataset.graphs
    return graphs.y if isinstance(graphs, PackedGraphs) else torch.cat([g.y for g in graphs])


def labelled_rows(dataset: Dataset) -> Tensor:
    """Ids of the rows that have at least one label."""

    def known(y: Tensor) -> Tensor:
        return ~y.isnan().all(dim=1) if y.is_floating_point() else y >= 0

    if dataset.task in ("link", "sequence"):
        return torch.arange(len(dataset.graphs))
    if dataset.level == "node" and not dataset.transductive:
        return torch.stack([known(graph.y).any() for graph in dataset.graphs]).nonzero()[:, 0]
    return known(labels(dataset)).nonzero()[:, 0]


def restrict(split: Split, rows: Tensor) -> Split:
    """Keep only the given rows, in the split's own order."""
    train, val, test = (ids[torch.isin(ids, rows)] for ids in split.parts.values())
    return Split(train, val, test, split.origin)


def splits_from_masks(*masks: Tensor, origin: str = "public") -> list[Split]:
    """One split for each column of three masks, [rows] or [rows, splits], of any number type."""
    train, val, test = (
        [m.nonzero()[:, 0] for m in mask.reshape(len(mask), -1).T] for mask in masks
    )
    names = [f"{origin}, {at + 1} of {len(train)}" for at in range(len(train))]
    return list(map(Split, train, val, test, names if len(names) > 1 else [origin]))


def random_split(rows: Tensor, shares: Sequence[float], seed: int) -> Split:
    """Shuffle ``rows`` into three parts, given as fractions that sum to 1 or as counts."""

    def cut(ids: Tensor, size: int) -> tuple[Tensor, Tensor]:
        if not 0 < size < len(ids):
            return ids[:size], ids[size:]
        # The draw of scikit-learn's ShuffleSplit, which takes a second to import.
        order = np.random.RandomState(seed).permutation(len(ids))
        return ids[order[-size:]], ids[order[:-size]]

    train_size, val_size = _sizes(rows, shares)
    train, rest = cut(rows, train_size)
    return Split(train, *cut(rest, val_size), origin=f"random, seed {seed}")


def stratified_split(
    rows: Tensor, shares: Sequence[float], seed: int, classes: Tensor, *, blind: bool
) -> Split:
    """The same, with every class shared out in proportion; ``classes`` has one for each row.

    However rare a class is, its first rows go to training, validation and test, one each.

    Args:
        blind: draw the test part without looking at the classes, so that its labels decide
            nothing. That is given up only if it would take all of a class, or none of one.
    """
    train_size, val_size = _sizes(rows, shares)
    order = torch.from_numpy(np.random.default_rng(seed).permutation(len(rows)))
    rest, test = order.tensor_split([train_size + val_size])
    sizes = classes.bincount()
    tested = classes[test].bincount(minlength=len(sizes))
    lacking = (tested == 0) & (sizes >= 3) & (len(test) > 0)
    if blind and not (lacking | ((tested > 0) & (sizes - tested < 2))).any():
        val, train = _stratified_cut(rest, classes, val_size)
    else:
        val, rest = _stratified_cut(order, classes, val_size)
        test, train = _stratified_cut(rest, classes, len(rest) - train_size)
    return Split(rows[train], rows[val], rows[test], f"stratified random, seed {seed}")


def _stratified_cut(order: Tensor, classes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """``size`` of ``order``, apportioned to the classes by Sainte-Laguë's method, and the rest."""
    own, by_class = classes[order].sort(stable=True)
    counts = own.bincount()
    rank = torch.arange(len(own)) - (counts.cumsum(0) - counts)[own]
    turn = (rank.double() + 0.5) / counts[own]
    turn = (turn - (rank == 0).double()).masked_fill(rank == counts[own] - 1, 2)
    order = order[by_class[turn.argsort(stable=True)]]
    return order[:size], order[size:]


def scaffold_split(rows: Tensor, scaffolds: Sequence[str], shares: Sequence[float]) -> Split:
    """Keep molecules with one Bemis-Murcko scaffold together, and train on the commonest ones.

    This is MoleculeNet's split. It draws nothing, so all seeds share it.
    """
    groups = defaultdict(list)
    for row in rows.tolist():
        groups[scaffolds[row]].append(row)
    _sizes(rows, shares)
    train_end, val_end, _ = accumulate(len(rows) * share / sum(shares) for share in shares)
    train: list[int] = []
    val: list[int] = []
    test: list[int] = []
    for group in sorted(groups.values(), key=lambda group: (len(group), group[0]), reverse=True):
        if len(train) + len(group) <= train_end:
            train += group
        elif len(train) + len(val) + len(group) <= val_end or not shares[2]:
            val += group
        else:
            test += group
    parts = [torch.tensor(sorted(part), dtype=torch.int64) for part in (train, val, test)]
    return Split(parts[0], parts[1], parts[2], "scaffold")


def time_split(rows: Tensor, times: Tensor, shares: Sequence[float]) -> Split:
    """The earliest rows train, the next validate and the latest test. Equal times stay together."""
    if unknown := int(times[rows].isnan().sum()):
        raise InputError(
            f"{unknown:,} labelled row(s) have no time in dgtat.table.time, so they cannot be "
            "split by it. Fill it in, or empty their labels."
        )
    train_size, val_size = _sizes(rows, shares)
    _, moment, counts = times[rows].unique(return_inverse=True, return_counts=True)
    passed, tested = counts.cumsum(0), int(shares[2] > 0)
    if len(counts) < 2 + tested:
        raise InputError(
            f"The labelled rows have {len(counts)} different time(s) in dgtat.table.time, and "
            "each part of the split needs one."
        )
    train = min(int((passed - train_size).abs().argmin()), len(counts) - 2 - tested)
    val = int(
        (passed - train_size - val_size).abs().argmin().clamp(train + 1, len(counts) - 1 - tested)
    )
    part = (moment > train).long() + (moment > val)
    return Split(rows[part == 0], rows[part == 1], rows[part == 2], "by time")


def _sizes(rows: Tensor, shares: Sequence[float]) -> tuple[int, int]:
    """How many rows train, and how many validate."""
    if math.isclose(sum(shares), 1):
        train_size = math.floor(shares[0] * len(rows))
        val_share = shares[1] / (1 - shares[0]) if shares[2] else 1
        val_size = math.floor(val_share * (len(rows) - train_size))
    elif sum(shares) == len(rows):
        train_size, val_size = int(shares[0]), int(shares[1])
    else:
        raise InputError(
            f"dataset.split {list(shares)} must add up to 1, or to the {len(rows)} labelled rows."
        )
    if train_size == 0 or val_size == 0:
        raise InputError(
            f"dataset.split {list(shares)} leaves {train_size} of the {len(rows)} labelled rows "
            f"for training and {val_size} for validation. Each needs one: raise its share."
        )
    return train_size, val_size


def fold_splits(rows: Tensor, folds: int, classes: Tensor | None = None) -> list[Split]:
    """Split i tests on fold i, validates on the next one and trains on the others.

    With ``classes``, one for each of ``rows``, every class is spread evenly over the folds.
    """
    from sklearn.model_selection import KFold, StratifiedKFold

    if len(rows) < folds:
        raise InputError(f"{len(rows)} labelled rows cannot fill {folds} folds. Use fewer folds.")
    if classes is not None:
        sizes = classes.unique(return_counts=True)[1]
        if sizes.max() < folds:
            raise InputError(
                f"No class has a row for each of {folds} folds. Use fewer, or cv-kfold-{folds}."
            )
        if sizes.min() < folds:
            log.info("A class has only %d row(s), so some folds lack it", int(sizes.min()))
    kind, name = (KFold, "fold") if classes is None else (StratifiedKFold, "stratified fold")
    drawn = kind(folds, shuffle=True, random_state=_FOLD_SEED).split(rows.numpy(), classes)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        parts = [rows[held_out] for _, held_out in drawn]
    return _rotated(parts, name)


def scaffold_folds(rows: Tensor, scaffolds: Sequence[str], folds: int) -> list[Split]:
    """The same, with all molecules of one scaffold in one fold."""
    from sklearn.model_selection import GroupKFold

    groups = [scaffolds[row] for row in rows.tolist()]
    if (count := len(set(groups))) < folds:
        raise InputError(f"{count} scaffold(s) cannot fill {folds} folds. Use cv-kfold-{folds}.")
    drawn = GroupKFold(folds).split(groups, groups=groups)
    return _rotated([rows[held_out] for _, held_out in drawn], "scaffold fold")


def _rotated(parts: Sequence[Tensor], name: str) -> list[Split]:
    splits, folds = [], len(parts)
    for test in range(folds):
        val = (test + 1) % folds
        train = torch.cat([part for i, part in enumerate(parts) if i not in (val, test)])
        splits.append(Split(train, parts[val], parts[test], f"{name} {test + 1} of {folds}"))
    return splits


def consecutive_split(counts: Sequence[int], origin: str = "public") -> Split:
    """The first rows train, the next ones validate and the ones after them test."""
    train, val, test = (torch.arange(*ends) for ends in pairwise(accumulate(counts, initial=0)))
    return Split(train, val, test, origin)


def sliced_split(ranges: Sequence[range]) -> Split:
    """One range of rows for each part."""
    train, val, test = (torch.tensor(part, dtype=torch.int64) for part in ranges)
    return Split(train, val, test, "sliced")


def few_label_split(y: Tensor, seed: int, *, train: int, val: int, per_class: bool) -> Split:
    """Draw ``train`` and then ``val`` nodes, from each class or from all; the rest is test."""
    random = np.random.RandomState(seed)
    groups = y.numpy() if per_class else np.minimum(y.numpy(), 0)
    free = groups >= 0
    names, sizes = np.unique(groups[free], return_counts=True)
    if sizes.min() < train + val:
        scope = f"Class {names[sizes.argmin()]}" if per_class else "The graph"
        raise InputError(
            f"{scope} has {sizes.min()} labelled nodes, but the standard split takes {train} for "
            f"training and {val} for validation. Use dataset.split_mode random."
        )

    def draw(count: int) -> Tensor:
        pools = (np.flatnonzero(free & (groups == name)) for name in names)
        ids = np.concatenate([random.choice(pool, count, replace=False) for pool in pools])
        free[ids] = False
        return torch.from_numpy(ids)

    origin = f"{train} + {val} nodes{' per class' if per_class else ''}, seed {seed}"
    return Split(draw(train), draw(val), torch.from_numpy(np.flatnonzero(free)), origin)
