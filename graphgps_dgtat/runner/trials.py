"""Trying several settings on validation rows: a config's recipes, and the trials of ``tune``.

A trial is a run without a test part, in a folder of its own. It resumes like any run, and its
scores stay there once it has finished.
"""

import logging
import math
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.records import read_versioned, write_versioned
from graphgps_dgtat.runner import training
from graphgps_dgtat.runner.building import model_inputs, new_model
from graphgps_dgtat.runner.config import RECIPE, dump_config, read_config, recipes, with_recipe_of
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.training.batches import Source
from graphgps_dgtat.training.evaluation import run_splits
from graphgps_dgtat.training.loop import Diverged, fit
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.processes import ALONE

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Validation:
    """A trial's scores on the validation rows, at its best epoch."""

    #: The deciding metric; None where the labels leave it undefined.
    score: float | None
    loss: float
    #: The loss after temperature scaling: a proper score that does not punish timid logits.
    calibrated_loss: float


def run_trial(cfg: CfgNode, dataset: Dataset, run: training.Run, folder: Path) -> Validation:
    """Train on fitted data, unless ``folder`` already has the scores."""
    if (folder / "scores.json").is_file():
        return Validation(**read_versioned(folder / "scores.json")["scores"])
    blind = replace(run.split, test=run.split.test[:0])
    inputs, device = model_inputs(cfg, dataset), choose_device(cfg)
    model = new_model(cfg, dataset, run, device)
    sources = training.make_sources(cfg, inputs, blind, run.seed, device=device)
    settings = training.loop_settings(cfg, dataset)
    objective = replace(settings.objective, only_deciding=True)
    settings = replace(settings, objective=objective, score_training=False)
    best = fit(model, sources, settings, seed=run.seed, folder=folder).best["val"]
    calibrated = _calibrated_loss(model, sources["val"], objective) or best["loss"]
    scores = Validation(best[objective.metric], best["loss"], calibrated)
    write_versioned(folder / "scores.json", {"scores": asdict(scores)})
    shutil.rmtree(folder / "ckpt", ignore_errors=True)
    return scores


def _calibrated_loss(model: nn.Module, source: Source, objective: Objective) -> float | None:
    if objective.task not in ("multiclass", "binary", "multilabel"):
        return None
    output, target = run_splits(model, {"val": source})["val"].joined(ALONE)
    with torch.no_grad():
        terms = [objective.terms(output * scale, target) for scale in np.geomspace(1 / 4, 16, 25)]
    return min(float(total) / weight for total, weight in terms)


def best_recipe(cfg: CfgNode, dataset: Dataset, run: training.Run, folder: Path) -> CfgNode:
    """The recipe with the lowest calibrated loss on this run's validation rows.

    The recipes share one run's epochs equally. The choice is kept in the run's ``folder``.
    """
    every = recipes(cfg)
    if len(every) == 1:
        return cfg
    if (folder / RECIPE).is_file():
        return with_recipe_of(cfg, read_config(folder / RECIPE))
    losses = []
    for number, recipe in enumerate(every, 1):
        brief, name = recipe.clone(), f"Recipe {number} of {len(every)}"
        brief.optim.max_epoch = max(1, cfg.optim.max_epoch // len(every))
        try:
            losses.append(
                run_trial(brief, dataset, run, folder / "trials" / str(number)).calibrated_loss
            )
            log.info("%s: loss %.5f on %d validation rows", name, losses[-1], len(run.split.val))
        except Diverged:
            log.info("%s diverged", name)
            losses.append(math.inf)
    best = losses.index(min(losses))
    log.info("Training with recipe %d", best + 1)
    write_text(folder / RECIPE, dump_config(every[best]))
    return every[best]
