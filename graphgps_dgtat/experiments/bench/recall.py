"""How close the indexed and the tensor sampler come to the exact one, with trained weights."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from tqdm import trange
from yacs.config import CfgNode

from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.bench import setups
from graphgps_dgtat.experiments.bench.trainer import Trainer
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.ops.attention.affinity import Affinity
from graphgps_dgtat.ops.topk.samplers import scores_of
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.table import best_in_table
from graphgps_dgtat.ops.topk.topology import Topology
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.memory import check_memory
from graphgps_dgtat.training.evaluation import evaluate

log = logging.getLogger(__name__)

_SCORES = ("gatv2", "distance")
#: From this size on, a graph trains for fewer epochs and is measured on a sample of its nodes.
LARGE_NODES, SAMPLE = 50_000, 2_000
EPOCHS, LARGE_EPOCHS = 100, 5
#: While recall is below this, the budget is doubled and tried again.
_TARGET = 0.95
#: Scores that differ by less than this, or by less than this share, differ by float32's rounding.
_TOLERANCE = 1e-6


def bench_recall(data: Sequence[str], overrides: Sequence[Any], epochs: int | None) -> list[Record]:
    """Train DGTAT with each structural score on each graph, and measure every layer's sampler."""
    if {setups.COLLECTION, setups.DEEP} & {*data}:
        raise InputError(f"Graphs as small as {setups.COLLECTION}'s are sampled exactly: drop it.")
    configs = {}
    for name in data:
        for score in _SCORES:  # an override of the score makes the two configs one
            cfg = setups.configure(name, "dgtat", ["dgtat.structure_score", score, *overrides])
            if cfg is None or not cfg.dgtat.sampling or cfg.train.sampler != "full_batch":
                raise InputError("Recall is measured in full batches, with dgtat.sampling on.")
            configs[name, cfg.dgtat.structure_score] = cfg
    setups.fetch(configs.values())
    return [
        {"cell": f"{name}-{score}", "data": name, "structure_score": score}
        | _train_and_judge(cfg, epochs)
        | setups.origin("recall", cfg, {"target": _TARGET, "tolerance": _TOLERANCE}, overrides)
        | setups.config_of(cfg)
        for (name, score), cfg in configs.items()
    ]


def _train_and_judge(cfg: CfgNode, epochs: int | None) -> Record:
    pipeline.activate(cfg)
    dataset = datasets.load_dataset(cfg)
    check_memory(cfg, dataset)
    graph = dataset.graphs[0]
    nodes, large = torch.arange(graph.num_nodes), graph.num_nodes >= LARGE_NODES
    if large:
        generator = torch.Generator().manual_seed(cfg.seed)
        nodes = torch.randperm(len(nodes), generator=generator)[:SAMPLE].sort().values
    epochs = epochs or (LARGE_EPOCHS if large else EPOCHS)
    trainer = Trainer(cfg, dataset, pipeline.plan_run(cfg, dataset, cfg.seed).split)
    log.info("Training for %d epochs with the %s score", epochs, cfg.dgtat.structure_score)
    for _ in trange(epochs, unit="epoch", leave=False, disable=None):
        trainer.epoch()

    layers = []
    attentions = [part for part in trainer.model.modules() if isinstance(part, TripleAttention)]
    usual = attentions[0].options.sampler

    encoding = replace(dgtat.encodings(cfg)[0], candidates=cfg.dgtat.candidates)
    offsets = encode(dataset, [encoding]).graphs[0].dgtat_candidates

    def judging(affinity: Affinity, topology: Topology, count: int) -> Tensor:
        whole = replace(topology.on_cpu(), ids=torch.arange(len(offsets)), offsets=offsets)
        budget = cfg.dgtat.sampler_budget
        layers.append(measure_recall(affinity.on_cpu(), whole, count, budget, nodes))
        return usual(affinity, topology, count)

    for attention in attentions:
        attention.options = replace(attention.options, sampler=judging)
    scores = evaluate(trainer.model, {"val": trainer.sources["val"]}, trainer.settings.objective)
    return {
        "nodes": graph.num_nodes,
        "queries": len(nodes),
        "has_features": bool(graph.x.any()),
        "epochs": epochs,
        "validation": scores["val"],
        "layers": layers,
    }


def measure_recall(
    affinity: Affinity, topology: Topology, count: int, budget: int, nodes: Tensor
) -> Record:
    """Recall and times of one layer's search for ``nodes``, at ``budget`` and more if need be.

    ``chance`` is the recall of uniform random nodes: were it high, any sampler would pass.
    """
    start = time.perf_counter()
    search = Search(affinity.on_cpu(), topology)
    index_seconds = round(time.perf_counter() - start, 6)

    def timed(budget: int | None) -> tuple[Tensor, float]:
        start = time.perf_counter()
        return search.top(count, budget, nodes), round(time.perf_counter() - start, 6)

    best, exact_seconds = timed(None)
    tries: list[Record] = []
    while not tries or tries[-1]["recall"] < _TARGET:
        sampled, seconds = timed(budget)
        share = recall(affinity, nodes, sampled, best)
        tries.append({"budget": budget, "recall": share, "seconds": seconds})
        budget *= 2
    guesses = torch.randint_like(best, len(topology.batch))
    tabled = None if topology.offsets is None else best_in_table(affinity, topology, count, nodes)
    return {
        "index_seconds": index_seconds,
        "exact_seconds": exact_seconds,
        "indexed": tries,
        "tensor": tabled and recall(affinity, nodes, tabled[0], best),
        "chance": recall(affinity, nodes, guesses, best),
    }


def recall(affinity: Affinity, nodes: Tensor, sampled: Tensor, best: Tensor) -> float:
    """The share of ``sampled`` that score as high as the last of ``best``, both [nodes, K].

    Scores count and not ids, because ties are everywhere. An id of -1 is a miss, unless ``best``
    has none at that rank either.
    """
    wanted = best >= 0
    bar = scores_of(best, affinity, nodes).masked_fill(~wanted, torch.inf).amin(1, keepdim=True)
    reached = scores_of(sampled, affinity, nodes) >= bar - _TOLERANCE * bar.abs().clamp(min=1)
    return int(reached[wanted].sum()) / int(wanted.sum())
