"""Optimisers and schedulers, with the arguments that GraphGym's ``from_config`` fills."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import nn
from torch.optim import Optimizer
from torch_geometric.graphgym.config import from_config
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.global_config import current_config
from graphgps_dgtat.training.optimizers import OPTIMIZERS, OptimSettings, named_optimizer
from graphgps_dgtat.training.schedules import SCHEDULES, Schedule, ScheduleSettings


def _optimizer(
    name: str, params: Iterable[Any], base_lr: float, weight_decay: float, momentum: float = 0.9
) -> Optimizer:
    settings = OptimSettings(name=name, lr=base_lr, weight_decay=weight_decay, momentum=momentum)
    return named_optimizer(params, settings)


@dataclass(frozen=True)
class _OurScheduler:
    """Our loop asks its ``Schedule`` directly; another loop calls this for a scheduler to step."""

    name: str

    def __call__(self, optimizer: Optimizer, max_epoch: int) -> "Scheduler":
        return Scheduler(optimizer, _settings(current_config(), self.name), max_epoch)


class Scheduler:
    """A ``Schedule`` in the form of torch's schedulers."""

    def __init__(self, optimizer: Optimizer, settings: ScheduleSettings, epochs: int) -> None:
        self.optimizer, self.last_epoch = optimizer, 0
        self.schedules = [Schedule(settings, one["lr"], epochs) for one in optimizer.param_groups]
        self._set_rates()

    def step(self, loss: float | None = None) -> None:
        for schedule in self.schedules if loss is not None else ():
            schedule.observe(float(loss or 0))
        self.last_epoch += 1
        self._set_rates()

    def get_last_lr(self) -> list[float]:
        return [schedule.rate(self.last_epoch) for schedule in self.schedules]

    def state_dict(self) -> dict[str, Any]:
        return {"last_epoch": self.last_epoch, "states": [one.state for one in self.schedules]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.last_epoch = state["last_epoch"]
        for schedule, saved in zip(self.schedules, state["states"], strict=True):
            schedule.state = saved
        self._set_rates()

    def _set_rates(self) -> None:
        for group, rate in zip(self.optimizer.param_groups, self.get_last_lr(), strict=True):
            group["lr"] = rate


registry.register_ours("optimizer", {name: partial(_optimizer, name) for name in OPTIMIZERS})
registry.register_ours("scheduler", {name: _OurScheduler(name) for name in SCHEDULES})


def optimizer_maker(cfg: CfgNode) -> Callable[[list[nn.Parameter]], Optimizer]:
    return partial(_call, "optimizer", _find(cfg, "optimizer"), cfg)


def scheduler_maker(cfg: CfgNode) -> Callable[[Optimizer], Any]:
    return partial(_call, "scheduler", _find(cfg, "scheduler"), cfg)


def schedule_settings(cfg: CfgNode) -> ScheduleSettings:
    if isinstance(entry := _find(cfg, "scheduler"), _OurScheduler):
        return _settings(cfg, entry.name)
    return ScheduleSettings(name=cfg.optim.scheduler, make=scheduler_maker(cfg))


def _find(cfg: CfgNode, kind: str) -> Any:
    return registry.find(kind, cfg.optim[kind], f"optim.{kind}")


def _call(kind: str, entry: Any, cfg: CfgNode, first: Any) -> Any:
    # GraphGPS also offers these two.
    offered = {**cfg.optim, "train_mode": cfg.train.mode, "eval_period": cfg.train.eval_period}
    try:
        return from_config(entry)(first, cfg=offered)
    except ValueError as error:
        raise InputError(f"optim.{kind} {cfg.optim[kind]} cannot be made: {error}") from error


def _settings(cfg: CfgNode, name: str) -> ScheduleSettings:
    optim = cfg.optim
    return ScheduleSettings(
        name=name,
        warmup=optim.num_warmup_epochs,
        steps=tuple(optim.steps),
        step_factor=optim.lr_decay,
        plateau_factor=optim.reduce_factor,
        plateau_patience=optim.schedule_patience,
        min_lr=optim.min_lr,
        min_lr_mode=optim.min_lr_mode,
    )
