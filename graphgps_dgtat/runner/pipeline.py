"""A run from top to bottom: read, split, fit the columns, encode, build, train, calibrate, save."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.overview import check_labels, overview
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import obstacle_to_writing
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.graphgym.loaders import datasets, splitting
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.results.records import PLAN
from graphgps_dgtat.runner import pretrained, train_modes, training
from graphgps_dgtat.runner.building import (
    Encoded,
    build_model,
    checked_model,
    model_inputs,
    new_model,
)
from graphgps_dgtat.runner.config import check, load_config
from graphgps_dgtat.runner.dry_run import dry_run, synthetic_data
from graphgps_dgtat.runner.finishing import finish
from graphgps_dgtat.runner.identity import as_begun
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.runner.recording import results_folder
from graphgps_dgtat.runner.trials import best_recipe
from graphgps_dgtat.training.processes import launched

__all__ = ["build_model", "model_inputs", "train", "train_from_file"]

log = logging.getLogger(__name__)

_MAX_REPEAT = 10_000


def train_from_file(
    path: str | Path, overrides: Sequence[Any] = (), *, repeat: int | None = None
) -> Path:
    """Do what ``dgtat --cfg`` does, and return the folder of the results."""
    cfg = load_config(path, overrides)
    repeat = usual_repeat(cfg) if repeat is None else repeat
    _check_repeat(cfg, repeat)
    _check_out_dir(cfg)
    pretrained.require_folder(cfg)
    activate(cfg)
    if sample := synthetic_data(cfg):  # a public data set may take long to fetch and read
        dry_run(cfg, sample)
    name = _name_of(Path(path), cfg)
    begun = as_begun(cfg, name, datasets.load_dataset)
    return _train(*(begun or (cfg, load_dataset(cfg))), name, repeat)


def train(cfg: CfgNode, dataset: Dataset, *, name: str, repeat: int = 1) -> Path:
    """Train each seed or split on data in memory, and return the folder of the results.

    Args:
        name: of the folder under ``cfg.out_dir``; ``cfg.name_tag`` is appended to it.
    """
    _check_out_dir(cfg)
    activate(cfg)
    begun = as_begun(cfg, name, lambda _, schema: dataset.transformed(schema or {}))
    return _train(*(begun or (cfg, dataset)), name, repeat)


def _train(cfg: CfgNode, dataset: Dataset, name: str, repeat: int) -> Path:
    cfg = settled(cfg, dataset)
    runs = plan_runs(cfg, dataset, repeat)  # split
    data = _fitted(cfg, dataset, runs[0])
    encoded = Encoded(data)
    _refuse_what_cannot_train(cfg, data, runs)
    with results_folder(cfg, dataset, runs, name) as results:
        device, processes = results.device, results.processes
        for run in results.unfinished(runs):
            with results.begin(run) as folder:
                if run is not runs[0]:
                    data = _fitted(cfg, dataset, run)  # on this run's training rows
                if data is not encoded.dataset:
                    encoded = Encoded(data)
                about = results.describe_data(data, run)
                recipe = best_recipe(cfg, encoded, run, folder, about)  # on its validation rows
                inputs = encoded(recipe)  # encode
                model = new_model(recipe, data, run, device)  # build
                batches = training.make_sources(
                    recipe, inputs, run.split, run.seed, device=device, processes=processes
                )
                settings = training.loop_settings(recipe, data)
                if recipe is not cfg:  # its first epochs were a trial's, which has no test rows
                    settings = replace(settings, test_once=True)
                with results.trackers(recipe, run) as listeners:
                    outcome = train_modes.chosen_loop(recipe, inputs, run.split)(  # train
                        *(model, batches, settings),
                        seed=run.seed,
                        folder=folder,
                        about=about,
                        listeners=listeners,
                        processes=processes,
                    )
                if processes.is_main:  # calibrate, and compare with a baseline
                    outcome = finish(recipe, data, inputs, run, model, outcome, folder)
                results.record(recipe, data, run, outcome, settings.objective.metric)  # save
    return results.folder


def load_dataset(cfg: CfgNode) -> Dataset:
    """The config's data; own files are read into the columns of a pretrained head that is kept."""
    kept = not cfg.pretrained.reset_prediction_head
    return datasets.load_dataset(cfg, pretrained.schema_of(cfg, str(cfg.seed)) if kept else None)


def _fitted(cfg: CfgNode, dataset: Dataset, run: training.Run) -> Dataset:
    return pretrained.in_its_columns(cfg, dataset.fitted(run.split), run.name)


def settled(cfg: CfgNode, dataset: Dataset) -> CfgNode:
    """With the settings that depend on the data, so that the saved config says what was done."""
    cfg = cfg.clone()
    if cfg.train.sampler == "auto":
        cfg = _with_sampler(cfg, dataset)
    spread = cfg.dgtat.predict.similar_rows and dataset.transductive
    if cfg.dgtat.stack.labels and not (spread or dataset.of_pairs or label_columns(cfg, dataset)):
        log.info("No labels are input: dgtat.stack.labels is for the classes of one graph's nodes.")
        cfg.dgtat.stack.labels = False
    plain = launched() == 1 and not cfg.pretrained.dir and cfg.train.mode in ("custom", "dgtat")
    if cfg.dgtat.train.alternatives and not plain:
        log.info("dgtat.train.alternatives are tried only by one process that starts afresh.")
        cfg.dgtat.train.alternatives = []
    return cfg


def _with_sampler(cfg: CfgNode, dataset: Dataset) -> CfgNode:
    """Mini-batches for a large graph, if the model and its options can be trained in them."""
    cfg.train.sampler, sampled = "full_batch", cfg.clone()
    if not node_batches.pay_off(dataset, on_gpu=choose_device(cfg).type == "cuda"):
        return cfg
    sampled.train.sampler = "neighbor"
    sampled.train.batch_size = max(cfg.train.batch_size, node_batches.LEAST_BATCH)
    try:
        check(sampled)
    except InputError as error:
        log.info("The graph is large, but is trained whole. %s", error)
        return cfg
    log.info("The graph is large: training in batches of %d nodes.", sampled.train.batch_size)
    return sampled


def _refuse_what_cannot_train(cfg: CfgNode, data: Dataset, runs: list[training.Run]) -> None:
    """Before a folder is made, or an encoding is computed."""
    training.check_task(cfg, data)
    if data.schema:
        log.info("%s", overview(data, runs[0].split))
        for split in {run.split.origin: run.split for run in runs}.values():
            check_labels(data, split)
    model = checked_model(cfg, data)
    pretrained.start_from(cfg, model, runs[0].name)
    log.info(
        "Model %s: %s parameters", cfg.model.type, f"{sum(map(torch.numel, model.parameters())):,}"
    )


def activate(cfg: CfgNode) -> None:
    """Give torch the config's threads."""
    torch.set_num_threads(cfg.num_threads)


def usual_repeat(cfg: CfgNode) -> int:
    """Every fold of a cross-validation that names none; else one run."""
    return (
        cfg.dgtat.rotate_splits and not cfg.run_multiple_splits and splitting.fold_count(cfg)
    ) or 1


def plan_runs(cfg: CfgNode, dataset: Dataset, repeat: int) -> list[training.Run]:
    """One run for each seed, or for each of ``run_multiple_splits``."""
    _check_repeat(cfg, repeat)
    numbers = cfg.run_multiple_splits or range(cfg.seed, cfg.seed + repeat)
    return [plan_run(cfg, dataset, number) for number in numbers]


def plan_run(cfg: CfgNode, dataset: Dataset, number: int) -> training.Run:
    """The run in the sub-folder ``number``: a seed, or an item of ``run_multiple_splits``."""
    seed, index = seed_and_split(cfg, number)
    return training.Run(str(number), seed, splitting.choose_split(cfg, dataset, seed, index))


def seed_and_split(cfg: CfgNode, number: int) -> tuple[int, int]:
    """The seed, and the index of the split, of the run in the sub-folder ``number``."""
    if cfg.run_multiple_splits:
        return cfg.seed, number
    return number, cfg.dataset.split_index + (number - cfg.seed if cfg.dgtat.rotate_splits else 0)


def _check_repeat(cfg: CfgNode, repeat: int) -> None:
    if not 1 <= repeat <= _MAX_REPEAT:
        raise InputError(f"--repeat must lie between 1 and {_MAX_REPEAT:,}, not {repeat}.")
    if repeat > 1 and cfg.run_multiple_splits:
        raise InputError(
            "--repeat and run_multiple_splits exclude each other. For a new seed and a new split "
            "in each run, use --repeat with dgtat.rotate_splits true."
        )


def _check_out_dir(cfg: CfgNode) -> None:
    if obstacle := obstacle_to_writing(Path(cfg.out_dir).expanduser()):
        raise InputError(
            f"Results cannot be written to {cfg.out_dir}: {obstacle} is not a writable folder. "
            "Set out_dir to another."
        )


def _name_of(path: Path, cfg: CfgNode) -> str:
    """The file's name; for a config that was saved with a run, the name of its experiment."""
    homes = [home for home in path.resolve().parents[:2] if (home / PLAN).exists()]
    if path.name != "config.yaml" or not homes:
        return path.stem
    return homes[0].name.removesuffix(f"-{cfg.name_tag}") if cfg.name_tag else homes[0].name
