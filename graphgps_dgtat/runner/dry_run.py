"""One training step on a few small graphs, which shows whether a config can run at all."""

import math
from itertools import islice

import torch
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.graphgym.loaders.datasets import user_loaders
from graphgps_dgtat.runner import pretrained, training
from graphgps_dgtat.runner.building import build_model, checked_model, model_inputs
from graphgps_dgtat.runner.memory import check_memory
from graphgps_dgtat.training.norms import single_rows_allowed
from graphgps_dgtat.training.schedules import make_schedule
from graphgps_dgtat.training.seeding import generators_restored
from graphgps_dgtat.training.steps import Stepper

_CPU = torch.device("cpu")


def synthetic_data(cfg: CfgNode) -> Dataset | None:
    """Random data of the public data set's form, unless a user's loader may give another."""
    return None if user_loaders(cfg) else datasets.synthetic(cfg)


def dry_run(
    cfg: CfgNode, dataset: Dataset, sample: Dataset | None = None, *, warn: bool = False
) -> int:
    """Build the model for ``dataset``, step on the first split of ``sample``, and count parameters.

    Nothing is cached or written, and the random generators are left as they were.
    """
    cfg, sample = cfg.clone(), sample or dataset
    cfg.num_workers, cfg.dgtat.train.compile = 0, False
    training.check_task(cfg, dataset)
    settings = training.loop_settings(cfg, dataset)
    check_memory(cfg, dataset)
    with generators_restored(_CPU):
        model = checked_model(cfg, dataset) if warn else build_model(cfg, dataset)
        if not pretrained.is_absent(cfg):
            pretrained.start_from(cfg, model, str(cfg.seed))
        inputs = model_inputs(cfg, sample, cached=False)
        batches = training.make_sources(cfg, inputs, sample.splits[0], cfg.seed)["train"](0)
        stepper = Stepper(model, settings.objective, settings.optim, settings.views)
        schedule = make_schedule(settings.schedule, stepper.optimizer, settings.optim.lr, 1)
        with single_rows_allowed(model):
            _, losses = stepper.epoch(islice(batches, 1), 0, schedule.rate(0))
    if not math.isfinite(losses["loss"] or 0.0):
        raise InputError(f"The first loss of {cfg.model.type} on a small batch is not finite.")
    return sum(weight.numel() for weight in model.parameters())
