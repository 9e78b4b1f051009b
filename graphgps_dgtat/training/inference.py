"""Scoring weights as they are, and storing them as a finished run."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import atomic_path
from graphgps_dgtat.training.batches import Source
from graphgps_dgtat.training.checkpoints import write_checkpoint
from graphgps_dgtat.training.evaluation import evaluate, run_splits
from graphgps_dgtat.training.history import History, Listener, rounded
from graphgps_dgtat.training.loop import Outcome
from graphgps_dgtat.training.processes import ALONE, Processes
from graphgps_dgtat.training.settings import Settings


def score_only(
    model: nn.Module,
    sources: Mapping[str, Source],
    settings: Settings,
    *,
    seed: int = 0,
    folder: Path | None = None,
    about: Mapping[str, Any] | None = None,
    listeners: Sequence[Listener] = (),
    processes: Processes = ALONE,
    epoch: int = 0,
    history: History | None = None,
) -> Outcome:
    """As ``fit``, with no training: one row for each split.

    Args:
        epoch, history: of another loop that has trained the weights. Splits that it has logged
            get no further row.
    """
    folder = folder if processes.is_main else None
    history = history or History({split: [] for split in sources}, folder)
    parameters = sum(weight.numel() for weight in model.parameters())
    rows, start = {}, time.monotonic()
    for split, source in sources.items():
        began = time.monotonic()
        scores = evaluate(
            model, {split: source}, settings.objective, processes, smoothing=settings.smoothing
        )[split]
        values = rounded({"time_epoch": time.monotonic() - began, **scores}, settings.digits)
        rows[split] = {"epoch": epoch, "params": parameters, **values}
        if not history.lines[split]:
            history.add({split: rows[split]})
            for listener in listeners:
                listener(split, rows[split])
    history.flush()
    if folder and settings.checkpoints.enabled:
        content = {"model_state": model.state_dict(), "epoch": epoch, "data": dict(about or {})}
        write_checkpoint(folder / "ckpt" / "best.ckpt", content)
    return Outcome(0, True, epoch, rows, history.rows(), time.monotonic() - start)


def pcqm_submission(
    model: nn.Module,
    sources: Mapping[str, Source],
    settings: Settings,
    *,
    folder: Path,
    processes: Processes = ALONE,
    **options: Any,
) -> Outcome:
    """Write OGB-LSC's two files of PCQM4Mv2 predictions, and score "valid" as the validation part.

    The three sources are the official "valid", "test-dev" and "test-challenge".
    """
    if processes.size > 1:
        raise InputError("train.mode PCQM4Mv2-inference runs in one process: leave torchrun out.")
    unlabelled = {"test-dev": sources["val"], "test-challenge": sources["test"]}
    for part, done in run_splits(model, unlabelled).items():
        with atomic_path(folder / f"y_pred_pcqm4m-v2_{part}.npz") as scratch:
            np.savez_compressed(scratch, y_pred=torch.cat(done.outputs)[:, 0].cpu().numpy())
    return score_only(model, {"val": sources["train"]}, settings, folder=folder, **options)
