"""From a config to trained models, in stages that other commands can call one at a time."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import yaml
from yacs.config import CfgNode

from graphgps_dgtat.data.cache import fingerprint
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.assembly import SCHEMA_VERSION
from graphgps_dgtat.data.own.overview import check_labels, overview
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import obstacle_to_writing
from graphgps_dgtat.graphgym.global_config import publish
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.graphgym.networks.stacked import label_columns
from graphgps_dgtat.results.folders import family
from graphgps_dgtat.results.records import PLAN, read_versioned
from graphgps_dgtat.runner import pretrained, training
from graphgps_dgtat.runner.alternatives import best_of
from graphgps_dgtat.runner.building import build_model, checked_model, model_inputs
from graphgps_dgtat.runner.config import dump_config, load_config, recipes
from graphgps_dgtat.runner.identity import Identity
from graphgps_dgtat.runner.rehearsal import rehearse, stand_in
from graphgps_dgtat.training.checkpoints import read_checkpoint
from graphgps_dgtat.training.processes import launched

__all__ = [
    "activate",
    "build_model",
    "load_dataset",
    "model_inputs",
    "plan_run",
    "plan_runs",
    "seed_and_split",
    "train",
    "train_from_file",
]

log = logging.getLogger(__name__)

_MAX_REPEAT = 10_000


def train_from_file(path: str | Path, overrides: Sequence[Any] = (), *, repeat: int = 1) -> Path:
    """Do what ``dgtat --cfg`` does, and return the folder of the results."""
    cfg = load_config(path, overrides)
    _check_repeat(cfg, repeat)
    _check_out_dir(cfg)
    pretrained.require_folder(cfg)
    activate(cfg)
    if made_up := stand_in(cfg):
        rehearse(cfg, made_up)
    name = _name_of(Path(path), cfg)
    begun = _begun_with_old_schema(cfg, name)
    dataset = datasets.load_dataset(cfg, begun["schema"]) if begun else None
    if dataset is None or fingerprint(dataset) != begun["fingerprint"]:
        dataset = load_dataset(cfg)
    return train(cfg, dataset, name=name, repeat=repeat)


def load_dataset(cfg: CfgNode) -> Dataset:
    """The config's data; own files are read into the columns of a pretrained head that is kept."""
    return datasets.load_dataset(cfg, pretrained.columns(cfg))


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
    begun = _begun_with_old_schema(cfg, name)
    if begun and fingerprint(dataset) == begun["fingerprint"]:
        dataset = replace(dataset, schema=begun["schema"])
    runs = plan_runs(cfg, dataset, repeat)
    if dataset.schema:
        log.info("%s", overview(dataset, runs[0].split))
        for split in {run.split.origin: run.split for run in runs}.values():
            check_labels(dataset, split)
    cfg = _chosen_recipe(cfg, dataset, runs[0], name)
    model = checked_model(cfg, dataset, warn=True)
    pretrained.start_from(cfg, model, runs[0].name)
    parameters = sum(weight.numel() for weight in model.parameters())
    del model
    log.info("Model %s: %s parameters", cfg.model.type, f"{parameters:,}")
    return training.train_runs(
        cfg,
        model_inputs(cfg, dataset),
        runs,
        lambda: build_model(cfg, dataset),
        name=_tagged(name, cfg),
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


def _tagged(name: str, cfg: CfgNode) -> str:
    return f"{name}-{cfg.name_tag}" if cfg.name_tag else name


def _begun_with_old_schema(cfg: CfgNode, name: str) -> dict[str, Any]:
    """What the checkpoint says of the data, if this run goes on from one with an older schema.

    That schema holds to the run's end, since another could change the columns or the split.
    """
    for folder in (folder for recipe in recipes(cfg) for folder in _resumed(recipe, name)):
        with suppress(InputError, KeyError, StopIteration):
            data = read_checkpoint(next(folder.glob("*/ckpt/best.ckpt")))["data"]
            if data["schema"]["version"] < SCHEMA_VERSION:
                return data
    return {}


def _resumed(cfg: CfgNode, name: str) -> list[Path]:
    """The folders with these settings that a run would go on in, given the same data."""
    found = []
    for folder in family(Path(cfg.out_dir).expanduser() / _tagged(name, cfg)):
        with suppress(InputError, KeyError):
            plan = read_versioned(folder / PLAN)
            unfinished = (plan["epochs"], plan["finished"]) == (cfg.optim.max_epoch, False)
            settings = Identity(yaml.safe_load(dump_config(cfg)), "", [])
            if (cfg.train.auto_resume or unfinished) and settings.digest_in(folder):
                found.append(folder)
    return found


def _chosen_recipe(cfg: CfgNode, dataset: Dataset, run: training.Run, name: str) -> CfgNode:
    """That of a run to be resumed, or else the best on validation."""
    own, *others = every = recipes(cfg)
    if not others:
        return own
    if launched() > 1 or cfg.pretrained.dir or cfg.train.mode not in ("custom", "dgtat"):
        log.info("dgtat.train.alternatives are tried only by one process that starts afresh.")
        return own
    begun = [recipe for recipe in every if _resumed(recipe, name)]
    return begun[0] if len(begun) == 1 else best_of(every, dataset, run)


def _name_of(path: Path, cfg: CfgNode) -> str:
    """The file's name; for the config saved with a run, the name of that run."""
    if path.name != "config.yaml" or not path.with_name("experiment.json").exists():
        return path.stem
    folder = path.resolve().parent.name
    return folder.removesuffix(f"-{cfg.name_tag}") if cfg.name_tag else folder
