"""From ``dataset.split_mode`` and its companions to the split of one run."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from yacs.config import CfgNode

from graphgps_dgtat.data import pairs, splits
from graphgps_dgtat.data.benchmarks.benchmark import Benchmark
from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.data.checks import check_split
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.own.overview import without_wild_targets
from graphgps_dgtat.data.smiles import scaffolds_of
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders.own_data import FORMATS

log = logging.getLogger(__name__)

_FOLDS = re.compile(r"cv-(?P<kind>kfold|stratifiedkfold|scaffold)-(?P<count>[0-9]+)")
#: A data set whose later parts have no labels, and the ``train.mode`` that predicts for them.
SUBMISSION = "PCQM4Mv2-inference"


def benchmark_of(cfg: CfgNode) -> Benchmark | None:
    """The public data set that the config names, if it names one."""
    return find(cfg.dataset.format, cfg.dataset.name, cfg.dataset.slic_compactness)


def fold_count(cfg: CfgNode) -> int:
    """The folds of a cross-validation; 0 for any other split."""
    return int(folds["count"]) if (folds := _FOLDS.fullmatch(cfg.dataset.split_mode)) else 0


def check_mode(cfg: CfgNode) -> None:
    """Refuse a split mode, or a ``dataset.split`` that it cannot use."""
    mode, sizes = cfg.dataset.split_mode, list(cfg.dataset.split)
    if folds := _FOLDS.fullmatch(mode):
        if int(folds["count"]) < 3:
            raise InputError(
                f"dataset.split_mode {mode} leaves no fold to train on. Use 3 or more."
            )
        return
    if mode in ("standard", "random", "scaffold"):
        wanted = "three shares that add up to 1, or three counts, such as [0.8, 0.1, 0.1]"
        usable = _counts(sizes) or (_numbers(sizes) and math.isclose(sum(sizes), 1))
    elif mode == "fixed":
        wanted, usable = "three counts, such as [800, 100, 100]", _counts(sizes)
    elif mode == "sliced":
        wanted = "three ranges, such as [[0, 800], [800, 900], [900, 1000]]"
        usable = all(map(_is_range, sizes))
    else:
        raise InputError(
            f"dataset.split_mode {mode} is not supported: use standard, random, scaffold, "
            "cv-kfold-K, cv-stratifiedkfold-K, cv-scaffold-K (with a number for K), fixed or "
            "sliced."
        )
    if len(sizes) != 3 or not usable:
        raise InputError(f"dataset.split is {sizes}, but split_mode {mode} needs {wanted}.")


def choose_split(cfg: CfgNode, dataset: Dataset, seed: int, index: int) -> Split:
    """Split number ``index``, of labelled rows only. ``dgtat.rotate_splits`` wraps it round."""
    if dataset.name == SUBMISSION and dataset.splits:
        return dataset.splits[0]
    if dataset.task == "link_pred":
        pairs.check_links(dataset)
    rows = splits.labelled_rows(dataset)
    if len(rows) == 0:
        raise InputError(f"{dataset.name} has no labels, so there is nothing to train on.")
    if dataset.splits and cfg.dataset.format in FORMATS and cfg.dataset.split_mode != "standard":
        log.warning("dataset.split_mode %s replaces the data's own split.", cfg.dataset.split_mode)
    choices = _choices(cfg, dataset, rows, seed)
    if cfg.dgtat.rotate_splits:
        index %= len(choices)
    if not 0 <= index < len(choices):
        raise InputError(
            f"Split {index} was asked for, but {dataset.name} has {len(choices)} with "
            f"dataset.split_mode {cfg.dataset.split_mode}. Keep dataset.split_index and "
            f"run_multiple_splits below {len(choices)}."
        )
    split = splits.restrict(choices[index], rows)
    if cfg.dataset.split_mode == "standard" and dataset.splits:
        split = _completed(cfg, dataset, split, rows, seed)
    if dataset.task == "regression" and dataset.schema.get("drop_wild_targets"):
        split = without_wild_targets(dataset, split)
    check_split(split, dataset.split_rows)
    return split


def _completed(cfg: CfgNode, dataset: Dataset, given: Split, rows: Tensor, seed: int) -> Split:
    """A split that marks only its test rows trains on the rest, and some of those validate."""
    marked = torch.cat([given.val, given.test])
    train = given.train if len(given.train) else rows[~torch.isin(rows, marked)]
    if len(given.val) or len(train) < 2:
        return replace(given, train=train)
    sizes = cfg.dataset.split
    count = min(max(1, round(len(train) * sizes[1] / (sum(sizes[:2]) or 1))), len(train) - 1)
    if dataset.times is not None:
        latest = splits.time_split(train, dataset.times, [len(train) - count, count, 0])
        return replace(
            latest, test=given.test, origin=f"{given.origin}, with validation rows by time"
        )
    drawn = _drawn(cfg, dataset, train, [len(train) - count, count, 0], seed)
    origin = f"{given.origin}, with validation rows drawn by seed {seed}"
    return Split(drawn.train, drawn.val, given.test, origin)


def _choices(cfg: CfgNode, dataset: Dataset, rows: Tensor, seed: int) -> Sequence[Split]:
    mode, sizes, total = cfg.dataset.split_mode, cfg.dataset.split, dataset.split_rows
    if folds := _FOLDS.fullmatch(mode):
        if folds["kind"] == "scaffold":
            return splits.scaffold_folds(rows, _scaffolds(dataset), int(folds["count"]))
        if dataset.of_pairs and folds["kind"] == "kfold":
            number, count = pairs.by_pair(dataset, rows)
            drawn = splits.fold_splits(torch.arange(count), int(folds["count"]))
            return [pairs.rows_of_pairs(split, rows, number) for split in drawn]
        classes = _classes(dataset)[rows] if folds["kind"] == "stratifiedkfold" else None
        return splits.fold_splits(rows, int(folds["count"]), classes)
    if mode in ("fixed", "sliced"):
        needed = sum(sizes) if mode == "fixed" else max(range(*ends).stop for ends in sizes)
        if needed > total:
            raise InputError(
                f"dataset.split {list(sizes)} needs {needed} rows, but {dataset.name} has {total}."
            )
        if mode == "fixed":
            split = splits.consecutive_split(sizes, "fixed")
        else:
            split = splits.sliced_split([range(*ends) for ends in sizes])
        return [_counted_in_the_file(dataset, split)]
    if mode == "standard":
        if dataset.splits:
            return dataset.splits
        if dataset.times is not None:
            return [splits.time_split(rows, dataset.times, sizes)]
        benchmark = benchmark_of(cfg)
        if benchmark and benchmark.draw_split and not dataset.of_pairs:
            return [benchmark.draw_split(dataset.graphs[0].y, seed)]
    usual = mode == "standard" and dataset.smiles and dataset.schema["scaffold_by_default"]
    if mode == "scaffold" or usual:
        return _by_scaffold(dataset, rows, sizes)
    return [_drawn(cfg, dataset, rows, sizes, seed)]


def _drawn(
    cfg: CfgNode, dataset: Dataset, rows: Tensor, sizes: Sequence[float], seed: int
) -> Split:
    """GraphGPS's plain draw is kept for all that GraphGPS reads."""
    if dataset.of_pairs:  # an edge stays with its reverse and its repeats
        number, count = pairs.by_pair(dataset, rows)
        shares = [size / sum(sizes) for size in sizes] if count < len(rows) else sizes
        drawn = splits.random_split(torch.arange(count), shares, seed)
        return pairs.rows_of_pairs(drawn, rows, number)
    own = cfg.dataset.split_mode == "standard" or cfg.dataset.format in FORMATS
    draw = dataset.schema.get("draw", "plain")
    if draw == "plain" or not (own and _has_classes(dataset)):
        return splits.random_split(rows, sizes, seed)
    return splits.stratified_split(
        rows, sizes, seed, _classes(dataset)[rows], blind=draw == "blind"
    )


def _counted_in_the_file(dataset: Dataset, split: Split) -> Split:
    if dataset.file_rows is None or len(dataset.file_rows) != dataset.split_rows:
        return split
    train, val, test = (dataset.file_rows.argsort()[ids] for ids in split.parts.values())
    return Split(train, val, test, split.origin)


def _by_scaffold(dataset: Dataset, rows: Tensor, sizes: Sequence[float]) -> Sequence[Split]:
    if dataset.name.startswith("ogbg-mol") and dataset.smiles is None:
        return dataset.splits  # which is by scaffold
    return [splits.scaffold_split(rows, _scaffolds(dataset), sizes)]


def _scaffolds(dataset: Dataset) -> Sequence[str]:
    if dataset.canonical_smiles is None:
        raise InputError(
            f"A dataset.split_mode by scaffold needs SMILES strings, and {dataset.name} has none. "
            "Set it to standard, or to cv-kfold-K."
        )
    stereo = dataset.schema["scaffold_stereo"]
    return dataset.scaffolds or scaffolds_of(dataset.canonical_smiles, stereo)


def _has_classes(dataset: Dataset) -> bool:
    one_per_row = dataset.level == "graph" or dataset.transductive
    return dataset.task in ("multiclass", "binary") and one_per_row


def _classes(dataset: Dataset) -> Tensor:
    if not _has_classes(dataset):
        raise InputError(
            f"Stratified folds need one class for each row, which {dataset.name} does not have. "
            "Use dataset.split_mode cv-kfold-K."
        )
    return splits.labels(dataset)


def _numbers(values: Sequence[object]) -> bool:
    return all(isinstance(value, int | float) and value >= 0 for value in values)


def _counts(values: Sequence[object]) -> bool:
    return all(type(value) is int and value >= 0 for value in values)


def _is_range(ends: object) -> bool:
    """Whether these are the arguments of a rising ``range``."""
    return isinstance(ends, list | tuple) and 0 < len(ends) < 4 and _counts(ends) and all(ends[2:])
