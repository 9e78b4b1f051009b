"""Sending a run's rows to TensorBoard or to Weights & Biases, neither of which is a dependency."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphgps_dgtat.training.history import Listener, Row


@contextmanager
def tensorboard_tracker(folder: Path) -> Iterator[Listener]:
    """Write events to ``folder``. Those that a resumed run repeats replace the earlier ones."""
    from torch.utils.tensorboard import SummaryWriter

    writers: list[SummaryWriter] = []

    def listen(split: str, row: Row) -> None:
        if not writers:
            writers.append(SummaryWriter(str(folder), purge_step=row["epoch"]))
        for tag, value in _tagged(split, row).items():
            writers[0].add_scalar(tag, value, row["epoch"])

    try:
        yield listen
    finally:
        for writer in writers:
            writer.close()


@contextmanager
def wandb_tracker(
    folder: Path, *, entity: str, project: str, name: str, config: dict[str, Any]
) -> Iterator[Listener]:
    """Log to a new wandb run, whose local files go to ``folder``."""
    import wandb

    with wandb.init(
        entity=entity or None, project=project, name=name, config=config, dir=str(folder)
    ) as run:
        yield lambda split, row: run.log(_tagged(split, row), step=row["epoch"])


def _tagged(split: str, row: Row) -> dict[str, float]:
    return {f"{split}/{k}": value for k, value in row.items() if k != "epoch" and value is not None}
