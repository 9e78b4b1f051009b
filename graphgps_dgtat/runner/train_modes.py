"""Running what ``train.mode`` names. A user's gets the arguments that GraphGPS gives one.

That loop is theirs. Our loggers write its scores and keep the weights of its best validation epoch,
which are then scored, saved and recorded like those of our own loop.
"""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Subset
from torch_geometric.data import Batch
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import losses, node_batches, registry
from graphgps_dgtat.graphgym.global_config import training_run
from graphgps_dgtat.graphgym.loaders.adapter import with_masks
from graphgps_dgtat.graphgym.loaders.splitting import SUBMISSION, benchmark_of
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.graphgym.optim import scheduler_maker
from graphgps_dgtat.graphgym.spec import Network
from graphgps_dgtat.training.batches import Source
from graphgps_dgtat.training.history import History, Listener, Row, rounded
from graphgps_dgtat.training.inference import score_only
from graphgps_dgtat.training.loop import Outcome, is_better
from graphgps_dgtat.training.norms import single_rows_allowed
from graphgps_dgtat.training.optimizers import make_optimizer
from graphgps_dgtat.training.processes import Processes, launched
from graphgps_dgtat.training.settings import Settings

log = logging.getLogger(__name__)


def chosen_loop(cfg: CfgNode, dataset: Dataset, split: Split) -> Callable[..., Outcome]:
    """What ``train.mode`` names, as a function with the arguments of ``fit``."""
    mode = _mode(cfg)
    return mode.loop if registry.is_ours(mode) else partial(_run, mode, cfg, dataset, split)


def check(cfg: CfgNode) -> None:
    mode, section = _mode(cfg), cfg.pretrained
    if not registry.is_ours(mode) and (node_batches.in_use(cfg) or launched() > 1):
        raise InputError(
            f"train.mode {cfg.train.mode} is given whole graphs in one process. Set train.sampler "
            "full_batch and start it without torchrun, or set train.mode custom."
        )
    benchmark = benchmark_of(cfg)
    if cfg.train.mode.endswith(SUBMISSION) != bool(benchmark and benchmark.name == SUBMISSION):
        raise InputError(f"Set both train.mode and dataset.name to {SUBMISSION}, or neither.")
    if "inference" in cfg.train.mode and (not section.dir or section.reset_prediction_head):
        log.warning(
            "train.mode %s will score untrained weights. Set pretrained.dir, and "
            "pretrained.reset_prediction_head false.",
            cfg.train.mode,
        )


def check_task(cfg: CfgNode, dataset: Dataset) -> None:
    if registry.is_ours(_mode(cfg)):
        return
    if dataset.level == "edge" or dataset.task == "sequence":
        task = "edge" if dataset.of_pairs else dataset.task
        raise InputError(f"This {task} task needs the built-in loop: set train.mode custom.")
    if dataset.earlier:
        raise InputError("A split by time needs the built-in loop: set train.mode custom.")
    if label_columns(cfg, dataset):
        raise InputError(
            f"train.mode {cfg.train.mode} would not hide the labels that it trains on. Set "
            "dgtat.stack.labels false, or train.mode custom."
        )


def _mode(cfg: CfgNode) -> Any:
    return registry.find("train", cfg.train.mode, "train.mode")


class _Journal:
    """The rows of all splits, and the weights of the best validation row."""

    def __init__(
        self, model: nn.Module, settings: Settings, history: History, listeners: Sequence[Listener]
    ) -> None:
        self.model, self.settings, self.history = model, settings, history
        self.listeners = listeners
        self.parameters = sum(weight.numel() for weight in model.parameters())
        self.best: Row = {}
        self.best_weights: dict[str, Any] = {}

    def row(self, epoch: int, values: Mapping[str, Any]) -> Row:
        return {"epoch": epoch, "params": self.parameters, **rounded(values, self.settings.digits)}

    def add(self, split: str, row: Row) -> None:
        self.history.add({split: row})
        for listener in self.listeners:
            listener(split, row)
        if split == "val" and (not self.best or is_better(row, self.best, self.settings)):
            self.best, self.best_weights = row, deepcopy(self.model.state_dict())


class Logger:
    """One split's logger, with the methods of GraphGym's."""

    def __init__(self, name: str, journal: _Journal) -> None:
        self.name, self._journal = name, journal
        self.reset()

    def reset(self) -> None:
        self._true: list[Tensor] = []
        self._pred: list[Tensor] = []
        self._loss = self._seconds = self._lr = 0.0

    def update_stats(
        self,
        true: Tensor,
        pred: Tensor,
        loss: float,
        lr: float,
        time_used: float,
        *_: Any,
        **__: Any,
    ) -> None:
        """``pred`` is as GraphGym's ``compute_loss`` returns it."""
        self._true.append(true.detach().cpu())
        self._pred.append(pred.detach().cpu())
        self._loss += float(loss) * len(true)
        self._seconds, self._lr = self._seconds + time_used, float(lr)

    def write_epoch(self, cur_epoch: int) -> Row:
        objective, true = self._journal.settings.objective, torch.cat(self._true)
        output = torch.cat(self._pred).reshape(len(true), -1)
        if objective.task in ("binary", "multilabel"):
            output = output.logit(1e-7)
        target = true.view_as(output) if true.is_floating_point() else true.flatten()
        times = {"time_epoch": self._seconds, "time_iter": self._seconds / len(self._true)}
        values = {**times, "lr": self._lr, "loss": self._loss / len(true)}
        row = self._journal.row(cur_epoch, values | objective.scores(output, target))
        self._journal.add(self.name, row)
        self.reset()
        return row

    def close(self) -> None:
        self._journal.history.flush()


def _run(
    mode: Callable[..., Any],
    cfg: CfgNode,
    dataset: Dataset,
    split: Split,
    model: nn.Module,
    sources: Mapping[str, Source],
    settings: Settings,
    *,
    seed: int,
    folder: Path,
    about: Mapping[str, Any],
    listeners: Sequence[Listener],
    processes: Processes,
) -> Outcome:
    """As ``fit``, by way of ``mode``. Resuming is left to it."""
    history = History({part: _earlier_lines(cfg, folder / part) for part in sources}, folder)
    journal, start = _Journal(model, settings, history, listeners), time.monotonic()
    loss = registry.prefixed(settings.objective.loss)
    loss = cfg.model.loss_fun if losses.is_claimed(cfg) else loss
    optimizer = make_optimizer(model, settings.optim)
    loggers, loaders = [Logger(part, journal) for part in sources], _loaders(cfg, dataset, split)
    outcomes: list[Outcome] = []

    def our_loop(loop: Callable[..., Outcome]) -> None:
        done = loop(
            model, sources, settings, seed=seed, folder=folder, about=about, listeners=listeners
        )
        outcomes.append(done)

    vars(loaders[0])["dgtat_loop"] = our_loop  # for a mode that calls ``train_dict["dgtat"]``
    with single_rows_allowed(model), training_run(model, seed=seed, folder=folder, loss=loss):
        mode(loggers, loaders, Network(model), optimizer, scheduler_maker(cfg)(optimizer))
    if outcomes:
        return outcomes[-1]

    epochs = max((row["epoch"] + 1 for row in history.rows()["train"]), default=settings.epochs)
    model.load_state_dict(journal.best_weights or model.state_dict())
    epoch, seconds = journal.best.get("epoch", epochs - 1), time.monotonic() - start
    scored = score_only(
        model, sources, settings, folder=folder, about=about, epoch=epoch, history=history
    )
    return replace(scored, epochs=epochs, stopped_early=epochs < settings.epochs, seconds=seconds)


def _earlier_lines(cfg: CfgNode, folder: Path) -> list[str]:
    path = folder / "stats.json"
    resumed = cfg.train.auto_resume and path.is_file()
    return path.read_text(encoding="utf-8").splitlines(keepends=True) if resumed else []


def _loaders(cfg: CfgNode, dataset: Dataset, split: Split) -> list[DataLoader[Any]]:
    """One for each part of the split that is not empty."""
    graphs, parts = dataset.graphs, {name: ids for name, ids in split.parts.items() if len(ids)}
    if dataset.transductive:
        whole: Any = [with_masks(graphs[0], split)]
        return [DataLoader(whole, batch_size=None, collate_fn=copy) for _ in parts]
    return [
        DataLoader(
            Subset(graphs, ids.tolist()),  # type: ignore[arg-type]
            cfg.train.batch_size,
            shuffle=name == "train",
            num_workers=cfg.num_workers,
            collate_fn=Batch.from_data_list,
        )
        for name, ids in parts.items()
    ]
