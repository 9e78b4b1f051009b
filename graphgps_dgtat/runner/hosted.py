"""``train.mode dgtat``: our loop, as another GraphGym project calls it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import nn
from torch_geometric.graphgym.config import cfg as global_cfg

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry, training_settings
from graphgps_dgtat.graphgym.global_config import adopt
from graphgps_dgtat.graphgym.networks.registered import RegisteredNetwork
from graphgps_dgtat.graphgym.spec import Network
from graphgps_dgtat.runner import training
from graphgps_dgtat.runner.config import check_training
from graphgps_dgtat.training.loop import fit


def train(
    loggers: Sequence[Any], loaders: Sequence[Any], model: nn.Module, optimizer: Any, scheduler: Any
) -> None:
    """Train with our loop, into ``cfg.run_dir``; the arguments are those that GraphGPS passes.

    The loop makes its own batches, parameter groups and schedule.
    """
    if prepared := getattr(loaders[0], "dgtat_loop", None):  # by our runner, for a user's mode
        prepared()
        return
    loaded = getattr(loaders[0].dataset, "dgtat", None)
    if loaded is None:
        raise InputError(
            "train.mode dgtat needs data from the loader dgtat: choose a model.type that starts "
            "with dgtat, or a dataset.format that only this package has."
        )
    cfg = adopt({"train.mode": registry.PREFIX}, training_settings.KEYS)
    check_training(cfg)
    training.check_task(cfg, loaded.dataset)
    network = model.model if isinstance(getattr(model, "model", None), Network) else model
    fit(
        network.model if isinstance(network, Network) else RegisteredNetwork(model),
        training.make_sources(cfg, loaded.encoded, loaded.split, cfg.seed),
        training.loop_settings(cfg, loaded.dataset),
        seed=cfg.seed,
        folder=Path(global_cfg.run_dir),
    )


registry.register_ours("train", {"custom": train, "dgtat": train})
