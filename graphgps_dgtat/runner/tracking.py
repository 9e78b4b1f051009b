"""The trackers that a config asks for, as far as they are installed."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from yacs.config import CfgNode

from graphgps_dgtat.results.aggregate import read_stats
from graphgps_dgtat.training.history import Listener
from graphgps_dgtat.training.trackers import tensorboard_tracker, wandb_tracker

log = logging.getLogger(__name__)


def warn_of_missing_trackers(cfg: CfgNode) -> None:
    asked = {"wandb": cfg.wandb.use, "tensorboard": cfg.tensorboard_each_run or cfg.tensorboard_agg}
    for package, wanted in asked.items():
        if wanted and not find_spec(package):
            log.warning("%s is not installed, so results go only to the run's folder.", package)
    if cfg.mlflow.use:
        log.warning("mlflow.use has no effect: results go only to the run's folder.")


@contextmanager
def run_trackers(cfg: CfgNode, folder: Path, config: dict[str, Any]) -> Iterator[list[Listener]]:
    """Listeners for the run in ``folder``."""
    trackers = []
    if cfg.tensorboard_each_run and find_spec("tensorboard"):
        trackers.append(tensorboard_tracker(folder / "tensorboard"))
    if cfg.wandb.use and find_spec("wandb"):
        wandb = cfg.wandb
        name = wandb.name or f"{folder.parent.name}.{folder.name}"
        trackers.append(
            wandb_tracker(
                folder, entity=wandb.entity, project=wandb.project, name=name, config=config
            )
        )
    with ExitStack() as stack:
        yield [stack.enter_context(tracker) for tracker in trackers]


def track_means(cfg: CfgNode, agg: Path) -> None:
    """Log the lines of ``agg/<split>/stats.json``."""
    if cfg.tensorboard_agg and find_spec("tensorboard"):
        with tensorboard_tracker(agg / "tensorboard") as listen:
            for path in sorted(agg.glob("*/stats.json")):
                for row in read_stats(path):
                    listen(path.parent.name, row)
