"""Training the cells of an experiment, resumably and in any number of processes."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from filelock import FileLock, Timeout

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError, is_out_of_memory
from graphgps_dgtat.experiments.definition import Cell
from graphgps_dgtat.experiments.estimate import TooSlow, cost_of, duration
from graphgps_dgtat.experiments.settings import Settings, data_label, of_file, resolve, whole
from graphgps_dgtat.experiments.smoothness import smoothness_of_run
from graphgps_dgtat.experiments.study import Study
from graphgps_dgtat.files import write_text
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.results.curves import CURVE, curve_of_run
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.results.runs import SMOOTHNESS
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.results.summary import run_line
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.memory import TooLarge, check_memory
from graphgps_dgtat.training.loop import Diverged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A cell that can be trained here, and the runs that it lacks."""

    cell: Cell
    runs: list[int]
    #: The value of ``dataset.dir`` under which its data was found.
    data_dir: str
    #: For all of these runs and its search; None if that was not estimated.
    seconds: float | None
    #: Its search is given up if the rest of it would take more seconds.
    limit: float | None = None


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
        if not (lacking := sorted({*range(runs)} - store.records(cell.name).keys())):
            continue
        store.forget_problems(cell.name, lacking)
        found = _find_data(cell, data_dirs)
        if found is None:
            name = cell.release or data_label(resolve(cell.settings))
            hint = f"dgtat --cfg {cell.file} fetches it, or says where it belongs"
            if cell.release:
                hint = "name the data folder that holds this release"
            _refuse(cell, store, f"{name} is not at hand; {hint}.")
            continue
        job, dataset = Job(cell, lacking, found[0], None, limit), found[1]
        try:
            cfg = resolve(cell.settings)
            check_memory(cfg, dataset.fitted(pipeline.plan_run(cfg, dataset, cfg.seed).split))
        except TooLarge as error:
            _refuse(cell, store, str(error))
            continue
        except InputError as error:  # its runs will fail, and be listed
            log.warning("%s: %s", cell.label, error)
        if (estimate or limit) and (cost := cost_of(cell, store, dataset)):
            if limit and cost.earliest_result > limit:
                _refuse(cell, store, cost.beyond(limit))
                continue
            count = len(lacking) + cost.trial_runs
            log.info("%s: %d run(s) of up to %s", cell.label, count, duration(cost.longest))
            job = replace(job, seconds=count * cost.longest)
        jobs.append(job)
    return jobs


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
        store.work_folder(name).mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(store.work_folder(name) / f".{number}.lock").acquire(0)
        except Timeout:
            continue
        with held:
            if not store.attempted(name, number):
                _attempt(job, number, store)


def _refuse(cell: Cell, store: Store, reason: str) -> None:
    log.info("%s is not run: %s", cell.label, reason)
    store.add(cell, {None: {"problem": reason}})


def _find_data(cell: Cell, data_dirs: Sequence[str]) -> tuple[str, Dataset] | None:
    """The first folder with the cell's data. What is not at hand is never downloaded."""
    for folder in (cell.settings.get("dataset.dir", ""), *data_dirs):
        cfg = resolve(cell.settings | {"dataset.dir": folder})
        if datasets.at_hand(cfg):
            try:
                dataset = datasets.load_dataset(cfg)
            except InputError as error:
                log.warning("%s", error)
                continue
            if cell.release in ("", dataset.name):
                return folder, dataset
    return None


def _attempt(job: Job, number: int, store: Store) -> None:
    cell = job.cell
    try:
        _train(job, number, store)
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


def _train(job: Job, number: int, store: Store) -> None:
    cell, root = job.cell, store.work_folder(job.cell.name)
    here: Settings = {"dataset.dir": job.data_dir, "out_dir": root}
    cfg = resolve(cell.settings | _searched(job, store, here) | here | {"train.auto_resume": True})
    # The same seed and split as run ``number`` of ``--repeat``, in a folder that it has alone.
    cfg.seed += number
    cfg.dataset.split_index += number * cfg.dgtat.rotate_splits
    folder = pipeline.train(cfg, datasets.load_dataset(cfg), name=f"run{number}")
    record = read_records(folder)[0]
    record.update(run=str(number), config=whole(record["config"]))
    record[CURVE] = curve_of_run(folder / str(cfg.seed), record["metric"], cfg.optim.max_epoch)
    if cell.smoothness:
        record[SMOOTHNESS] = smoothness_of_run(folder)
    store.add(cell, {number: record})
    (folder / str(cfg.seed) / "ckpt" / "last.ckpt").unlink(missing_ok=True)  # only for resuming
    log.info("%s. %s", cell.label, run_line(record))
