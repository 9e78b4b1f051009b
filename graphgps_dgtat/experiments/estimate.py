"""How long the runs of a cell take on this machine."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import torch
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.definition import Cell
from graphgps_dgtat.experiments.settings import resolve
from graphgps_dgtat.results.provenance import machine
from graphgps_dgtat.results.records import device_of
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.building import model_inputs, new_model
from graphgps_dgtat.runner.machine import choose_device, device_name
from graphgps_dgtat.training.loop import fit

log = logging.getLogger(__name__)

#: Trials differ widely in size and in when they stop, so fewer do not show a search's pace.
_PACE_TRIALS = 5


class TooSlow(InputError):
    """A run or a search that would go on for longer than its limit."""


def seconds_for(
    cell: Cell, runs: int, store: Store, dataset: Dataset, limit: float | None
) -> float:
    """Of so many runs and any search before them, from the cell's runs here or from two epochs.

    Raises ``TooSlow`` if the next run cannot end within ``limit`` seconds, however early it stops.
    """
    cfg, records = resolve(cell.settings), store.records(cell.name).values()
    device, trial_runs = device_name(choose_device(cfg)), 0
    if seconds := [record["seconds"] for record in records if device_of(record) == device]:
        shortest, longest = min(seconds), fmean(seconds)
    else:
        longest, patience = longest_run(cfg, dataset), cfg.dgtat.train.patience
        shortest = longest * (min((patience + 1) / cfg.optim.max_epoch, 1) if patience else 1)
        if cell.search and not store.winner(cell.name).exists():
            trial_runs = cell.search.trials * cell.search.runs
    if limit and (earliest := (trial_runs + 1) * shortest) > limit:
        what = "The search and a first run take" if trial_runs else "A run takes"
        raise _beyond(f"{what} {duration(earliest)} or more, by an estimate", limit, device)
    log.info("%s: %d run(s) of up to %s", cell.label, runs + trial_runs, duration(longest))
    return (runs + trial_runs) * longest


def longest_run(cfg: CfgNode, dataset: Dataset) -> float:
    """Seconds of a run that never stops early, from its second epoch.

    Of a collection of graphs, two batches stand for each part.
    """
    cfg = pipeline.settled(cfg, dataset)
    run = pipeline.plan_runs(cfg, dataset, 1)[0]
    whole = run.split.parts
    limit = None if dataset.transductive else 2 * cfg.train.batch_size
    timed = {part: ids[:limit] for part, ids in whole.items()}
    pipeline.activate(cfg)
    data, device = dataset.fitted(run.split), choose_device(cfg)
    split = replace(run.split, train=timed["train"], val=timed["val"], test=timed["test"])
    sources = training.make_sources(cfg, model_inputs(cfg, data), split, run.seed, device=device)
    settings = replace(training.loop_settings(cfg, data), epochs=2)
    history = fit(new_model(cfg, data, run, device), sources, settings, seed=run.seed).history
    seconds = {
        part: rows[-1]["time_epoch"] * len(whole[part]) / len(timed[part])
        for part, rows in history.items()
    }
    step = seconds.pop("train")
    return cfg.optim.max_epoch * (step + sum(seconds.values()) / cfg.train.eval_period)


def check_pace(seconds: Sequence[float], trials: int, limit: float, device: str = "cpu") -> None:
    """Refuse the rest of a search of ``trials``, given how long each finished one took."""
    left = trials - len(seconds)
    if len(seconds) >= _PACE_TRIALS and (rest := left * fmean(seconds)) > limit:
        pace = f"going by its first {len(seconds)} trials of {trials}"
        finding = f"The rest of the search takes about {duration(rest)}, {pace}"
        raise _beyond(finding, limit, device)


def _beyond(finding: str, limit: float, device: str) -> TooSlow:
    threads = f"{torch.get_num_threads()} thread(s) of {machine()['processor']}"
    hardware = threads if device == "cpu" else f"one {device}"
    return TooSlow(f"{finding} with {hardware}; that is beyond the limit of {duration(limit)}.")


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
