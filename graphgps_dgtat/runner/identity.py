"""Telling whether a results folder holds the experiment that is asked for, to resume it."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from graphgps_dgtat.runner.config import dump_config, read_config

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
        """The digest with the folder's own config, if that means the same as this one.

        An earlier release wrote it without the keys that have been added since.
        """
        path = folder / "config.yaml"
        restated = replace(self, config=yaml.safe_load(dump_config(read_config(path))))
        if restated.digest() != self.digest():
            return None
        return replace(self, config=yaml.safe_load(path.read_bytes())).digest()


def without(tree: dict[str, Any], names: set[str], prefix: str = "") -> dict[str, Any]:
    return {
        key: without(value, names, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in tree.items()
        if prefix + key not in names
    }
