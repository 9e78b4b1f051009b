from typing import ClassVar

import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler

from graphgps_dgtat.training.optimizers import OPTIMIZERS, OptimSettings, make_optimizer
from graphgps_dgtat.training.schedules import Schedule, ScheduleSettings


class Scorer(nn.Linear):
    roles: ClassVar = {"bias": "gate"}


class Tagged(nn.Module):
    roles: ClassVar = {"scorer": "attention", "layers": "propagation"}

    def __init__(self):
        super().__init__()
        self.scorer, self.head = Scorer(2, 2), nn.Linear(2, 2)
        self.layers = nn.ModuleList([nn.Linear(2, 2, bias=False)])
        self.head.bias.requires_grad_(False)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_the_innermost_role_sets_rate_and_decay(name):
    model = Tagged()
    settings = OptimSettings(
        name=name, lr=1.0, weight_decay=0.5, attention_lr_factor=0.1, propagation_weight_decay=0.2
    )
    names = {parameter: name for name, parameter in model.named_parameters()}
    found = {
        names[parameter]: (group["lr"], group["weight_decay"])
        for group in make_optimizer(model, settings).param_groups
        for parameter in group["params"]
    }
    assert found == {
        "head.weight": (1.0, 0.5),
        "scorer.weight": (0.1, 0.5),
        "scorer.bias": (1.0, 0.0),
        "layers.0.weight": (1.0, 0.2),
    }


@pytest.mark.parametrize(
    ("settings", "stock"),
    [
        (ScheduleSettings(name="cos"), lambda o: lr_scheduler.CosineAnnealingLR(o, 30)),
        (
            ScheduleSettings(name="step", steps=(3, 8), step_factor=0.5),
            lambda o: lr_scheduler.MultiStepLR(o, [3, 8], 0.5),
        ),
        (
            ScheduleSettings(
                name="reduce_on_plateau", plateau_factor=0.5, plateau_patience=2, min_lr=0.01
            ),
            lambda o: lr_scheduler.ReduceLROnPlateau(o, factor=0.5, patience=2, min_lr=0.01),
        ),
    ],
)
def test_schedules_match_torchs(settings, stock):
    optimizer = torch.optim.SGD([nn.Parameter(torch.zeros(1))], lr=0.1)
    ours, theirs = Schedule(settings, 0.1, 30), stock(optimizer)
    for epoch, loss in enumerate(torch.rand(30).tolist()):
        assert ours.rate(epoch) == pytest.approx(optimizer.param_groups[0]["lr"])
        ours.observe(loss)
        optimizer.step()
        theirs.step(*[loss] * (settings.name == "reduce_on_plateau"))
    assert ours.rate(29) < 0.03


@pytest.mark.parametrize(
    ("name", "mode", "rates"),
    [
        ("cosine_with_warmup", "threshold", [1e-6, 0.5, 1, 0.75, 0.25]),
        ("cosine_with_warmup", "clamp", [1e-6, 0.5, 1, 0.75, 0.4]),
        ("cosine_with_warmup", "rescale", [1e-6, 0.5, 1, 0.85, 0.55]),
        ("linear_with_warmup", "threshold", [1e-6, 0.5, 1, 2 / 3, 1 / 3]),
        ("polynomial_with_warmup", "threshold", [0, 0.5, 1, (2 + 1e-7) / 3, (1 + 2e-7) / 3]),
    ],
)
def test_warm_up_schedules(name, mode, rates):
    schedule = Schedule(ScheduleSettings(name=name, warmup=2, min_lr=0.4, min_lr_mode=mode), 1, 5)
    assert [schedule.rate(epoch) for epoch in range(5)] == pytest.approx(rates, rel=1e-9)
