"""Training the cells of an experiment, resumably and in any number of processes."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from torch_geometric.data import Data

from graphgps_dgtat.data.benchmarks.brec import read_pairs
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.folder import data_root
from graphgps_dgtat.errors import InputError, is_out_of_memory
from graphgps_dgtat.experiments.brec import compare_pair
from graphgps_dgtat.experiments.definition import Cell
from graphgps_dgtat.experiments.estimate import TooSlow, seconds_for
from graphgps_dgtat.experiments.settings import Settings, of_file, resolve, whole
from graphgps_dgtat.experiments.study import Study
from graphgps_dgtat.files import write_text
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.nn.readout import LayerReadout
from graphgps_dgtat.ops.graph.smoothness import smoothness
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.aggregate import read_stats
from graphgps_dgtat.results.brec import CATEGORIES
from graphgps_dgtat.results.graphgps import data_name
from graphgps_dgtat.results.records import Record, read_records
from graphgps_dgtat.results.runs import CURVE, SMOOTHNESS
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.results.summary import run_line
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.machine import choose_device, device_name
from graphgps_dgtat.runner.memory import TooLarge, check_memory
from graphgps_dgtat.runner.saved import open_run
from graphgps_dgtat.training.loop import Diverged

log = logging.getLogger(__name__)

_CURVE_POINTS = 50


@dataclass(frozen=True)
class Job:
    """A cell that can be trained here, and the runs that it lacks."""

    cell: Cell
    runs: list[int]
    #: Its search is given up if the rest of it would take more seconds.
    limit: float | None
    #: The value of ``dataset.dir`` under which its data was found.
    data_dir: str = ""
    #: For all of these runs and its search; None if that was not estimated.
    seconds: float | None = None


class _NoData(InputError):
    """A cell's data is not at hand."""


def plan(
    cells: Sequence[Cell],
    store: Store,
    runs: int,
    data_dirs: Sequence[str],
    *,
    estimate: bool,
    limit: float | None = None,
) -> list[Job]:
    """What is left to do. The reason why a cell cannot be trained goes into ``store``.

    With a ``limit``, so does that of a cell whose next run cannot end within so many seconds.
    """
    jobs = []
    for cell in cells:
        most = CATEGORIES[cell.at[1]][1] if cell.term("category") else runs
        if lacking := sorted({*range(min(runs, most))} - store.records(cell.name).keys()):
            store.forget_problems(cell.name, lacking)
            try:
                jobs.append(_checked(Job(cell, lacking, limit), store, data_dirs, estimate))
            except (_NoData, TooLarge, TooSlow) as error:
                _refuse(cell, store, str(error))
    return jobs


def _checked(job: Job, store: Store, data_dirs: Sequence[str], estimate: bool) -> Job:
    """With its data folder and its time, unless it cannot be trained here."""
    cell, cfg = job.cell, resolve(job.cell.settings)
    if cell.term("category"):
        _brec_pairs(cfg.dataset.dir, cell.at[1])
        return job
    (data_dir, dataset), seconds = _find_data(cell, data_dirs), None
    try:
        cfg = pipeline.settled(cfg, dataset)
        check_memory(cfg, dataset.fitted(pipeline.plan_run(cfg, dataset, cfg.seed).split))
        if estimate or job.limit:
            seconds = seconds_for(cell, len(job.runs), store, dataset, job.limit)
    except (TooLarge, TooSlow):
        raise
    except InputError as error:  # its runs will fail, and be listed
        log.warning("%s: %s", cell.label, error)
    return replace(job, data_dir=data_dir, seconds=seconds)


def work(jobs: Sequence[Job], store: Store, deadline: float = math.inf) -> None:
    """Train each run that no other process has taken: all first runs, then all second ones.

    None is begun once ``time.time()`` is past ``deadline``.
    """
    queue = [(number, job) for job in jobs for number in job.runs]
    for number, job in sorted(queue, key=lambda item: item[0]):
        if time.time() > deadline:
            log.warning("The time is up. Repeat the command for the runs that are left.")
            return
        name = job.cell.name
        with suppress(Timeout), FileLock(store.work_folder(name) / f".{number}.lock", timeout=0):
            if not store.attempted(name, number):
                _attempt(job, number, store)


def _refuse(cell: Cell, store: Store, reason: str) -> None:
    log.info("%s is not run: %s", cell.label, reason)
    store.add(cell, {None: {"problem": reason}})


def _find_data(cell: Cell, data_dirs: Sequence[str]) -> tuple[str, Dataset]:
    """The first folder with the cell's data. What is not at hand is never downloaded."""
    for folder in (cell.settings.get("dataset.dir", ""), *data_dirs):
        cfg = resolve(cell.settings | {"dataset.dir": folder})
        if datasets.at_hand(cfg):
            try:
                dataset = datasets.load_dataset(cfg)
            except InputError as error:
                log.warning("%s", error)
                continue
            if cell.term("release") in ("", dataset.name):
                return folder, dataset
    if release := cell.term("release"):
        raise _NoData(f"{release} is not at hand; name the data folder that holds this release.")
    if cfg.dataset.format in own_data.FORMATS:
        raise _NoData(f"{cfg.dataset.name} cannot be read, here or in the data folder.")
    name = data_name(cfg.dataset.format, cfg.dataset.name)
    hint = f"dgtat --cfg {cell.file} fetches it, or says where it belongs"
    raise _NoData(f"{name} is not at hand; {hint}.")


def _brec_pairs(folder: str, category: str) -> list[tuple[Data, Data]]:
    try:
        return read_pairs(data_root(folder), *CATEGORIES[category])
    except InputError as error:
        raise _NoData(str(error)) from None


def _attempt(job: Job, number: int, store: Store) -> None:
    cell = job.cell
    try:
        record = _compare(cell, number) if cell.term("category") else _train(job, number, store)
        store.add(cell, {number: record})
    except (TooLarge, TooSlow) as error:
        _refuse(cell, store, str(error))
    except Exception as error:  # one failure must not cost the night's other runs
        expected = isinstance(error, InputError) or is_out_of_memory(error)
        log.warning("%s, run %d: %s", cell.label, number, error, exc_info=not expected)
        what = "diverged" if isinstance(error, Diverged) else f"failed ({type(error).__name__})"
        what = "ran out of memory" if is_out_of_memory(error) else what
        store.add(cell, {number: {"problem": f"Run {number} {what}."}})


def _searched(job: Job, store: Store, here: Settings) -> Settings:
    """What the cell's search chose. A recorded winner stands, so that all runs have one config."""
    cell, winner = job.cell, store.winner(job.cell.name)
    if not cell.search:
        return {}
    if not winner.exists():
        search = replace(cell.search, settings=cell.settings | here)
        study = Study(search, store.work_folder(cell.name), job.limit)
        text = study.finish()[1]
        write_text(winner.with_suffix(".csv"), study.table.read_text(encoding="utf-8"))
        write_text(winner, text)
    return of_file(winner)


def _train(job: Job, number: int, store: Store) -> Record:
    cell, root = job.cell, store.work_folder(job.cell.name)
    here: Settings = {"dataset.dir": job.data_dir, "out_dir": root}
    cfg = resolve(cell.settings | _searched(job, store, here) | here | {"train.auto_resume": True})
    # The same seed and split as run ``number`` of ``--repeat``, in a folder that it has alone.
    cfg.seed += number
    cfg.dataset.split_index += number * cfg.dgtat.rotate_splits
    folder = pipeline.train(cfg, datasets.load_dataset(cfg), name=f"run{number}")
    record = read_records(folder)[0]
    record.update(run=str(number), config=whole(record["config"]))
    record[CURVE] = _curve(folder / str(cfg.seed), record["metric"], cfg.optim.max_epoch)
    if cell.term("smoothness"):
        record[SMOOTHNESS] = _smoothness(folder)
    (folder / str(cfg.seed) / "ckpt" / "last.ckpt").unlink(missing_ok=True)  # only for resuming
    log.info("%s. %s", cell.label, run_line(record))
    return record


def _compare(cell: Cell, number: int) -> Record:
    """A run of BREC is one pair of graphs."""
    cfg, started = resolve(cell.settings), time.time()
    found = compare_pair(cfg, _brec_pairs(cfg.dataset.dir, cell.at[1])[number], cfg.seed + number)
    log.info("%s. Pair %d is %sseparated", cell.label, number, "" if found.separated else "not ")
    origin = provenance.origin(cfg.num_threads, device_name(choose_device(cfg)))
    return {**found._asdict(), "seconds": round(time.time() - started, 2), **origin}


def _curve(folder: Path, metric: str, max_epoch: int) -> list[tuple[int, float]]:
    """The last evaluation in each fiftieth of the schedule, from the run's own folder.

    The stretches depend on the schedule alone, so that the runs of a cell share their epochs.
    """
    last = {
        row["epoch"] * _CURVE_POINTS // max_epoch: (row["epoch"] + 1, row[metric])
        for row in read_stats(folder / "val" / "stats.json")
        if row[metric] is not None
    }
    return list(last.values())


def _smoothness(folder: Path) -> float:
    """Of the node states that leave the last layer, with the run's best weights."""
    run = open_run(folder)
    dataset = run.dataset()
    model = run.model(dataset)
    readouts = [module for module in model.modules() if isinstance(module, LayerReadout)]
    if not readouts or not dataset.transductive or run.cfg.train.sampler != "full_batch":
        raise InputError(
            "Smoothness is measured on one graph, trained whole, for DGTAT and the models that "
            "share its block. Change the row, or remove measure."
        )
    states: list[torch.Tensor] = []
    readouts[0].register_forward_pre_hook(lambda _, inputs: states.extend(inputs[0]))
    graph = copy(pipeline.model_inputs(run.cfg, dataset).graphs[0])
    with torch.no_grad():
        model(graph.to(choose_device(run.cfg)))
    return smoothness(states[-1])
