"""Models side by side: the cost of an epoch on real data, and its growth with a graph's size."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.bench import setups
from graphgps_dgtat.experiments.bench.trial import Worker
from graphgps_dgtat.results.records import Record

log = logging.getLogger(__name__)

#: Trials take so many turns each, so that a busy moment of the machine falls on all alike.
_ROUNDS = 10
#: Their cost grows with the pairs of nodes, and not with the edges.
_PAIRWISE = ("gps", "grit")

#: By data and model: a config, or why there is none to run.
_Plan = dict[tuple[str, str], CfgNode | str]


def bench_epoch(
    data: Sequence[str],
    models: Sequence[str],
    overrides: Sequence[Any],
    seconds: float,
    batches: int,
) -> list[Record]:
    """Time each model on each data set for ``seconds``; a collection by ``batches`` batches."""
    plans = [_plan([name], models, overrides) for name in dict.fromkeys(data)]
    return _runs("epoch", plans, {"seconds": seconds, "batches": batches}, overrides)


def bench_scale(
    nodes: Sequence[int],
    models: Sequence[str],
    overrides: Sequence[Any],
    seconds: float,
    pairwise_nodes: int,
) -> list[Record]:
    """Time each model on generated graphs with hubs; GPS and GRIT up to ``pairwise_nodes``."""
    sizes = {f"hubs-{size}": size for size in sorted(nodes)}
    plan = _plan(list(sizes), models, overrides)
    for data, model in plan:
        if model in _PAIRWISE and sizes[data] > pairwise_nodes:
            plan[data, model] = f"Beyond --pairwise-nodes {pairwise_nodes}."
    return _runs("scale", [plan], {"seconds": seconds, "pairwise_nodes": pairwise_nodes}, overrides)


def _plan(data: Sequence[str], models: Sequence[str], overrides: Sequence[Any]) -> _Plan:
    return {
        (name, model): setups.configure(name, model, overrides) or "No config of it is shipped."
        for name in data
        for model in models
    }


def _runs(
    bench: str, plans: list[_Plan], settings: Record, overrides: Sequence[Any]
) -> list[Record]:
    configs = [cfg for plan in plans for cfg in plan.values() if not isinstance(cfg, str)]
    if not configs:
        reason = next(iter(plans[0].values()))
        raise InputError(f"There is nothing to measure. {reason} Add dgtat to --models.")
    torch.set_num_threads(1)  # a child forked after threads have run would hang
    setups.fetch(configs)
    runs, origin = [], setups.origin(bench, configs[0], settings | {"rounds": _ROUNDS}, overrides)
    for plan in plans:
        figures = _side_by_side(plan, settings["seconds"], settings.get("batches", 1))
        for (data, model), cfg in plan.items():
            run = {"cell": f"{data}-{model}", "data": data, "model": model, **figures[data, model]}
            runs.append(run | origin | ({} if isinstance(cfg, str) else setups.config_of(cfg)))
    return runs


def _side_by_side(plan: _Plan, seconds: float, batches: int) -> dict[tuple[str, str], Record]:
    """Prepare the trials one by one, then let them train in turns."""
    figures, workers = {}, {}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for key, cfg in plan.items():
            if isinstance(cfg, str):
                figures[key] = {"not_run": cfg}
                continue
            log.info("%s: preparing %s", *key)
            workers[key] = stack.enter_context(closing(Worker(cfg, batches, scratch)))
            figures[key] = workers[key].advance(0, 0)
        for turn in tqdm(range(1, _ROUNDS + 1), unit="round", leave=False, disable=None):
            share = turn / _ROUNDS
            for key, worker in workers.items():
                if "not_run" not in figures[key]:
                    figures[key] = worker.advance(seconds, share)
    return figures
