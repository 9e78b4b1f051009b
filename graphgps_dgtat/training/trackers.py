"""Sending a run's rows to TensorBoard or to Weights & Biases, neither of which is a dependency."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphgps_dgtat.files import write_text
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
    """Log to wandb. ``folder`` gets its local files and its run's id, by which that is resumed."""
    import wandb

    id_file = folder / "wandb-id.txt"
    with wandb.init(
        entity=entity or None,
        project=project,
        name=name,
        config=config,
        dir=str(folder),
        id=id_file.read_text().strip() if id_file.exists() else None,
        resume="allow",
    ) as run:
        write_text(id_file, run.id)
        run.define_metric("*", step_metric="epoch")
        yield _WandbListener(run)


@dataclass(frozen=True)
class _WandbListener:
    """The epoch is a value and not wandb's step, as it drops any row whose step goes backwards."""

    run: Any

    def __call__(self, split: str, row: Row) -> None:
        self.run.log({"epoch": row["epoch"], **_tagged(split, row)})

    def standing(self, best: Mapping[str, Row], metric: str, epochs: int, seconds: float) -> None:
        """The rows of the best epoch so far, under GraphGPS's keys."""
        values = {"epoch": epochs - 1, "best/epoch": best["val"]["epoch"]}
        summary = {"full_epoch_time_avg": seconds / epochs, "full_epoch_time_sum": seconds}
        for split, row in best.items():
            values |= _tagged(f"best/{split}", row, joint="_")
            if row.get(metric) is not None:
                summary[f"best_{split}_perf"] = row[metric]
        self.run.log(values)
        self.run.summary.update(summary)


def _tagged(prefix: str, row: Row, joint: str = "/") -> dict[str, float]:
    return {
        prefix + joint + k: value for k, value in row.items() if k != "epoch" and value is not None
    }
