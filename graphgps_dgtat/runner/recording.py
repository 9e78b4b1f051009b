"""The folder of an experiment's results, and what each run writes into it."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import torch
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results import provenance, records, summary
from graphgps_dgtat.results.aggregate import write_aggregates
from graphgps_dgtat.results.folders import Plan, claimed_folder
from graphgps_dgtat.runner import known_rows, tracking
from graphgps_dgtat.runner.config import dump_config, saved_values
from graphgps_dgtat.runner.identity import Identity, digest_of_data, folder_of, without
from graphgps_dgtat.runner.machine import choose_device, device_name
from graphgps_dgtat.runner.pair_sources import unit_of
from graphgps_dgtat.runner.training import Run, digest_of_split
from graphgps_dgtat.training.history import Listener
from graphgps_dgtat.training.loop import Outcome
from graphgps_dgtat.training.processes import Processes, joined

log = logging.getLogger(__name__)


@contextmanager
def results_folder(
    cfg: CfgNode, dataset: Dataset, runs: Sequence[Run], name: str
) -> Iterator["Results"]:
    """A new folder, or the unfinished one of this experiment. It gets the runs' means last."""
    provenance.source()  # noted now, so that an edit during a long run is not credited with it
    device, fingerprint = choose_device(cfg), digest_of_data(dataset)
    # Later runs may be added to a folder, so the first one's split has to vouch for the rest.
    splits = [digest_of_split(runs[0].split), bool(cfg.run_multiple_splits)]
    identity = Identity(saved_values(cfg), fingerprint, splits)
    plan = Plan(identity.digest(), [run.name for run in runs], cfg.optim.max_epoch)
    folder = folder_of(cfg, name)
    with ExitStack() as stack:
        processes = stack.enter_context(joined(device, cfg.dgtat.train.rendezvous))
        if processes.is_main:
            extend = cfg.train.auto_resume
            claim = claimed_folder(folder, plan, extend=extend, identity_in=identity.digest_in)
            folder = stack.enter_context(claim)
            if extend or not (folder / "config.yaml").exists():
                write_text(folder / "config.yaml", dump_config(cfg))
            tracking.warn_of_missing_trackers(cfg)
        yield Results(processes.share(folder), plan.epochs, fingerprint, device, processes)
        if processes.is_main:
            finished = records.read_records(folder)
            write_aggregates(folder, finished)
            tracking.track_means(cfg, folder / "agg")
            log.info("%s\n  Results are in %s", summary.closing_lines(finished), folder)


@dataclass(frozen=True)
class Results:
    """What the runs of one folder have in common. Only the main process writes."""

    folder: Path
    epochs: int
    fingerprint: str
    device: torch.device
    processes: Processes

    def unfinished(self, runs: Sequence[Run]) -> Iterator[Run]:
        for run in runs:
            folder, main = self.folder / run.name, self.processes.is_main
            kept = main and records.finished_record(folder, self.epochs)
            if not self.processes.share(bool(kept)):
                yield run
            elif kept:
                log.info("%s (finished earlier)", summary.run_line(kept))

    @contextmanager
    def begin(self, run: Run) -> Iterator[Path]:
        """The run's folder, which gets a copy of the log."""
        folder, package = self.folder / run.name, logging.getLogger("graphgps_dgtat")
        with ExitStack() as stack:
            if self.processes.is_main:
                folder.mkdir(exist_ok=True)
                handler = logging.FileHandler(folder / "logging.log", encoding="utf-8")
                handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
                package.addHandler(handler)
                stack.callback(handler.close)
                stack.callback(package.removeHandler, handler)
            sizes = ", ".join(f"{len(ids):,} {part}" for part, ids in run.split.parts.items())
            log.info("Run %s: seed %d, split %s (%s)", run.name, run.seed, run.split.origin, sizes)
            yield folder

    @contextmanager
    def trackers(self, cfg: CfgNode, run: Run) -> Iterator[Sequence[Listener]]:
        if not self.processes.is_main:
            yield ()
            return
        with tracking.run_trackers(cfg, self.folder / run.name, _public(cfg)) as listeners:
            yield listeners

    def describe_data(self, dataset: Dataset, run: Run) -> dict[str, Any]:
        """Note which rows the run uses, and give what its best weights are stored with."""
        if dataset.schema and dataset.task != "link_pred" and self.processes.is_main:
            rows = known_rows.KnownRows.of(dataset, run.split)
            rows.write(self.folder / run.name / known_rows.FILE)
        names = dataset.label_names and list(map(str, dataset.label_names))
        about = {**self._data(dataset), "label_names": names, "schema": dataset.schema}
        with suppress(ValueError):  # on another drive
            about["working_folder"] = os.path.relpath(
                Path.cwd(), (self.folder / run.name).resolve()
            )
        return about

    def record(
        self, cfg: CfgNode, dataset: Dataset, run: Run, outcome: Outcome, metric: str
    ) -> None:
        """Write the run's record, which marks it as finished."""
        if not self.processes.is_main:
            return
        folder, on_gpu = self.folder / run.name, self.device.type == "cuda"
        hardware = provenance.machine() | {
            "threads": torch.get_num_threads(),
            "processes": self.processes.size,
            "device": device_name(self.device),
        }
        epochs = outcome.history.get("train", [outcome.best["val"]])
        record = {
            "name": self.folder.name,
            "run": run.name,
            "seed": run.seed,
            "model": cfg.model.type,
            "data": self._data(dataset),
            "split": {
                "origin": run.split.origin,
                "unit": unit_of(cfg, dataset, run.split),
                "sizes": {part: len(ids) for part, ids in run.split.parts.items()},
                "fingerprint": digest_of_split(run.split),
            },
            "parameters": outcome.best["val"]["params"],
            "metric": metric,
            "epochs": outcome.epochs,
            "stopped_early": outcome.stopped_early,
            "best_epoch": outcome.best_epoch,
            "scores": outcome.best,
            "seconds": round(outcome.seconds, 3),
            "seconds_per_epoch": round(median(row["time_epoch"] for row in epochs), 6),
            "peak_memory": provenance.peak_memory(),
            "peak_gpu_memory": torch.cuda.max_memory_allocated(self.device) if on_gpu else None,
            "command": provenance.command(),
            **provenance.source(),
            "versions": provenance.versions(),
            "hardware": hardware,
            **outcome.extras,
            "config": _public(cfg),
        }
        records.write_versioned(folder / records.RECORD, record)
        log.info("%s", summary.run_line(record))

    def _data(self, dataset: Dataset) -> dict[str, Any]:
        fields = {key: getattr(dataset, key) for key in ("name", "level", "task", "outputs")}
        return provenance.anonymous(fields) | {"fingerprint": self.fingerprint}


def _public(cfg: CfgNode) -> dict[str, Any]:
    """The config as records show it, without the machine's paths."""
    return provenance.anonymous(without(saved_values(cfg), {"out_dir", "dataset.dir"}))
