"""Optimisers, over parameter groups that the model's modules name.

A module may have an attribute ``roles``, from the name of one of its parameters or sub-modules to
"attention" (its own learning rate and weight decay), "gate" (no weight decay), "attention_gate"
(attention's rate and no decay) or "propagation" (its own weight decay). The innermost tag wins.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import nn, optim

Groups = list[dict[str, Any]]

OPTIMIZERS: dict[str, Callable[[Groups, "OptimSettings"], optim.Optimizer]] = {
    "adam": lambda groups, settings: optim.Adam(groups, fused=True),
    "adamW": lambda groups, settings: optim.AdamW(groups, fused=True),
    "sgd": lambda groups, settings: optim.SGD(groups, momentum=settings.momentum),
    "adagrad": lambda groups, settings: optim.Adagrad(groups),
}


@dataclass(frozen=True, kw_only=True)
class OptimSettings:
    """A role's weight decay follows ``weight_decay`` where it is None."""

    name: str = "adam"
    lr: float = 0.01
    weight_decay: float = 0.0
    momentum: float = 0.9
    attention_lr_factor: float = 1.0
    attention_weight_decay: float | None = None
    propagation_weight_decay: float | None = None
    #: Batches whose gradients are summed (not averaged, as in GraphGPS) for one update.
    accumulation: int = 1
    #: The largest norm of that sum, if it is clipped.
    clip_norm: float | None = None


def make_optimizer(model: nn.Module, settings: OptimSettings) -> optim.Optimizer:
    """An optimiser with one group for each role in use; each also holds its ``lr_factor``."""
    recipes = {
        "plain": (1.0, None),
        "attention": (settings.attention_lr_factor, settings.attention_weight_decay),
        "gate": (1.0, 0.0),
        "attention_gate": (settings.attention_lr_factor, 0.0),
        "propagation": (1.0, settings.propagation_weight_decay),
    }
    members: dict[str, list[nn.Parameter]] = {role: [] for role in recipes}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            members[role_of(model, name)].append(parameter)
    groups = [
        {
            "params": members[role],
            "role": role,
            "lr_factor": factor,
            "lr": settings.lr * factor,
            "weight_decay": settings.weight_decay if decay is None else decay,
        }
        for role, (factor, decay) in recipes.items()
        if members[role]
    ]
    return OPTIMIZERS[settings.name](groups, settings)


def role_of(model: nn.Module, parameter: str) -> str:
    """The role of a parameter, given by its dotted name; "plain" if nothing tags it."""
    role, owner = "plain", model
    for part in parameter.split("."):
        role = getattr(owner, "roles", {}).get(part, role)
        owner = getattr(owner, part)
    return role
