"""Trying several settings on validation rows: a config's recipes, and the trials of ``tune``.

A trial is a run without a test part, in a folder of its own. It resumes like any run, and its
scores stay there once it has finished.
"""

import logging
import math
import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.records import read_versioned, write_versioned
from graphgps_dgtat.runner import training
from graphgps_dgtat.runner.building import Encoded, model_inputs, new_model
from graphgps_dgtat.runner.config import RECIPE, dump_config, read_config, recipes, with_recipe_of
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.training.batches import Source
from graphgps_dgtat.training.evaluation import run_splits
from graphgps_dgtat.training.loop import Diverged, fit
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.processes import ALONE

log = logging.getLogger(__name__)

#: A race between recipes lasts so many epochs, but from an eighth to a half of a whole run.
_RACE_EPOCHS = 40
#: Each round's share of those epochs, the share of all recipes that may go on, and by how much
#: their loss may exceed the leader's.
_ROUNDS = ((0.25, 0.75, 0.2), (0.5, 0.5, 0.1), (1.0, 0.0, 0.0))


@dataclass(frozen=True)
class Validation:
    """A trial's scores on the validation rows, at its best epoch."""

    #: The deciding metric; None where the labels leave it undefined.
    score: float | None
    loss: float
    #: The loss after temperature scaling: a proper score that does not punish timid logits.
    calibrated_loss: float


def run_trial(
    cfg: CfgNode,
    dataset: Dataset,
    run: training.Run,
    folder: Path,
    *,
    inputs: Dataset | None = None,
    pause_at: int | None = None,
    about: Mapping[str, Any] | None = None,
) -> Validation:
    """Train on fitted data, unless ``folder`` already has the scores.

    Args:
        pause_at: stop after so many epochs, and keep all that it takes to go on as a whole run.
    """
    path = folder / (f"scores-{pause_at}.json" if pause_at else "scores.json")
    if path.is_file():
        return Validation(**read_versioned(path)["scores"])
    blind = replace(run.split, test=run.split.test[:0])
    inputs, device = inputs or model_inputs(cfg, dataset), choose_device(cfg)
    model = new_model(cfg, dataset, run, device)
    sources = training.make_sources(cfg, inputs, blind, run.seed, device=device)
    settings = training.loop_settings(cfg, dataset)
    objective = settings.objective
    if pause_at:
        checkpoints = replace(settings.checkpoints, enabled=True)
        settings = replace(settings, pause_at=pause_at, checkpoints=checkpoints)
    else:
        brief = replace(objective, only_deciding=True)
        settings = replace(settings, objective=brief, score_training=False)
    best = fit(model, sources, settings, seed=run.seed, folder=folder, about=about).best["val"]
    calibrated = _calibrated_loss(model, sources["val"], objective) or best["loss"]
    scores = Validation(best[objective.metric], best["loss"], calibrated)
    write_versioned(path, {"scores": asdict(scores)})
    if not pause_at:
        shutil.rmtree(folder / "ckpt", ignore_errors=True)
    return scores


def _calibrated_loss(model: nn.Module, source: Source, objective: Objective) -> float | None:
    if objective.task not in ("multiclass", "binary", "multilabel", "link_pred"):
        return None
    output, target = run_splits(model, {"val": source})["val"].joined(ALONE)
    with torch.no_grad():
        terms = [objective.terms(output * scale, target) for scale in np.geomspace(1 / 4, 16, 25)]
    return min(float(total) / weight for total, weight in terms)


def best_recipe(
    cfg: CfgNode,
    encoded: Encoded,
    run: training.Run,
    folder: Path,
    about: Mapping[str, Any] | None = None,
) -> CfgNode:
    """The recipe that wins on this run's validation rows.

    Its config and its checkpoints go into the run's ``folder``, so that training goes on from them.
    """
    every = recipes(cfg)
    if len(every) == 1:
        return cfg
    if (folder / RECIPE).is_file():
        return with_recipe_of(cfg, read_config(folder / RECIPE))
    homes = [folder / "trials" / str(number + 1) for number in range(len(every))]

    def loss(at: int, epochs: int) -> float:
        trial = partial(run_trial, every[at], encoded.dataset, run, homes[at])
        try:
            scores = trial(inputs=encoded(every[at]), pause_at=epochs, about=about)
        except Diverged:
            return math.inf
        return scores.calibrated_loss

    best = successive_halving(loss, len(every), cfg.optim.max_epoch)
    log.info("Training with recipe %d", best + 1)
    if cfg.train.enable_ckpt and (homes[best] / "ckpt").is_dir():
        (homes[best] / "ckpt").rename(folder / "ckpt")
    write_text(folder / RECIPE, dump_config(every[best]))
    for home in homes:
        shutil.rmtree(home / "ckpt", ignore_errors=True)
    return every[best]


def successive_halving(loss: Callable[[int, int], float], count: int, epochs: int) -> int:
    """Which of ``count`` recipes has the lowest ``loss(recipe, epochs so far)``, found cheaply.

    There are three rounds, each of twice the epochs of the one before. The first drops the worst
    quarter and the second another, and both also drop any recipe that is hopelessly behind.
    """
    last = max(min(_RACE_EPOCHS, epochs // 2), epochs // 8, 1)
    left = list(range(count))
    for part, kept, margin in _ROUNDS:
        until = max(1, round(part * last))
        losses = {at: loss(at, until) for at in left}
        shown = ", ".join(f"recipe {at + 1} {value:.5g}" for at, value in losses.items())
        log.info("Validation loss after %d epochs: %s", until, shown)
        left = sorted(left, key=losses.__getitem__)[: max(2, math.ceil(kept * count))]
        left = sorted(at for at in left if losses[at] <= losses[left[0]] * (1 + margin))
        if len(left) == 1:
            break
    return left[0]
