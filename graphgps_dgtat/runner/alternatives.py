"""``dgtat.train.alternatives``: a brief trial of a few recipes, of which validation picks one."""

import logging
import math
from dataclasses import replace

from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.graphgym.global_config import publish
from graphgps_dgtat.runner import training
from graphgps_dgtat.runner.building import build_model, checked_model, model_inputs
from graphgps_dgtat.training.loop import Diverged, Outcome, fit
from graphgps_dgtat.training.metrics import LOWER_IS_BETTER
from graphgps_dgtat.training.seeding import seed_everything

log = logging.getLogger(__name__)


def best_of(recipes: list[CfgNode], dataset: Dataset, run: training.Run) -> CfgNode:
    """The recipe with the best validation score; of equals, the first.

    They share one run's epochs equally, and never see the test part.
    """
    for cfg in recipes:
        checked_model(cfg, dataset)  # refuse before any of them has trained
    blind, errors = replace(run.split, test=run.split.test[:0]), []
    for number, cfg in enumerate(recipes):
        brief = cfg.clone()
        brief.optim.max_epoch = max(1, cfg.optim.max_epoch // len(recipes))
        try:
            row = fit_unrecorded(brief, dataset, blind, run.seed).best["val"]
        except Diverged:
            log.info("Recipe %d of %d diverged", number + 1, len(recipes))
            errors.append(math.inf)
            continue
        metric = training.loop_settings(cfg, dataset).objective.metric
        metric = "loss" if row[metric] is None else metric
        log.info("Recipe %d of %d: val %s %s", number + 1, len(recipes), metric, row[metric])
        errors.append(row[metric] if metric in LOWER_IS_BETTER else -row[metric])
    best = errors.index(min(errors))
    log.info("Training with recipe %d", best + 1)
    return recipes[best]


def fit_unrecorded(cfg: CfgNode, dataset: Dataset, split: Split, seed: int) -> Outcome:
    """Train once, and leave no files."""
    publish(cfg)
    device, inputs = training.choose_device(cfg), model_inputs(cfg, dataset)
    seed_everything(device, seed)
    model = build_model(cfg, dataset).to(device)
    sources = training.make_sources(cfg, inputs, split, seed, device=device)
    return fit(model, sources, training.loop_settings(cfg, dataset), seed=seed)
