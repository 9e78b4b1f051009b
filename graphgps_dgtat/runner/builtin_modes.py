"""Our values of ``train.mode``, and how another GraphGym project calls them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry, training_settings
from graphgps_dgtat.graphgym.global_config import current_config
from graphgps_dgtat.graphgym.networks.registered import RegisteredNetwork
from graphgps_dgtat.graphgym.spec import Network
from graphgps_dgtat.runner import training
from graphgps_dgtat.runner.config import check_training
from graphgps_dgtat.training.inference import pcqm_submission, score_only
from graphgps_dgtat.training.loop import Outcome, fit


@dataclass(frozen=True)
class Mode:
    """A ``train.mode`` of ours. The runner calls ``loop``, with the arguments of ``fit``."""

    loop: Callable[..., Outcome]

    def __call__(
        self,
        loggers: Sequence[Any],
        loaders: Sequence[Any],
        model: nn.Module,
        optimizer: Any,
        scheduler: Any,
    ) -> None:
        """Run the loop into ``cfg.run_dir``; the arguments are those that GraphGPS passes.

        The loop makes its own batches, parameter groups and schedule.
        """
        if prepared := getattr(loaders[0], "dgtat_loop", None):  # by our runner, for a user's mode
            prepared(self.loop)
            return
        loaded = getattr(loaders[0].dataset, "dgtat", None)
        if loaded is None:
            raise InputError(
                "train.mode dgtat needs data from the loader dgtat: choose a model.type that "
                "starts with dgtat, or a dataset.format that only this package has."
            )
        cfg = current_config({"train.mode": registry.PREFIX}, training_settings.KEYS)
        check_training(cfg)
        training.check_task(cfg, loaded.dataset)
        network = model.model if isinstance(getattr(model, "model", None), Network) else model
        self.loop(
            network.model if isinstance(network, Network) else RegisteredNetwork(model),
            training.make_sources(cfg, loaded.encoded, loaded.split, cfg.seed),
            training.loop_settings(cfg, loaded.dataset),
            seed=cfg.seed,
            folder=Path(cfg.run_dir),
        )


train = Mode(fit)
registry.register_ours(
    "train",
    {
        "custom": train,
        "dgtat": train,
        "inference-only": Mode(score_only),
        "PCQM4Mv2-inference": Mode(pcqm_submission),
    },
)
