"""Carrying out a search with Optuna, resumably and in any number of processes.

The budget is a row of numbered slots. A process holds a slot's file lock while it works on it, and
the system frees a dead process's locks. So no trial is lost, repeated or run beyond the budget.
"""

import itertools
import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from filelock import FileLock, Timeout
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError, is_out_of_memory
from graphgps_dgtat.experiments.estimate import check_pace
from graphgps_dgtat.experiments.settings import Settings, as_yaml, name_of, resolve
from graphgps_dgtat.experiments.space import Range, Search, Values
from graphgps_dgtat.files import write_text
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.results.records import FORMAT
from graphgps_dgtat.results.tables import as_csv
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.identity import digest_of_data
from graphgps_dgtat.runner.machine import choose_device, device_name
from graphgps_dgtat.runner.memory import check_memory
from graphgps_dgtat.runner.trials import run_trial
from graphgps_dgtat.training.interrupts import Interrupted
from graphgps_dgtat.training.metrics import LOWER_IS_BETTER

log = logging.getLogger(__name__)

#: A trial is given up once its process has died so often. A single death may be a job's time limit.
_MOST_DEATHS = 2


@dataclass(frozen=True)
class Trial:
    slot: int
    point: Settings
    #: On validation. A trial that failed has a problem and no scores.
    score: float = math.nan
    loss: float = math.nan
    problem: str = ""


class Study:
    """The trials of one search on one copy of the data, in a folder under ``root``.

    It raises ``TooSlow`` once the trials that are left would take more than ``limit`` seconds.
    """

    def __init__(self, search: Search, root: Path, limit: float | None = None) -> None:
        _optuna()
        cfg = resolve(search.settings)
        dataset = datasets.load_dataset(cfg)
        training.check_task(cfg, dataset)
        pipeline.plan_runs(cfg, dataset, search.runs)
        self.search, self.grid, self.limit = search, _grid(search), limit
        self.device = device_name(choose_device(cfg))
        self.slots = len(self.grid) or search.trials
        self.metric = training.loop_settings(cfg, dataset).objective.metric
        self.sign = 1 if self.metric in LOWER_IS_BETTER else -1
        terms = [search.choose, search.runs, search.start_from_config, bool(self.grid)]
        self.folder = root / name_of(cfg, [FORMAT, digest_of_data(dataset), terms])
        #: Every trial's point and scores, once the search has finished.
        self.table = self.folder / "trials.csv"

    def work(self, *, wait: bool = False) -> None:
        """Fill the free slots. With ``wait``, return only when all are filled."""
        study = self._open()
        for timeout in (0, -1) if wait else (0,):
            for slot in sorted({*range(self.slots)} - _finished(study).keys()):
                try:
                    held = FileLock(self.folder / "locks" / str(slot)).acquire(timeout)
                except Timeout:
                    continue
                with held:
                    if slot not in _finished(study):
                        if self.limit:
                            seconds = [trial.duration.total_seconds() for trial in _ended(study)]
                            check_pace(seconds, self.slots, self.limit, self.device)
                        self._try(study, slot)

    def finish(self) -> tuple[Settings, str]:
        """Spend what is left of the budget; give the winner's settings and its config file."""
        self.work(wait=True)
        trials = [t for slot, t in sorted(_finished(self._open()).items()) if slot < self.slots]
        self._write_table(trials)
        scored = [trial for trial in trials if not trial.problem]
        if not scored:
            raise InputError(f"None of the {len(trials)} trials finished. {trials[0].problem}")
        best = min(scored, key=lambda trial: (round(self.sign * trial.score, 9), trial.loss))
        search, failed = self.search, len(trials) - len(scored)
        settings = search.settings | best.point
        header = (
            f"# Tuned on validation alone, over the space {search.space!r}: {len(trials)} trials "
            f"of {search.runs} run(s) each{f', of which {failed} failed' * bool(failed)}.\n"
            f"# Trial {best.slot} won, with a mean validation {self.metric} of {best.score:.4f}.\n"
        )
        return settings, header + as_yaml(settings)

    def _open(self) -> Any:
        optuna = _optuna()
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / "locks" / "journal")
        journal = optuna.storages.journal.JournalFileBackend(str(self.folder / "journal.log"), lock)
        storage = optuna.storages.JournalStorage(journal)
        return optuna.create_study(storage=storage, study_name="dgtat", load_if_exists=True)

    def _try(self, study: Any, slot: int) -> None:
        optuna = _optuna()
        states = optuna.trial.TrialState
        unfinished = study.get_trials(deepcopy=False, states=[states.RUNNING, states.FAIL])
        earlier = [trial for trial in unfinished if trial.user_attrs.get("slot") == slot]
        deaths = sum("stopped" not in trial.user_attrs for trial in earlier)
        for stale in earlier:
            if stale.state == states.RUNNING:
                study.tell(stale.number, state=states.FAIL)
        # Seeded by slot, so that a resumed search goes on as an unbroken one would.
        study.sampler = optuna.samplers.TPESampler(seed=slot, constant_liar=True)
        asked = study.ask()
        asked.set_user_attr("slot", slot)
        point = self._point(asked, slot)
        try:
            trial = self._judge(study, slot, point, deaths)
        except KeyboardInterrupt:
            asked.set_user_attr("stopped", True)
            raise
        scores = {} if trial.problem else {"score": trial.score, "loss": trial.loss}
        asked.set_user_attr("result", {"point": trial.point, "problem": trial.problem, **scores})
        if trial.problem:
            study.tell(asked, state=states.PRUNED)  # which the sampler counts as a bad point
        else:
            study.tell(asked, self.sign * trial.score)
        outcome = trial.problem or f"validation {self.metric} {trial.score:.4f}"
        log.info("Trial %d (of %d): %s", slot, self.slots, outcome)

    def _point(self, asked: Any, slot: int) -> Settings:
        if self.grid:
            return self.grid[slot]
        if slot == 0 and self.search.start_from_config:
            return {}
        return {name: _suggest(asked, name, values) for name, values in self.search.choose.items()}

    def _judge(self, study: Any, slot: int, point: Settings, deaths: int) -> Trial:
        if deaths >= _MOST_DEATHS:
            return Trial(slot, point, problem="Its process kept dying, perhaps for lack of memory.")
        for earlier in _finished(study).values():
            if earlier.point == point:
                return replace(earlier, slot=slot)
        try:
            cfg = resolve(self.search.settings | point)
            folder = self.folder / "trials" / name_of(cfg, slot)
            score, loss = validate(cfg, self.search.runs, folder)
        except InputError as error:
            return Trial(slot, point, problem=str(error))
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            return Trial(slot, point, problem="It ran out of memory.")
        except Interrupted as stop:
            stop.args = ("Stopped. Finished trials are kept: the same command goes on from there.",)
            raise
        return Trial(slot, point, score, loss)

    def _write_table(self, trials: list[Trial]) -> None:
        keys = list(self.search.choose)
        rows: list[list[Any]] = [["trial", f"val_{self.metric}", "val_loss", *keys, "problem"]]
        for trial in trials:
            scores = [None if trial.problem else round(n, 8) for n in (trial.score, trial.loss)]
            rows.append([trial.slot, *scores, *map(trial.point.get, keys), trial.problem])
        write_text(self.table, as_csv(rows))


def validate(cfg: CfgNode, runs: int, folder: Path) -> tuple[float, float]:
    """The mean validation score and loss of ``runs`` seeds."""
    pipeline.activate(cfg)
    dataset, scores = datasets.load_dataset(cfg), []
    for run in pipeline.plan_runs(cfg, dataset, runs):
        data = dataset.fitted(run.split)
        check_memory(cfg, data)
        found = run_trial(cfg, data, run, folder / run.name)
        if found.score is None:
            raise InputError(
                "The metric is undefined on the validation part. Set another metric_best."
            )
        scores.append((found.score, found.loss))
    score, loss = map(fmean, zip(*scores, strict=True))
    return score, loss


def _optuna() -> Any:
    try:
        import optuna
    except ModuleNotFoundError:
        raise InputError("Tuning needs Optuna: pip install 'graphgps_dgtat[tune]'.") from None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna


def _ended(study: Any) -> list[Any]:
    """Optuna's own account of the trials that have filled their slots."""
    states = _optuna().trial.TrialState
    return study.get_trials(deepcopy=False, states=[states.COMPLETE, states.PRUNED])


def _finished(study: Any) -> dict[int, Trial]:
    notes = [trial.user_attrs for trial in _ended(study)]
    return {note["slot"]: Trial(note["slot"], **note["result"]) for note in notes}


def _grid(search: Search) -> list[Settings]:
    """Every point, if the budget covers them all; else none."""
    lists = [values for values in search.choose.values() if isinstance(values, tuple)]
    first: list[Settings] = [{}] if search.start_from_config else []
    if len(lists) < len(search.choose) or len(first) + math.prod(map(len, lists)) > search.trials:
        return []
    return first + [dict(zip(search.choose, p, strict=True)) for p in itertools.product(*lists)]


def _suggest(asked: Any, name: str, values: Values) -> Any:
    if not isinstance(values, Range):
        return asked.suggest_categorical(name, values)
    if values.whole:
        return asked.suggest_int(name, int(values.low), int(values.high), log=values.log)
    drawn = asked.suggest_float(name, values.low, values.high, log=values.log)
    return min(max(float(f"{drawn:.2g}"), values.low), values.high)  # short, for the config
