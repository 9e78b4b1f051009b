"""Losses. GraphGym asks each in turn, and one answers if ``model.loss_fun`` names it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import global_config, registry
from graphgps_dgtat.training.objective import LOSSES, Objective


@dataclass(frozen=True)
class _OurLoss:
    """Our loop asks its ``Objective`` directly; another loop gets this by the prefixed name."""

    name: str

    def __call__(self, pred: Tensor, true: Tensor) -> tuple[Tensor, Tensor] | None:
        if global_config.loss_name() != registry.prefixed(self.name):
            return None
        output = pred.reshape(len(pred), -1)
        if self.name in LOSSES["regression"]:
            task, target, scores = "regression", true.float().view_as(output), pred
        elif true.is_floating_point():
            task, target, scores = "multilabel", true.view_as(output), pred.sigmoid()
        elif pred.ndim == 1:
            task, target, scores = "binary", true, pred.sigmoid()
        else:
            task, target, scores = "multiclass", true, pred.log_softmax(-1)
        total, weight = Objective(task, self.name).terms(output, target)
        return total / (weight or 1), scores


_NAMES = list(dict.fromkeys(name for names in LOSSES.values() for name in names))
registry.register_ours("loss", {name: _OurLoss(name) for name in _NAMES})


def our_name(cfg: CfgNode) -> str | None:
    """The loss of ours that ``model.loss_fun`` names, if it names one."""
    name = cfg.model.loss_fun.removeprefix(f"{registry.PREFIX}_")
    return name if name in _NAMES else None


def users_loss(cfg: CfgNode) -> Callable[[Tensor, Tensor], Tensor | None] | None:
    """What asks the other registered losses, ahead of ours."""
    others = _others(cfg)
    return partial(_ask, others, cfg.model.loss_fun, bool(our_name(cfg))) if others else None


def is_claimed(cfg: CfgNode) -> bool:
    """Whether another registered loss answers for this config. Only a call can tell."""
    for loss in _others(cfg):
        try:
            with global_config.published(cfg):
                if loss(torch.zeros(2, 2), torch.arange(2)) is not None:
                    return True
        except Exception:  # it wanted other shapes, so it is this one
            return True
    return False


def check(cfg: CfgNode) -> None:
    if not our_name(cfg) and not is_claimed(cfg):
        raise registry.unknown("model.loss_fun", cfg.model.loss_fun, _NAMES)


def _others(cfg: CfgNode) -> list[Any]:
    """A checkout's losses are asked only for a name that is not among ours."""
    entries = [loss for loss in registry.table("loss").values() if not registry.is_ours(loss)]
    return [loss for loss in entries if not (our_name(cfg) and registry.is_upstream(loss))]


def _ask(
    losses: Iterable[Any], name: str, known: bool, output: Tensor, target: Tensor
) -> Tensor | None:
    pred, true = (values.squeeze(-1) if values.ndim > 1 else values for values in (output, target))
    for loss in losses:
        if (answer := loss(pred, true)) is not None:
            return answer[0]
    if not known:
        raise InputError(f"model.loss_fun {name}: no registered loss answers for these labels.")
    return None
