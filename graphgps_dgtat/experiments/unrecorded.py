"""Timing an epoch, without leaving any files."""

from dataclasses import replace

from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.building import model_inputs, new_model
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.training.loop import fit


def longest_run(cfg: CfgNode, dataset: Dataset) -> float:
    """Seconds of a run that never stops early, from its second epoch.

    Of a collection of graphs, two batches stand for each part.
    """
    run = pipeline.plan_runs(cfg, dataset, 1)[0]
    whole = run.split.parts
    limit = None if dataset.transductive else 2 * cfg.train.batch_size
    timed = {part: ids[:limit] for part, ids in whole.items()}
    pipeline.activate(cfg)
    data, device = dataset.fitted(run.split), choose_device(cfg)
    split = replace(run.split, train=timed["train"], val=timed["val"], test=timed["test"])
    sources = training.make_sources(cfg, model_inputs(cfg, data), split, run.seed, device=device)
    settings = replace(training.loop_settings(cfg, data), epochs=2)
    history = fit(new_model(cfg, data, run, device), sources, settings, seed=run.seed).history
    seconds = {
        part: rows[-1]["time_epoch"] * len(whole[part]) / len(timed[part])
        for part, rows in history.items()
    }
    step = seconds.pop("train")
    return cfg.optim.max_epoch * (step + sum(seconds.values()) / cfg.train.eval_period)
