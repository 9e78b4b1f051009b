"""Scoring weights as they are, and storing them as a finished run."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import nn

from graphgps_dgtat.training.batches import Source
from graphgps_dgtat.training.checkpoints import write_checkpoint
from graphgps_dgtat.training.evaluation import evaluate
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
    parameters, rows, start = (
        sum(weight.numel() for weight in model.parameters()),
        {},
        time.monotonic(),
    )
    for split, source in sources.items():
        began = time.monotonic()
        scores = evaluate(model, {split: source}, settings.objective, processes)[split]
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
