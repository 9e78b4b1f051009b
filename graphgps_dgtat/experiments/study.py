"""Carrying out a search with Optuna, resumably and in any number of processes.

The budget is a row of numbered slots. A process holds a slot's file lock while it works on it, and
the system frees a dead process's locks. So no trial is lost, repeated or run beyond the budget.
"""

import itertools
import logging
import math
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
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
from graphgps_dgtat.results.records import FORMAT, read_versioned, write_versioned
from graphgps_dgtat.results.tables import as_csv
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.identity import digest_of_data
from graphgps_dgtat.runner.machine import choose_device, device_name
from graphgps_dgtat.runner.memory import check_memory
from graphgps_dgtat.runner.trials import run_trial
from graphgps_dgtat.training.metrics import LOWER_IS_BETTER

log = logging.getLogger(__name__)

#: A trial is given up once its process has died so often. A single death may be a job's time limit.
_MOST_DEATHS = 2


@dataclass(frozen=True)
class Trial:
    point: Settings
    #: On validation. A trial that failed has a problem in their place.
    score: float | None = None
    loss: float | None = None
    problem: str = ""
    seconds: float = 0.0
    #: How often a process died on it, counting one that is working on it now.
    deaths: int = 0

    @property
    def finished(self) -> bool:
        return self.score is not None or bool(self.problem)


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
        for timeout in (0, -1) if wait else (0,):
            for slot in range(self.slots):
                with suppress(Timeout), FileLock(self.folder / "locks" / str(slot), timeout):
                    self._fill(slot)

    def finish(self) -> tuple[Settings, str]:
        """Spend what is left of the budget; give the winner's settings and its config file."""
        self.work(wait=True)
        trials = [trial for slot, trial in sorted(self._trials().items()) if slot < self.slots]
        self._write_table(trials)
        scored = [
            (round(self.sign * trial.score, 9), trial.loss, slot)
            for slot, trial in enumerate(trials)
            if trial.score is not None
        ]
        if not scored:
            raise InputError(f"None of the {len(trials)} trials finished. {trials[0].problem}")
        best = trials[slot := min(scored)[-1]]
        search, failed = self.search, len(trials) - len(scored)
        settings = search.settings | best.point
        header = (
            f"# Tuned on validation alone, over the space {search.space!r}: {len(trials)} trials "
            f"of {search.runs} run(s) each{f', of which {failed} failed' * bool(failed)}.\n"
            f"# Trial {slot} won, with a mean validation {self.metric} of {best.score:.4f}.\n"
        )
        return settings, header + as_yaml(settings)

    def _trials(self) -> dict[int, Trial]:
        paths = (self.folder / "slots").glob("[0-9]*.json")
        return {int(path.stem): Trial(**read_versioned(path)["trial"]) for path in paths}

    def _save(self, slot: int, trial: Trial) -> None:
        write_versioned(self.folder / "slots" / f"{slot}.json", {"trial": asdict(trial)})

    def _fill(self, slot: int) -> None:
        trials, started = self._trials(), time.time()
        finished = [trial for trial in trials.values() if trial.finished]
        if slot in trials and trials[slot].finished:
            return
        if self.limit:
            check_pace([trial.seconds for trial in finished], self.slots, self.limit, self.device)
        begun = trials.get(slot) or Trial(self._point(slot, trials))
        self._save(slot, replace(begun, deaths=begun.deaths + 1))
        try:
            trial = next((t for t in finished if t.point == begun.point), None)
            trial = trial or self._judge(slot, begun.point, begun.deaths)
        except KeyboardInterrupt as stop:
            self._save(slot, begun)
            stop.args = ("Stopped. Finished trials are kept: the same command goes on from there.",)
            raise
        self._save(slot, replace(trial, seconds=time.time() - started))
        outcome = trial.problem or f"validation {self.metric} {trial.score:.4f}"
        log.info("Trial %d (of %d): %s", slot, self.slots, outcome)

    def _point(self, slot: int, trials: dict[int, Trial]) -> Settings:
        if self.grid:
            return self.grid[slot]
        if slot == 0 and self.search.start_from_config:
            return {}
        return _suggest(self.search.choose, [t for _, t in sorted(trials.items())], self.sign, slot)

    def _judge(self, slot: int, point: Settings, deaths: int) -> Trial:
        if deaths >= _MOST_DEATHS:
            return Trial(point, problem="Its process kept dying, perhaps for lack of memory.")
        try:
            cfg = resolve(self.search.settings | point)
            folder = self.folder / "trials" / name_of(cfg, slot)
            return Trial(point, *validate(cfg, self.search.runs, folder))
        except InputError as error:
            return Trial(point, problem=str(error))
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            return Trial(point, problem="It ran out of memory.")

    def _write_table(self, trials: list[Trial]) -> None:
        keys = list(self.search.choose)
        rows: list[list[Any]] = [["trial", f"val_{self.metric}", "val_loss", *keys, "problem"]]
        for slot, trial in enumerate(trials):
            scores = [number and round(number, 8) for number in (trial.score, trial.loss)]
            rows.append([slot, *scores, *map(trial.point.get, keys), trial.problem])
        write_text(self.table, as_csv(rows))


def validate(cfg: CfgNode, runs: int, folder: Path) -> tuple[float, float]:
    """The mean validation score and loss of ``runs`` seeds."""
    pipeline.activate(cfg)
    dataset, scores = datasets.load_dataset(cfg), []
    cfg = pipeline.settled(cfg, dataset)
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


def _grid(search: Search) -> list[Settings]:
    """Every point, if the budget covers them all; else none."""
    lists = [values for values in search.choose.values() if isinstance(values, tuple)]
    first: list[Settings] = [{}] if search.start_from_config else []
    if len(lists) < len(search.choose) or len(first) + math.prod(map(len, lists)) > search.trials:
        return []
    return first + [dict(zip(search.choose, p, strict=True)) for p in itertools.product(*lists)]


def _suggest(choose: dict[str, Values], trials: list[Trial], sign: int, seed: int) -> Settings:
    """TPE's next point. The seed is the slot, so that a resumed search goes on as if unbroken."""
    optuna, space = _optuna(), {}
    kinds, states = optuna.distributions, optuna.trial.TrialState
    for name, values in choose.items():
        if not isinstance(values, Range):
            space[name] = kinds.CategoricalDistribution(values)
        elif values.whole:
            space[name] = kinds.IntDistribution(int(values.low), int(values.high), values.log)
        else:
            space[name] = kinds.FloatDistribution(values.low, values.high, values.log)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, constant_liar=True))
    for trial in trials:  # the sampler counts a pruned trial, and a running one, as a bad point
        value = trial.score and sign * trial.score
        state = states.RUNNING if value is None else states.COMPLETE
        past = {"params": trial.point, "distributions": {name: space[name] for name in trial.point}}
        state = states.PRUNED if trial.problem else state
        study.add_trial(optuna.trial.create_trial(state=state, value=value, **past))
    point = study.ask(space).params
    for name, values in choose.items():
        if isinstance(values, Range) and not values.whole:  # two digits, for a short config
            point[name] = min(max(float(f"{point[name]:.2g}"), values.low), values.high)
    return point
