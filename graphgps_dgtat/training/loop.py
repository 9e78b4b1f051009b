"""The training loop: early stopping on validation, and exact resuming from checkpoints."""

import copy
import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from torch import Tensor, nn
from tqdm import tqdm

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.batches import Source
from graphgps_dgtat.training.checkpoints import put_weights, read_checkpoint, write_checkpoint
from graphgps_dgtat.training.evaluation import Pass, run_splits, score_pass
from graphgps_dgtat.training.history import History, Listener, Row, rounded
from graphgps_dgtat.training.interrupts import Interrupted, StopRequest, deferred_signals
from graphgps_dgtat.training.metrics import LOWER_IS_BETTER, Scores
from graphgps_dgtat.training.norms import single_rows_allowed
from graphgps_dgtat.training.processes import ALONE, Processes
from graphgps_dgtat.training.schedules import make_schedule
from graphgps_dgtat.training.seeding import generators_restored, seed_everything
from graphgps_dgtat.training.settings import Settings
from graphgps_dgtat.training.steps import Stepper

log = logging.getLogger(__name__)

#: Seconds between two lines of progress in the log.
_REPORT_PERIOD = 30.0


class Diverged(InputError):
    """The loss or the weights stopped being finite."""


@dataclass(frozen=True)
class Outcome:
    """How a run went. Epochs count from 0."""

    epochs: int
    stopped_early: bool
    best_epoch: int
    #: Each split's row at the best validation epoch.
    best: dict[str, Row]
    history: dict[str, list[Row]]
    #: Time in the loop, before and after any resume.
    seconds: float
    #: Further fields for the run's record.
    extras: Mapping[str, Any] = field(default_factory=dict)


def fit(
    model: nn.Module,
    sources: Mapping[str, Source],
    settings: Settings,
    *,
    seed: int = 0,
    folder: Path | None = None,
    about: Mapping[str, Any] | None = None,
    listeners: Sequence[Listener] = (),
    processes: Processes = ALONE,
) -> Outcome:
    """Train ``model``, and leave in it the weights of its best validation epoch.

    Args:
        model: ``model(data)`` gives a row for every node, or every graph, of a batch. What any
            of its modules' ``diagnostics()`` gives after validation is logged with that row.
        sources: batches for "train", "val" and, if there is such a part, "test".
        folder: where statistics and checkpoints go. If it has a checkpoint, training resumes.
        about: plain values to store, as "data", beside the best weights.
    """
    if missing := {"train", "val"} - sources.keys():
        raise InputError(f"Training needs a '{min(missing)}' part, and the split has none.")
    loop = _Loop(model, sources, settings, seed, folder, about, listeners, processes)
    device = loop.stepper.device
    with single_rows_allowed(model), generators_restored(device), deferred_signals() as request:
        try:
            return loop.run(request)
        finally:
            loop.history.flush()


def is_better(row: Row, other: Row, settings: Settings) -> bool:
    """Any defined score beats an undefined one; among those, loss decides."""
    key = "loss" if settings.select_by == "loss" else settings.objective.metric

    def badness(row: Row) -> tuple[bool, float]:
        if row[key] is None:
            return True, row["loss"] or 0.0
        return False, row[key] if key in LOWER_IS_BETTER else -row[key]

    return badness(row) < badness(other)


@dataclass
class _Progress:
    """The loop's own state between two epochs, as a checkpoint holds it."""

    epochs: int = 0
    seconds: float = 0.0
    stopped_early: bool = False
    latest_val: Row = field(default_factory=dict)
    best: dict[str, Row] = field(default_factory=dict)


class _Loop:
    """No random state is stored: each epoch seeds the generators from its own number."""

    def __init__(
        self,
        model: nn.Module,
        sources: Mapping[str, Source],
        settings: Settings,
        seed: int,
        folder: Path | None,
        about: Mapping[str, Any] | None,
        listeners: Sequence[Listener],
        processes: Processes,
    ) -> None:
        self.model, self.settings, self.seed = model, settings, seed
        self.about, self.listeners, self.processes = dict(about or {}), listeners, processes
        self.train_source = sources["train"]
        self.held_out = {split: source for split, source in sources.items() if split != "train"}
        self.last_test = self.held_out.pop("test", None) if settings.test_once else None
        self.stepper = Stepper(model, settings.objective, settings.optim, settings.views, processes)
        self.schedule = make_schedule(
            settings.schedule, self.stepper.optimizer, settings.optim.lr, settings.epochs
        )
        self.parameters = sum(parameter.numel() for parameter in model.parameters())
        self.reporters = {
            name: module for name, module in model.named_modules() if hasattr(module, "diagnostics")
        }
        self.progress = _Progress()
        self.best_weights: dict[str, Any] = {}
        self.checkpoints = folder / "ckpt" if folder and settings.checkpoints.enabled else None
        lines: dict[str, list[str]] = {split: [] for split in sources} | self._resume()
        self.history = History(lines, folder if processes.is_main else None)
        self.saved_epochs, self.saved_at = self.progress.epochs, time.monotonic()
        self.reported_at = self.saved_at

    def run(self, request: StopRequest) -> Outcome:
        progress, settings = self.progress, self.settings
        hidden = None if self.processes.is_main else True
        with tqdm(
            total=settings.epochs,
            initial=progress.epochs,
            unit="epoch",
            leave=False,
            miniters=0,
            disable=hidden,
        ) as bar:
            while not self._finished():
                self._epoch(request, bar)
                self._report(bar)
                if self._finished() or self._checkpoint_due():
                    self._save()
                self._stop_if_asked(request)
        self.model.load_state_dict(self.best_weights)
        if self.last_test:
            self._test(self.last_test)
        return Outcome(
            epochs=progress.epochs,
            stopped_early=progress.stopped_early,
            best_epoch=progress.best["val"]["epoch"],
            best=progress.best,
            history=self.history.rows(),
            seconds=progress.seconds,
        )

    def _finished(self) -> bool:
        last = min(self.settings.epochs, self.settings.pause_at or self.settings.epochs)
        return self.progress.stopped_early or self.progress.epochs >= last

    def _epoch(self, request: StopRequest, bar: tqdm) -> None:
        progress, settings, epoch = self.progress, self.settings, self.progress.epochs
        start = time.monotonic()
        seed_everything(self.stepper.device, self.seed, epoch + 1, self.processes.rank)

        def after_batch() -> None:
            bar.update(0)  # keeps the clock going through a long epoch
            # With every finished epoch saved there is nothing to wait for. Otherwise epochs are
            # shorter than the time between checkpoints, and this one may end first.
            if self.saved_epochs == epoch or not self.checkpoints:
                self._stop_if_asked(request)

        lr = self.schedule.rate(epoch)
        done, scores = self.stepper.epoch(self.train_source(epoch), epoch, lr, after_batch)
        self._require_finite(scores, "training")
        if settings.score_training:
            scores |= settings.objective.scores(*done.joined(self.processes))
        eta = (progress.seconds + done.seconds) / (epoch + 1) * (settings.epochs - epoch - 1)
        rows = {"train": self._row(done, {"eta": eta, "eta_hours": eta / 3600, "lr": lr, **scores})}
        if epoch in (0, settings.epochs - 1) or (epoch + 1) % settings.eval_period == 0:
            rows |= self._evaluate()
            self._select(rows)
        self.schedule.observe(progress.latest_val["loss"] or 0.0)
        progress.epochs += 1
        progress.seconds += time.monotonic() - start
        self._log(rows)

    def _log(self, rows: dict[str, Row]) -> None:
        progress, metric = self.progress, self.settings.objective.metric
        self.history.add(rows)
        for listener in self.listeners:
            for split, row in rows.items():
                listener(split, row)
            if rows.keys() != {"train"} and hasattr(listener, "standing"):
                listener.standing(progress.best, metric, progress.epochs, progress.seconds)

    def _evaluate(self) -> dict[str, Row]:
        notes: Scores = {}

        def read_diagnostics(split: str) -> None:
            for name, module in self.reporters.items() if split == "val" else ():
                for key, value in module.diagnostics().items():  # type: ignore[operator]
                    notes[f"{name}.{key}".lstrip(".")] = float(value)

        rows, objective, smoothing = {}, self.settings.objective, self.settings.smoothing
        passes = run_splits(
            self.model, self.held_out, read_diagnostics, objective=objective, smoothing=smoothing
        )
        for split, done in passes.items():
            scores = score_pass(done, objective, self.processes)
            if split == "val":
                self._require_finite(scores, "validation")
                if all(value is None for value in scores.values()):
                    raise InputError("The validation part has no labels to choose an epoch by.")
                scores |= notes
            rows[split] = self._row(done, {"lr": 0, **scores})
        return rows

    def _test(self, source: Source) -> None:
        """Score the best weights. No checkpoint holds the row, so a resumed run scores its own."""
        progress = self.progress
        done = run_splits(self.model, {"test": source}, objective=self.settings.objective)["test"]
        scores = score_pass(done, self.settings.objective, self.processes)
        row = self._row(done, {"lr": 0, **scores}) | {"epoch": progress.best["val"]["epoch"]}
        progress.best["test"] = row
        progress.seconds += done.seconds
        self._log({"test": row})

    def _row(self, done: Pass, scores: Scores) -> Row:
        times = {"time_epoch": done.seconds, "time_iter": done.seconds / len(done.outputs)}
        values = rounded(times | scores, self.settings.digits)
        return {"epoch": self.progress.epochs, "params": self.parameters, **values}

    def _select(self, rows: dict[str, Row]) -> None:
        """Keep this epoch if it is the best so far, or give up if the best is too long ago."""
        progress, patience = self.progress, self.settings.patience
        progress.latest_val = rows["val"]
        if not progress.best or is_better(rows["val"], progress.best["val"], self.settings):
            progress.best = rows
            self.best_weights = {
                name: value.clone() if isinstance(value, Tensor) else copy.deepcopy(value)
                for name, value in self.model.state_dict().items()
            }
        elif patience and progress.epochs - progress.best["val"]["epoch"] >= patience:
            progress.stopped_early = True

    def _report(self, bar: tqdm) -> None:
        metric, progress = self.settings.objective.metric, self.progress
        best = progress.best["val"]
        status = (
            f"val {metric} {progress.latest_val[metric]}, "
            f"best {best[metric]} at epoch {best['epoch']}"
        )
        bar.set_postfix_str(status, refresh=False)
        bar.update()
        if bar.disable and time.monotonic() - self.reported_at >= _REPORT_PERIOD:
            log.info("%d of %d epochs: %s", progress.epochs, self.settings.epochs, status)
            self.reported_at = time.monotonic()

    def _resume(self) -> dict[str, list[str]]:
        """Take up the last checkpoint, if there is one, and give its lines of history."""
        if not self.checkpoints:
            return {}
        path = self.checkpoints / "last.ckpt"
        found = self.processes.is_main and path.exists()
        try:
            saved = self.processes.share(read_checkpoint(path) if found else None)
            if saved is None:
                return {}
            put_weights(self.model, saved["model_state"], path)
        except InputError as error:
            raise InputError(f"{error} To start this run again, remove that file.") from error
        self.stepper.optimizer.load_state_dict(saved["optimizer_state"])
        self.stepper.resume(saved.get("module_state", {}))
        self.schedule.state = saved["scheduler_state"]
        self.progress, self.best_weights = _Progress(**saved["progress"]), saved["best_state"]
        if not self.settings.pause_at:
            log.info("Resuming after %d epochs, from %s", self.progress.epochs, path)
        return {split: text.splitlines(keepends=True) for split, text in saved["history"].items()}

    def _checkpoint_due(self) -> bool:
        policy = self.settings.checkpoints
        overdue = self.processes.share(time.monotonic() - self.saved_at >= policy.seconds)
        return overdue or self.progress.epochs % policy.period == 0

    def _save(self) -> None:
        progress, policy = self.progress, self.settings.checkpoints
        if not self.checkpoints or self.saved_epochs == progress.epochs:
            return
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            self._diverge("A weight", progress.epochs - 1)
        if self.processes.is_main:
            content = {
                "model_state": self.model.state_dict(),
                "optimizer_state": self.stepper.optimizer.state_dict(),
                "module_state": self.stepper.resume_states(),
                "scheduler_state": self.schedule.state,
                "progress": asdict(progress),
                "best_state": self.best_weights,
                "history": {split: "".join(lines) for split, lines in self.history.lines.items()},
            }
            # The file that a run resumes from goes last, so that it never promises the others.
            self._save_best(self.checkpoints)
            if policy.keep_all and progress.epochs % policy.period == 0:
                write_checkpoint(self.checkpoints / f"{progress.epochs - 1}.ckpt", content)
            write_checkpoint(self.checkpoints / "last.ckpt", content)
        self.saved_epochs, self.saved_at = progress.epochs, time.monotonic()

    def _save_best(self, folder: Path) -> Path:
        epoch = self.progress.best["val"]["epoch"]
        content = {"model_state": self.best_weights, "epoch": epoch, "data": self.about}
        write_checkpoint(folder / "best.ckpt", content)
        return folder / "best.ckpt"

    def _stop_if_asked(self, request: StopRequest) -> None:
        """Save and stop, in all processes, if any of them has had a signal."""
        if number := max(self.processes.gather(request.signal_number)):
            self._save()
            kept = "Nothing is saved, as checkpoints are off."
            if self.checkpoints:
                kept = "They are saved: the same command goes on from there."
            raise Interrupted(f"Stopped after {self.progress.epochs} epochs. {kept}", number)

    def _require_finite(self, scores: Scores, stage: str) -> None:
        if not math.isfinite(scores["loss"] or 0.0):
            self._diverge(f"The {stage} loss", self.progress.epochs)

    def _diverge(self, what: str, epoch: int) -> NoReturn:
        kept = ""
        if self.checkpoints and self.processes.is_main and self.progress.best:
            kept = f" The best weights until then are in {self._save_best(self.checkpoints)}."
        raise Diverged(
            f"{what} became NaN or infinite in epoch {epoch}.{kept} Lower optim.base_lr, "
            "set optim.clip_grad_norm True, or scale the features and targets."
        )
