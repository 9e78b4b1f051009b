"""Optimisers, over parameter groups that the model's modules name.

A module may have an attribute ``roles``, from the name of one of its parameters or sub-modules to
"attention" (its own learning rate and weight decay), "gate" (no weight decay), "attention_gate"
(attention's rate and no decay) or "propagation" (its own weight decay). The innermost tag wins.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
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
    #: Whether the forward passes of training run under autocast to bfloat16.
    bfloat16: bool = False
    #: Whether they, and their backward passes, run through ``torch.compile``.
    compiled: bool = False
    #: Makes the optimiser from a flat list of parameters, in place of the one that is named.
    make: Callable[[list[nn.Parameter]], optim.Optimizer] | None = None


def named_optimizer(params: Iterable[nn.Parameter], settings: OptimSettings) -> optim.Optimizer:
    """The optimiser ``settings.name``, with one group."""
    group = {"params": list(params), "lr": settings.lr, "weight_decay": settings.weight_decay}
    optimizer = OPTIMIZERS[settings.name]([group], settings)
    optimizer.register_load_state_dict_post_hook(_keep_own_kernel)
    return optimizer


def _keep_own_kernel(optimizer: optim.Optimizer) -> None:
    """A checkpoint says whether its torch could fuse the step, which this one may not."""
    for group in optimizer.param_groups if "fused" in optimizer.defaults else ():
        group["fused"] = optimizer.defaults["fused"]


def make_optimizer(model: nn.Module, settings: OptimSettings) -> optim.Optimizer:
    """An optimiser whose groups are divided by role; each also holds its ``lr_factor``."""
    recipes = {
        "plain": (1.0, None),
        "attention": (settings.attention_lr_factor, settings.attention_weight_decay),
        "gate": (1.0, 0.0),
        "attention_gate": (settings.attention_lr_factor, 0.0),
        "propagation": (1.0, settings.propagation_weight_decay),
    }
    roles = {
        parameter: role_of(model, name)
        for name, parameter in model.named_parameters()
        if parameter.requires_grad
    }
    params = list(roles)
    optimizer = settings.make(params) if settings.make else named_optimizer(params, settings)
    groups = []
    for group, (role, (factor, decay)) in product(optimizer.param_groups, recipes.items()):
        if members := [parameter for parameter in group["params"] if roles[parameter] == role]:
            share = group["lr"] / settings.lr if settings.lr else 1.0
            own = {"params": members, "role": role, "lr": group["lr"] * factor}
            groups.append(group | own | {"lr_factor": share * factor})
            if decay is not None:
                groups[-1]["weight_decay"] = decay
    optimizer.param_groups[:] = groups
    return optimizer


def role_of(model: nn.Module, parameter: str) -> str:
    """The role of a parameter, given by its dotted name; "plain" if nothing tags it."""
    role, owner = "plain", model
    for part in parameter.split("."):
        role = getattr(owner, "roles", {}).get(part, role)
        owner = getattr(owner, part)
    return role
