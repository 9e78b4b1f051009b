"""Telling whether a results folder holds the experiment that is asked for, to resume it."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from yacs.config import CfgNode

from graphgps_dgtat import migrations
from graphgps_dgtat.config.shipped import SHIPPED
from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.data.cache import fingerprint
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.assembly import RULES
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.schema import KEYS
from graphgps_dgtat.results.folders import family
from graphgps_dgtat.results.records import PLAN, read_versioned
from graphgps_dgtat.runner.config import read_config, recipes, saved_values
from graphgps_dgtat.training.checkpoints import read_checkpoint

#: Keys that say where a run happens, and not what it computes.
LOCAL = (
    *("out_dir", "dataset.dir", "accelerator", "num_threads", "num_workers", "print"),
    "dgtat.memory_gb",
)
#: Keys and sections that may differ when a run is resumed: they say where it runs and what it
#: logs, not what it computes. The folder's plan holds the epochs and the runs.
_INCIDENTAL = {
    *LOCAL,
    *("wandb", "mlflow", "tensorboard_each_run", "tensorboard_agg", "dgtat.train.rendezvous"),
    *("train.auto_resume", "train.ckpt_period", "train.ckpt_clean", "dgtat.train.ckpt_seconds"),
    *("optim.max_epoch", "run_multiple_splits"),
}


@dataclass(frozen=True)
class Identity:
    """All that decides an experiment's results."""

    #: As ``config.yaml`` holds it.
    config: dict[str, Any]
    fingerprint: str
    splits: list[Any]

    def digest(self) -> str:
        essence = [without(self.config, _INCIDENTAL), self.fingerprint, self.splits]
        return hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()

    def digest_in(self, folder: Path) -> str | None:
        """The digest with the folder's config as it is written, if that means the same."""
        path = folder / "config.yaml"
        restated = replace(self, config=saved_values(read_config(path)))
        if restated.digest() != self.digest():
            return None
        return replace(self, config=yaml.safe_load(path.read_bytes())).digest()


def digest_of_data(dataset: Dataset) -> str:
    """Of the values as they were read, and so the same for every split."""
    if dataset.columns is None or not dataset.needs_fit:
        return fingerprint(dataset)
    return hashlib.sha256((fingerprint(dataset) + dataset.columns.digest).encode()).hexdigest()


def folder_of(cfg: CfgNode, name: str) -> Path:
    """Where the results go, unless that is taken."""
    return Path(cfg.out_dir).expanduser() / (f"{name}-{cfg.name_tag}" if cfg.name_tag else name)


def as_begun(
    cfg: CfgNode, name: str, read: Callable[[CfgNode, dict[str, Any] | None], Dataset]
) -> tuple[CfgNode, Dataset] | None:
    """The config and data of a run that this command began under other defaults, if there is one.

    They hold to the run's end, since others could change its columns, its split or its model.
    """
    incidental = _INCIDENTAL if cfg.train.auto_resume else _INCIDENTAL - {"optim.max_epoch"}
    for folder in _open_to_resume(cfg, name):
        with suppress(InputError, KeyError, StopIteration):
            data = read_checkpoint(next(folder.glob("*/ckpt/best.ckpt")))["data"]
            written = flatten(yaml.safe_load((folder / "config.yaml").read_bytes()))
            former = migrations.former_defaults(written)
            if not former and all(data["schema"].get(k, v) == v for k, v in RULES.items()):
                continue
            if data["level"] != "node" or data["task"] not in ("multiclass", "binary"):
                former["dgtat.stack.labels"] = False
            stored = flatten(read_config(folder / "config.yaml"))
            own = flatten(read_config(SHIPPED / "configs/dgtat/own.yaml"))
            for asked in map(flatten, recipes(cfg)):
                essential = flatten(without(nest(asked), incidental))
                changed = {key for key in essential if asked[key] != stored[key]}
                unasked = {key for key in former if asked[key] in (KEYS[key].default, own[key])}
                if all(key in unasked and stored[key] == former[key] for key in changed):
                    begun = nest(asked | {key: stored[key] for key in changed})
                    dataset = read(begun, data["schema"] or None)
                    if fingerprint(dataset) == data["fingerprint"]:
                        return begun, dataset
    return None


def _open_to_resume(cfg: CfgNode, name: str) -> Iterator[Path]:
    for folder in family(folder_of(cfg, name)):
        with suppress(InputError, KeyError):
            if not read_versioned(folder / PLAN)["finished"] or cfg.train.auto_resume:
                yield folder


def without(tree: dict[str, Any], names: set[str], prefix: str = "") -> dict[str, Any]:
    return {
        key: without(value, names, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in tree.items()
        if prefix + key not in names
    }
