"""Refusing a job that cannot fit in memory, before it starts, with the settings that would help."""

import math
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch
from yacs.config import CfgNode

from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.config.values import show
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.graphgym.dgtat import on_gpu
from graphgps_dgtat.graphgym.networks import footprint, minibatch
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.runner import config, machine
from graphgps_dgtat.training.processes import launched

Overrides = dict[str, Any]
#: Bytes, by the name that messages give to the memory.
Bytes = dict[str, float]

_MAIN, _GPU = "memory", "GPU memory"
#: A weight, its gradient, Adam's two moments and the best copy so far, in float32.
_BYTES_PER_PARAMETER = 20
#: Advice may fill this share of the memory, since what is free differs a little from run to run.
_ADVISED_SHARE = 0.98
#: The sizes that a user can lower, those that change the model least coming first.
_SIZES = ("train.batch_size", "dgtat.train.views", "gt.n_heads", "gt.dim_hidden", "gt.layers")
#: And those that only some models read.
_OWN_SIZES = (
    "dgtat.k",
    "dgtat.max_near",
    "gnn.dim_inner",
    "gnn.layers_mp",
    "graphormer.num_layers",
)


class TooLarge(InputError):
    """The job needs more memory than this machine has."""


def available_memory(cfg: CfgNode, device: torch.device | None = None) -> float:
    """The bytes that an estimate must not exceed on ``device``; by default, on the model's."""
    if cfg.dgtat.memory_gb is not None:
        return 1e9 * cfg.dgtat.memory_gb
    return machine.memory(device or machine.choose_device(cfg))


def check_memory(cfg: CfgNode, dataset: Dataset, parameters: int | None = None) -> None:
    """Raise :class:`TooLarge` unless each of the config's recipes fits beside the loaded data.

    Args:
        parameters: the model's count. Before it is built, one square matrix a layer is assumed.
    """
    available = {_MAIN: available_memory(cfg, torch.device("cpu")), _GPU: available_memory(cfg)}
    recipes = config.recipes(cfg)
    needed = _largest([_estimate(recipe, dataset, parameters) for recipe in recipes])
    if not (short := [kind for kind in needed if needed[kind] > available[kind]]):
        return
    advice = _advice(recipes, dataset, {k: _ADVISED_SHARE * v for k, v in available.items()})
    with suppress(InputError):  # another fault of the config, which the next run will name
        needed = _largest([needed, *(_with_weights(recipe, dataset) for recipe in recipes)])
    if machine.ranks() > 1 and _MAIN in short:
        advice += f" {machine.ranks()} processes share this machine's memory: start fewer."
    kind = short[0]
    raise TooLarge(
        f"{cfg.model.type} on {dataset.name} needs about {needed[kind] / 1e9:,.1f} GB of {kind}, "
        f"and {available[kind] / 1e9:,.1f} GB are available. {advice} "
        f"To try it as it is, set dgtat.memory_gb {math.ceil(max(needed.values()) / 1e9)}."
    )


def _estimate(cfg: CfgNode, dataset: Dataset, parameters: int | None = None) -> Bytes:
    if launched() > 1:  # each batch is dealt out
        cfg = cfg.clone()
        cfg.train.batch_size = math.ceil(cfg.train.batch_size / launched())
    total: float = _BYTES_PER_PARAMETER * (parameters or cfg.gt.layers * cfg.gt.dim_hidden**2)
    total += footprint.dense_features(cfg, dataset) + model_spec(cfg).memory(cfg, dataset)
    if not on_gpu(cfg):
        return {_MAIN: total}
    if node_batches.in_use(cfg):
        return {_GPU: total, _MAIN: minibatch.cpu_bytes(cfg, dataset)}
    return {_GPU: total + footprint.copied_inputs(cfg, dataset)}


def _with_weights(cfg: CfgNode, dataset: Dataset) -> Bytes:
    """The estimate that a run makes once its model is built. Here no weight is allocated."""
    head = dataset.level if cfg.gnn.head == cfg.dataset.task else cfg.gnn.head
    if not dataset.of_pairs:
        cfg = _changed(cfg, {"dataset.task": dataset.level, "gnn.head": head})
    try:
        with torch.device("meta"):
            model = model_spec(cfg).make(cfg, dataset)
    except RuntimeError:  # a user's module may read its tensors' values as it is built
        return _estimate(cfg, dataset)
    return _estimate(cfg, dataset, sum(weight.numel() for weight in model.parameters()))


def _largest(estimates: list[Bytes]) -> Bytes:
    return {kind: max(each.get(kind, 0) for each in estimates) for kind in estimates[0]}


def _advice(recipes: list[CfgNode], dataset: Dataset, room: Bytes) -> str:
    """Overrides with which every recipe passes the checks of the config and of the memory."""

    def fits(overrides: Overrides) -> bool:
        try:
            for cfg in (_changed(recipe, overrides) for recipe in recipes):
                config.check_model(cfg)
                config.check_training(cfg)
                for estimate in (_estimate, _with_weights):
                    if any(size > room[kind] for kind, size in estimate(cfg, dataset).items()):
                        return False
        except InputError:  # such as a width that the heads no longer divide
            return False
        return True

    for ways in (_single_changes(recipes, dataset), _larger_changes(recipes, dataset)):
        if found := [chosen for tries in ways if (chosen := next(filter(fits, tries), None))]:
            return f"It should fit with {', or '.join(map(_as_command_line, found))}."
    return "Smaller settings do not fit either: it takes more memory, or less data."


def _changed(cfg: CfgNode, overrides: Overrides) -> CfgNode:
    if "gt.dim_hidden" in overrides and cfg.gnn.dim_inner == cfg.gt.dim_hidden:
        overrides = {"gnn.dim_inner": overrides["gt.dim_hidden"]} | overrides
    return nest(flatten(cfg) | overrides)


def _single_changes(recipes: list[CfgNode], dataset: Dataset) -> Iterator[list[Overrides]]:
    """For each way to save memory, the overrides to try, from the mildest to the most drastic."""
    yield [{"gt.attn_dropout": 0}]  # lets fused attention run, which stores no n × n scores
    yield [{"dgtat.block.input_norm": False}]  # keeps sparse features sparse
    yield [{"gt.attn.full_attn": False, "posenc_RRWP.ksteps": 3}]
    yield _mini_batches(recipes, dataset)
    values = flatten(recipes[0])
    for name in (*_SIZES, *_OWN_SIZES):
        yield [{name: values[name] >> halvings} for halvings in range(1, values[name].bit_length())]


def _larger_changes(recipes: list[CfgNode], dataset: Dataset) -> Iterator[list[Overrides]]:
    """A narrower model together with smaller batches, or a model whose cost grows more slowly."""
    cfg = recipes[0]
    if not (batches := _mini_batches(recipes, dataset)):
        batches = [{"train.batch_size": max(1, cfg.train.batch_size >> n)} for n in (1, 3, 5)]
    yield [{"gt.dim_hidden": cfg.gt.dim_hidden >> n} | each for n in (1, 2) for each in batches]
    yield [
        {"model.type": name} | each for name in ("dgtat", "dgtat_gcn") for each in ({}, *batches)
    ]


def _mini_batches(recipes: list[CfgNode], dataset: Dataset) -> list[Overrides]:
    """Full batches ignore ``train.batch_size``, so a config's own value means nothing here."""
    layers, cfg = max(recipe.gt.layers for recipe in recipes), recipes[0]
    return [
        {"train.sampler": "neighbor", "train.neighbor_sizes": [size] * layers}
        | ({} if node_batches.in_use(cfg) else {"train.batch_size": batch})
        for size, batch in ((10, 1024), (10, 512), (5, 512), (5, 256), (2, 256), (2, 128))
        if dataset.transductive
    ]


def _as_command_line(overrides: Overrides) -> str:
    words = (f"{name} {shlex.quote(show(v).replace(' ', ''))}" for name, v in overrides.items())
    return " ".join(words)
