"""Training that leaves no files: to score a trial, and to time an epoch."""

from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.alternatives import fit_unrecorded
from graphgps_dgtat.runner.memory import check_memory
from graphgps_dgtat.training.loop import Outcome


class Validation(NamedTuple):
    """Means over runs, each at its best epoch."""

    score: float
    loss: float


def validate(cfg: CfgNode, runs: int) -> Validation:
    """Train ``runs`` times. The test part is cut from each split first, so it is never scored."""
    dataset = datasets.load_dataset(cfg)
    check_memory(cfg, dataset)
    metric, rows = training.loop_settings(cfg, dataset).objective.metric, []
    for run in pipeline.plan_runs(cfg, dataset, runs):
        blind = replace(run.split, test=run.split.test[:0])
        rows.append(_fit(cfg, dataset, blind, run.seed).best["val"])
    if any(row[metric] is None for row in rows):
        raise InputError(f"{metric} is undefined on the validation part. Set another metric_best.")
    return Validation(fmean(row[metric] for row in rows), fmean(row["loss"] for row in rows))


def longest_run(cfg: CfgNode, dataset: Dataset) -> float:
    """Seconds of a run that never stops early, from its second epoch.

    Of a collection of graphs, two batches stand for each part.
    """
    run = pipeline.plan_runs(cfg, dataset, 1)[0]
    whole = run.split.parts
    limit = None if dataset.transductive else 2 * cfg.train.batch_size
    timed = {part: ids[:limit] for part, ids in whole.items()}
    brief = cfg.clone()
    brief.optim.max_epoch = 2
    history = _fit(
        brief, dataset, Split(timed["train"], timed["val"], timed["test"]), run.seed
    ).history
    seconds = {
        part: rows[-1]["time_epoch"] * len(whole[part]) / len(timed[part])
        for part, rows in history.items()
    }
    step = seconds.pop("train")
    return cfg.optim.max_epoch * (step + sum(seconds.values()) / cfg.train.eval_period)


def _fit(cfg: CfgNode, dataset: Dataset, split: Split, seed: int) -> Outcome:
    pipeline.activate(cfg)
    return fit_unrecorded(cfg, dataset, split, seed)
