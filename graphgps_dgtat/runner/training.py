"""Training the runs of an experiment as a config asks, and recording them."""

import copy
import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import torch
import yaml
from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.graphgym.training_settings import KEYS, loop_settings
from graphgps_dgtat.results import provenance, records, summary
from graphgps_dgtat.results.aggregate import write_aggregates
from graphgps_dgtat.results.folders import Plan, claimed_folder
from graphgps_dgtat.runner import node_sources, pretrained, tracking, train_modes
from graphgps_dgtat.runner.identity import Identity, without
from graphgps_dgtat.training.batches import Source, graph_batches, whole_graph
from graphgps_dgtat.training.known_labels import labels_of, with_known_labels
from graphgps_dgtat.training.loop import Outcome
from graphgps_dgtat.training.processes import ALONE, Processes, joined, launched
from graphgps_dgtat.training.seeding import seed_everything

__all__ = [
    "KEYS",
    "Run",
    "check_task",
    "choose_device",
    "digest_of_split",
    "loop_settings",
    "make_sources",
    "train_runs",
]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    #: Its sub-folder: the seed, or the split's index with ``run_multiple_splits``.
    name: str
    seed: int
    split: Split


def check_task(cfg: CfgNode, dataset: Dataset) -> None:
    """Refuse what does not fit the data."""
    loop_settings(cfg, dataset)
    train_modes.check_task(cfg, dataset)
    if node_batches.in_use(cfg) and not dataset.transductive:
        raise InputError(
            f"train.sampler {cfg.train.sampler} batches the nodes of one graph, but {dataset.name} "
            "is batched by whole graphs. Set train.sampler full_batch."
        )
    if dataset.transductive and not node_batches.in_use(cfg) and launched() > 1:
        raise InputError(
            f"{dataset.name} is one graph and is trained as one batch, which {launched()} "
            "processes cannot share. Start it without torchrun, or set train.sampler neighbor."
        )


def choose_device(cfg: CfgNode) -> torch.device:
    """The device that ``accelerator`` names; under torchrun, each process's own GPU."""
    if cfg.accelerator == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if cfg.accelerator != "auto":
            log.warning("accelerator is %s, but there is no GPU: using the CPU.", cfg.accelerator)
        return torch.device("cpu")
    named = os.environ.get("LOCAL_RANK") or cfg.accelerator.partition(":")[2]
    index = int(named) if named else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise InputError(
            f"There is no cuda:{index} among {torch.cuda.device_count()} GPUs. "
            "Change accelerator, or start fewer processes."
        )
    return torch.device("cuda", index)


def device_name(device: torch.device) -> str:
    """A GPU's model, or "cpu", as records state it."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def make_sources(
    cfg: CfgNode,
    dataset: Dataset,
    split: Split,
    seed: int,
    *,
    device: torch.device | None = None,
    processes: Processes = ALONE,
    known: Tensor | None = None,
) -> dict[str, Source]:
    """Batches for each part of ``split`` that is not empty. A single graph goes to ``device`` once.

    On a single graph, ``dgtat_rows`` tells models which rows will be read, unless all will.

    Args:
        known: for a model that reads labels, each node's class or -1; by default, the split's.
    """
    sources = _plain_sources(cfg, dataset, split, seed, device, processes)
    if not label_columns(cfg, dataset):
        return sources
    known = labels_of(dataset.graphs[0].y, split.train) if known is None else known
    return with_known_labels(sources, known, cfg.dgtat.stack.hidden_labels, seed)


def _plain_sources(
    cfg: CfgNode,
    dataset: Dataset,
    split: Split,
    seed: int,
    device: torch.device | None,
    processes: Processes,
) -> dict[str, Source]:
    parts = {name: ids for name, ids in split.parts.items() if len(ids)}
    if node_batches.in_use(cfg):
        return node_sources.sources(cfg, dataset.graphs[0], parts, seed, processes)
    if not dataset.transductive:
        return {
            name: graph_batches(
                dataset.graphs,
                ids,
                cfg.train.batch_size,
                seed=seed if name == "train" else None,
                workers=cfg.num_workers,
                processes=processes,
            )
            for name, ids in parts.items()
        }
    device = device or torch.device("cpu")
    trained = copy.copy(dataset.graphs[0]).to(device)
    scored = copy.copy(trained)
    scored.dgtat_rows = torch.cat([split.val, split.test]).to(device)
    if not cfg.dgtat.train.consistency:
        trained.dgtat_rows = split.train.to(device)
    return {
        name: whole_graph(trained if name == "train" else scored, ids.to(device))
        for name, ids in parts.items()
    }


def train_runs(
    cfg: CfgNode,
    dataset: Dataset,
    runs: Sequence[Run],
    build: Callable[[], nn.Module],
    *,
    name: str,
    config_text: str,
    fingerprint: str,
) -> Path:
    """Train, or resume, each of ``runs``, and return the folder of their results.

    Args:
        dataset: as the model reads it, encodings included.
        build: makes a model with fresh weights; the generators are seeded before each call.
        name: of the folder under ``cfg.out_dir``; a number is appended if that is taken.
        config_text: the resolved config, as YAML that reruns the experiment.
        fingerprint: a digest of the data's content.
    """
    config, device = yaml.safe_load(config_text), choose_device(cfg)
    # Later runs may be added to a folder, so the first one's split has to vouch for the rest.
    splits = [digest_of_split(runs[0].split), bool(cfg.run_multiple_splits)]
    identity = Identity(config, fingerprint, splits)
    plan = Plan(identity.digest(), [run.name for run in runs], cfg.optim.max_epoch)
    folder = Path(cfg.out_dir).expanduser() / name
    with ExitStack() as stack:
        processes = stack.enter_context(joined(device, cfg.dgtat.train.rendezvous))
        if processes.is_main:
            extend = cfg.train.auto_resume
            claim = claimed_folder(folder, plan, extend=extend, identity_in=identity.digest_in)
            folder = stack.enter_context(claim)
            write_text(folder / "config.yaml", config_text)
            tracking.warn_of_missing_trackers(cfg)
        folder = processes.share(folder)
        public = provenance.anonymous(without(config, {"out_dir", "dataset.dir"}))
        experiment = _Experiment(cfg, dataset, folder, public, fingerprint, device, processes)
        for run in runs:
            kept = processes.is_main and records.finished_record(folder / run.name, plan.epochs)
            if not processes.share(bool(kept)):
                experiment.train(run, build)
            elif kept:
                log.info("%s (finished earlier)", summary.run_line(kept))
        if processes.is_main:
            finished = records.read_records(folder)
            write_aggregates(folder, finished)
            tracking.track_means(cfg, folder / "agg")
            log.info("%s\n  Results are in %s", summary.closing_lines(finished), folder)
    return folder


@dataclass(frozen=True)
class _Experiment:
    """What the runs of one folder have in common."""

    cfg: CfgNode
    dataset: Dataset
    folder: Path
    #: The config as records show it, without the machine's paths.
    config: dict[str, Any]
    fingerprint: str
    device: torch.device
    processes: Processes

    def train(self, run: Run, build: Callable[[], nn.Module]) -> None:
        cfg, dataset, processes = self.cfg, self.dataset, self.processes
        folder, settings = self.folder / run.name, loop_settings(cfg, dataset)
        with ExitStack() as stack:
            listeners = []
            if processes.is_main:
                stack.enter_context(_logging_to(folder / "logging.log"))
                listeners = stack.enter_context(tracking.run_trackers(cfg, folder, self.config))
            sizes = ", ".join(f"{len(ids):,} {part}" for part, ids in run.split.parts.items())
            log.info("Run %s: seed %d, split %s (%s)", run.name, run.seed, run.split.origin, sizes)
            seed_everything(self.device, run.seed)
            model = build()
            if weights := pretrained.start_from(cfg, model, run.name):
                log.info("Starting from the weights in %s", weights)
            model = model.to(self.device)
            names = dataset.label_names and list(map(str, dataset.label_names))
            about = {**self._data(), "label_names": names, "schema": dataset.schema}
            about["working_folder"] = os.getcwd()
            sources = make_sources(
                cfg, dataset, run.split, run.seed, device=self.device, processes=processes
            )
            loop = train_modes.chosen_loop(cfg, dataset, run.split)
            outcome = loop(
                model,
                sources,
                settings,
                seed=run.seed,
                folder=folder,
                about=about,
                listeners=listeners,
                processes=processes,
            )
            if processes.is_main:
                record = self._record(run, outcome, settings.objective.metric)
                records.write_versioned(folder / records.RECORD, record)
                log.info("%s", summary.run_line(record))

    def _data(self) -> dict[str, Any]:
        fields = {key: getattr(self.dataset, key) for key in ("name", "level", "task", "outputs")}
        return provenance.anonymous(fields) | {"fingerprint": self.fingerprint}

    def _record(self, run: Run, outcome: Outcome, metric: str) -> records.Record:
        on_gpu = self.device.type == "cuda"
        hardware = provenance.machine() | {
            "threads": torch.get_num_threads(),
            "processes": self.processes.size,
            "device": device_name(self.device),
        }
        epoch_times = [
            row["time_epoch"] for row in outcome.history.get("train", [outcome.best["val"]])
        ]
        return {
            "name": self.folder.name,
            "run": run.name,
            "seed": run.seed,
            "model": self.cfg.model.type,
            "data": self._data(),
            "split": {
                "origin": run.split.origin,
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
            "seconds_per_epoch": round(median(epoch_times), 6),
            "peak_memory": provenance.peak_memory(),
            "peak_gpu_memory": torch.cuda.max_memory_allocated(self.device) if on_gpu else None,
            "command": provenance.command(),
            "versions": provenance.versions(),
            "hardware": hardware,
            "config": self.config,
        }


def digest_of_split(split: Split) -> str:
    """What records hold to tell one split from another."""
    content = b"|".join(ids.numpy().tobytes() for ids in split.parts.values())
    return hashlib.sha256(content).hexdigest()[:16]


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    package = logging.getLogger("graphgps_dgtat")
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
        handler.close()
