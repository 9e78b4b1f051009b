"""Learning rates by epoch, as GraphGym, GraphGPS and GRIT define them.

The rate is computed from the epoch, not from the rate before it. So a run that is resumed with more
epochs is on its longer schedule at once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

SCHEDULES = (
    "none",
    "step",
    "cos",
    "cosine_with_warmup",
    "linear_with_warmup",
    "polynomial_with_warmup",
    "reduce_on_plateau",
)


@dataclass(frozen=True, kw_only=True)
class ScheduleSettings:
    name: str = "none"
    warmup: int = 0
    #: ``step``: the epochs at which the rate is multiplied by ``step_factor``.
    steps: tuple[int, ...] = ()
    step_factor: float = 0.1
    #: ``reduce_on_plateau``: what the rate is multiplied by, after how many epochs without gain.
    plateau_factor: float = 0.1
    plateau_patience: int = 10
    #: The floor of ``reduce_on_plateau``; of the cosine and the line after a warm-up too, if
    #: ``min_lr_mode`` is "clamp" (cut off there) or "rescale" (squeezed to end there).
    min_lr: float = 0.0
    min_lr_mode: str = "threshold"
    #: Makes a scheduler in torch's form, in place of the schedule that is named.
    make: Callable[[Optimizer], Any] | None = None


class Schedule:
    """The learning rate of each of ``epochs`` epochs, with peak ``lr``."""

    def __init__(self, settings: ScheduleSettings, lr: float, epochs: int) -> None:
        if settings.name not in SCHEDULES:
            raise ValueError(f"Unknown schedule '{settings.name}'; choose from {SCHEDULES}")
        self.settings, self.lr, self.epochs = settings, lr, epochs
        #: All that a checkpoint must hold.
        self.state = {"rate": lr, "lowest": math.inf, "waited": 0}

    def rate(self, epoch: int) -> float:
        settings, lr = self.settings, self.lr
        if settings.name in ("none", "reduce_on_plateau"):
            return self.state["rate"]
        if settings.name == "step":
            return lr * settings.step_factor ** sum(epoch >= step for step in settings.steps)
        if settings.name == "cos":
            return lr * _half_cosine(epoch / self.epochs)

        polynomial = settings.name == "polynomial_with_warmup"
        if epoch < settings.warmup:
            return lr * max(0.0 if polynomial else 1e-6, epoch / settings.warmup)
        progress = (epoch - settings.warmup) / max(1, self.epochs - settings.warmup)
        left = _half_cosine(progress) if settings.name == "cosine_with_warmup" else 1 - progress
        if polynomial or settings.min_lr_mode == "rescale":
            floor = 1e-7 if polynomial else settings.min_lr
            return floor + (lr - floor) * left
        return max(lr * left, settings.min_lr if settings.min_lr_mode == "clamp" else 0.0)

    def observe(self, loss: float) -> None:
        """Note the latest validation loss, once an epoch."""
        settings, state = self.settings, self.state
        if settings.name != "reduce_on_plateau":
            return
        state["waited"] += 1
        if loss < state["lowest"] * (1 - 1e-4):
            state.update(lowest=loss, waited=0)
        elif state["waited"] > settings.plateau_patience:
            lowered = max(state["rate"] * settings.plateau_factor, settings.min_lr)
            state.update(rate=min(lowered, state["rate"]), waited=0)


class SteppedSchedule:
    """A scheduler in torch's form, as a ``Schedule``. Its first group sets the pace of all."""

    def __init__(self, scheduler: Any, optimizer: Optimizer, settings: ScheduleSettings) -> None:
        self.scheduler, self.optimizer = scheduler, optimizer
        self.reads_loss = isinstance(scheduler, ReduceLROnPlateau) or "plateau" in settings.name

    @property
    def state(self) -> dict[str, Any]:
        return _without_numpy(self.scheduler.state_dict())

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        self.scheduler.load_state_dict(state)

    def rate(self, epoch: int) -> float:
        group = max(self.optimizer.param_groups, key=lambda group: group["lr_factor"] > 0)
        return float(group["lr"]) / (group["lr_factor"] or 1)

    def observe(self, loss: float) -> None:
        self.scheduler.step(*[loss] * self.reads_loss)
        for group in self.optimizer.param_groups:
            group["lr"] = _without_numpy(group["lr"])


def make_schedule(
    settings: ScheduleSettings, optimizer: Optimizer, lr: float, epochs: int
) -> Schedule | SteppedSchedule:
    if settings.make is None:
        return Schedule(settings, lr, epochs)
    return SteppedSchedule(settings.make(optimizer), optimizer, settings)


def _without_numpy(value: Any) -> Any:
    """A user's formula may give NumPy's numbers, which a checkpoint cannot hold."""
    if type(value) is dict:
        return {key: _without_numpy(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_without_numpy, value))
    return value.item() if isinstance(value, np.generic) else value


def _half_cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2
