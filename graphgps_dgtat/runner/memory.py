"""Refusing a job that cannot fit in memory, before it starts, with the setting that would help."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from yacs.config import CfgNode

from graphgps_dgtat.config.values import show
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import node_batches, schema
from graphgps_dgtat.graphgym.dgtat import on_gpu
from graphgps_dgtat.graphgym.networks.footprint import dense_features
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.runner import machine
from graphgps_dgtat.runner.training import choose_device
from graphgps_dgtat.training.processes import launched

#: A weight, its gradient, Adam's two moments and the best copy so far, in float32.
_BYTES_PER_PARAMETER = 20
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


def available_memory(cfg: CfgNode) -> float:
    """The bytes that an estimate must not exceed."""
    if cfg.dgtat.memory_gb is not None:
        return 1e9 * cfg.dgtat.memory_gb
    return machine.memory(choose_device(cfg) if on_gpu(cfg) else torch.device("cpu"))


def check_memory(cfg: CfgNode, dataset: Dataset, parameters: int | None = None) -> None:
    """Raise :class:`TooLarge` unless a training step fits beside the data that is loaded.

    Args:
        parameters: the model's count. Before it is built, one square matrix a layer stands in.
    """
    available = available_memory(cfg)
    matrices = 1.0 if parameters is None else parameters / _square_matrices(cfg)
    needed = _estimate(cfg, dataset, matrices)
    if needed <= available:
        return

    def fits(overrides: dict[str, Any]) -> bool:
        changed = schema.nest(schema.flatten(cfg) | overrides)
        if "gt.dim_hidden" in overrides and cfg.gnn.dim_inner == cfg.gt.dim_hidden:
            changed.gnn.dim_inner = changed.gt.dim_hidden
        try:
            model_spec(changed).check(changed)
            node_batches.check(changed)
            return _estimate(changed, dataset, matrices) <= available
        except InputError:  # such as a width that the heads no longer divide
            return False

    cures = [
        " ".join(f"{name} {show(value)}" for name, value in overrides.items())
        for attempts in _remedies(cfg, dataset)
        if (overrides := next(filter(fits, attempts), None))
    ]
    advice = (
        f"It should fit with {', or '.join(cures)}."
        if cures
        else f"Lowering one of {', '.join(_SIZES)} is not enough: lower several, or choose "
        "a model.type whose cost grows more slowly with the graph, such as dgtat or dgtat_gcn."
    )
    if machine.ranks() > 1 and not on_gpu(cfg):
        advice += f" {machine.ranks()} processes share this machine's memory: start fewer."
    raise TooLarge(
        f"{cfg.model.type} on {dataset.name} needs about {needed / 1e9:,.1f} GB of memory, "
        f"and {available / 1e9:,.1f} GB are available. {advice} "
        f"To try it as it is, set dgtat.memory_gb {math.ceil(needed / 1e9)}."
    )


def _square_matrices(cfg: CfgNode) -> int:
    return cfg.gt.layers * cfg.gt.dim_hidden**2


def _estimate(cfg: CfgNode, dataset: Dataset, matrices: float) -> float:
    if launched() > 1:  # each batch is dealt out
        cfg = cfg.clone()
        cfg.train.batch_size = math.ceil(cfg.train.batch_size / launched())
    weights = _BYTES_PER_PARAMETER * matrices * _square_matrices(cfg)
    return weights + dense_features(cfg, dataset) + model_spec(cfg).memory(cfg, dataset)


def _remedies(cfg: CfgNode, dataset: Dataset) -> Iterator[list[dict[str, Any]]]:
    """For each way to save memory, the overrides to try, from the mildest to the most drastic."""
    yield [{"gt.attn_dropout": 0}]  # lets fused attention run, which stores no n × n scores
    yield [{"dgtat.block.input_norm": False}]  # keeps sparse features sparse
    yield [{"gt.attn.full_attn": False, "posenc_RRWP.ksteps": 3}]
    if dataset.transductive:
        lists = ([size] * cfg.gt.layers for size in (10, 5, 2))
        yield [{"train.sampler": "neighbor", "train.neighbor_sizes": sizes} for sizes in lists]
    values = schema.flatten(cfg)
    for name in (*_SIZES, *_OWN_SIZES):
        yield [{name: values[name] >> halvings} for halvings in range(1, values[name].bit_length())]
