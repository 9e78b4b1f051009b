"""A check of the installation: each config trains for one epoch, into a folder that is removed."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from graphgps_dgtat.config.shipped import shipped_configs
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.memory import TooLarge
from graphgps_dgtat.runner.pipeline import train_from_file

#: Without the warm-up, whose first epoch has a learning rate of nearly zero.
_ONE_EPOCH = ("optim.max_epoch", 1, "optim.num_warmup_epochs", 0)


class Verdict(NamedTuple):
    config: Path
    outcome: Literal["ok", "skipped", "failed"]
    reason: str = ""


def smoke(configs: Sequence[Path] = ()) -> Iterator[Verdict]:
    """Try the given configs, or all shipped ones. Nothing is downloaded."""
    for config in configs or shipped_configs():
        try:
            yield _try(config)
        except TooLarge as error:
            yield Verdict(config, "skipped", str(error))
        except Exception as error:  # one failure must not hide the others
            yield Verdict(config, "failed", f"{type(error).__name__}: {error}")


def _try(config: Path) -> Verdict:
    if not datasets.at_hand(load_config(config)):
        return Verdict(config, "skipped", "its data is not at hand")
    with tempfile.TemporaryDirectory() as folder:
        train_from_file(config, [*_ONE_EPOCH, "out_dir", folder])
    return Verdict(config, "ok")
