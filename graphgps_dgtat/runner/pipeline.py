"""From a config to trained models, in stages that other commands can call one at a time."""

import logging
import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn
from yacs.config import CfgNode

from graphgps_dgtat.data.cache import encode, fingerprint
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import obstacle_to_writing
from graphgps_dgtat.graphgym.global_config import publish
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.runner import training
from graphgps_dgtat.runner.config import dump_config, load_config
from graphgps_dgtat.runner.memory import check_memory

log = logging.getLogger(__name__)

#: Features count as a bag of words from this width on, and up to this share of non-zero entries.
_SPARSE_WIDTH = 128
_SPARSE_DENSITY = 0.15
_MAX_REPEAT = 10_000


def train_from_file(path: str | Path, overrides: Sequence[Any] = (), *, repeat: int = 1) -> Path:
    """Do what ``dgtat --cfg`` does, and return the folder of the results."""
    cfg = load_config(path, overrides)
    _check_repeat(cfg, repeat)
    _check_out_dir(cfg)
    activate(cfg)
    return train(cfg, datasets.load_dataset(cfg), name=_name_of(Path(path), cfg), repeat=repeat)


def train(cfg: CfgNode, dataset: Dataset, *, name: str, repeat: int = 1) -> Path:
    """Train each seed or split on data in memory, and return the folder of the results.

    Everything that can be refused is refused before the encodings are computed.

    Args:
        name: of the folder under ``cfg.out_dir``; ``cfg.name_tag`` is appended to it.
    """
    if cfg.dgtat.stack.labels and not label_columns(cfg, dataset):
        log.info("No labels are input: dgtat.stack.labels is for the classes of one graph's nodes.")
        cfg = cfg.clone()
        cfg.dgtat.stack.labels = False  # so that the saved config says what the model reads
    activate(cfg)
    _check_out_dir(cfg)
    training.check_task(cfg, dataset)
    runs = plan_runs(cfg, dataset, repeat)
    check_memory(cfg, dataset)
    parameters = sum(weight.numel() for weight in build_model(cfg, dataset).parameters())
    check_memory(cfg, dataset, parameters)
    log.info("Model %s: %s parameters", cfg.model.type, f"{parameters:,}")
    return training.train_runs(
        cfg,
        model_inputs(cfg, dataset),
        runs,
        lambda: build_model(cfg, dataset),
        name=f"{name}-{cfg.name_tag}" if cfg.name_tag else name,
        config_text=dump_config(cfg),
        fingerprint=fingerprint(dataset),
    )


def activate(cfg: CfgNode) -> None:
    """Set the state of the process: torch's threads, and GraphGym's global config."""
    torch.set_num_threads(cfg.num_threads)
    publish(cfg)


def plan_runs(cfg: CfgNode, dataset: Dataset, repeat: int) -> list[training.Run]:
    """One run for each seed, or for each of ``run_multiple_splits``."""
    _check_repeat(cfg, repeat)
    numbers = cfg.run_multiple_splits or range(cfg.seed, cfg.seed + repeat)
    return [plan_run(cfg, dataset, number) for number in numbers]


def plan_run(cfg: CfgNode, dataset: Dataset, number: int) -> training.Run:
    """The run in the sub-folder ``number``: a seed, or an item of ``run_multiple_splits``."""
    seed, index = seed_and_split(cfg, number)
    return training.Run(str(number), seed, datasets.choose_split(cfg, dataset, seed, index))


def seed_and_split(cfg: CfgNode, number: int) -> tuple[int, int]:
    """The seed, and the index of the split, of the run in the sub-folder ``number``."""
    if cfg.run_multiple_splits:
        return cfg.seed, number
    return number, cfg.dataset.split_index + (number - cfg.seed if cfg.dgtat.rotate_splits else 0)


def build_model(cfg: CfgNode, dataset: Dataset) -> nn.Module:
    """A model with fresh weights, for ``dataset`` as it was loaded (not yet encoded)."""
    if cfg.dataset.task != dataset.level:  # a user's own data shows its level only once it is read
        cfg = cfg.clone()
        if cfg.gnn.head == cfg.dataset.task:
            cfg.gnn.head = dataset.level
        cfg.dataset.task = dataset.level
    publish(cfg)
    return model_spec(cfg).make(cfg, dataset)


def model_inputs(cfg: CfgNode, dataset: Dataset) -> Dataset:
    """``dataset`` as the model reads it: with encodings, and a bag of words as sparse CSR."""
    spec = model_spec(cfg)
    dataset = encode(dataset, spec.all_encodings(cfg))
    return _with_sparse_features(dataset) if spec.sparse_features else dataset


def _with_sparse_features(dataset: Dataset) -> Dataset:
    if not dataset.transductive:
        return dataset
    graph = copy(dataset.graphs[0])
    x = graph.x
    if x.layout != torch.strided or not x.is_floating_point() or x.size(1) < _SPARSE_WIDTH:
        return dataset
    if x.count_nonzero() > _SPARSE_DENSITY * x.numel():
        return dataset
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        graph.x = x.to_sparse_csr()
    return replace(dataset, graphs=[graph])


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
    """The file's name; for the config saved with a run, the name of that run."""
    if path.name != "config.yaml" or not path.with_name("experiment.json").exists():
        return path.stem
    folder = path.resolve().parent.name
    return folder.removesuffix(f"-{cfg.name_tag}") if cfg.name_tag else folder
