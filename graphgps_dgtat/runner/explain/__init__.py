"""Why a saved run gave one answer, and where its attention goes in that graph and at one node."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.models.minibatch.dgtat import MiniBatchDGTAT
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.breakdown import record_breakdowns
from graphgps_dgtat.results.aggregate import read_stats
from graphgps_dgtat.results.explanation.content import Explanation
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.explain.layers import describe_layers
from graphgps_dgtat.runner.explain.reasons import find_reasons
from graphgps_dgtat.runner.explain.subject import Subject, choose_subject
from graphgps_dgtat.runner.machine import choose_device
from graphgps_dgtat.runner.memory import available_memory
from graphgps_dgtat.runner.predict import as_the_model_reads, predict
from graphgps_dgtat.runner.saved import WEIGHTS, SavedRun
from graphgps_dgtat.runner.training import loop_settings, make_sources
from graphgps_dgtat.training.checkpoints import read_checkpoint
from graphgps_dgtat.training.evaluation import run_splits


def explain(
    run: SavedRun,
    node: str | None = None,
    graph: str | None = None,
    *,
    dataset: Dataset | None = None,
) -> Explanation:
    """Pass one graph through the run's best weights, and take the answer and the attention apart.

    Args:
        node: an id from the user's table; a position from 0, where the data has no ids.
        graph: the same for a graph of a collection.
        dataset: data in memory, in place of the data in the run's config.
    """
    if run.data["level"] == "edge":
        raise InputError("explain shows the answer for a node or a graph, not for links or edges.")
    dataset = as_the_model_reads(run, dataset or run.dataset())
    model = _whole_graph_model(run, dataset)
    subject = choose_subject(run, dataset, node, graph)
    cfg = run.cfg.clone()
    cfg.train.update(sampler="full_batch", batch_size=1)
    cfg.num_workers = 0
    _check_size(cfg, subject.dataset)

    breakdowns = record_breakdowns(model)
    _pass(cfg, model, subject, run.known_labels(dataset))
    objective = loop_settings(run.cfg, dataset).objective
    return Explanation(
        run=f"{run.folder.parent.name}/{run.folder.name}",
        model=cfg.model.type,
        data=dataset.name,
        graph=subject.graph,
        nodes=len(subject.ids),
        node=subject.ids[subject.node],
        chosen_as=subject.chosen_as,
        level=dataset.level,
        prediction=_prediction(run, dataset, subject),
        reasons=find_reasons(run, dataset, subject) if dataset.schema else None,
        layers=describe_layers(breakdowns, subject),
        best_epoch=read_checkpoint(run.folder / WEIGHTS)["epoch"],
        curves=_curves(run, objective.metric),
    )


def _whole_graph_model(run: SavedRun, dataset: Dataset) -> nn.Module:
    model = run.model(dataset)
    if not any(isinstance(module, TripleAttention) for module in model.modules()):
        raise InputError(
            f"The {run.cfg.model.type} in {run.folder} has no DGTAT layer, so there is no triple "
            "attention to explain. Train model.type dgtat, GPSModel with DGTAT in gt.layer_type, "
            "or custom_gnn with gnn.layer_type dgtat."
        )
    for module in model.modules():
        if isinstance(module, MiniBatchDGTAT):  # which would pass the graph through in parts
            module.forward = module.model.forward  # type: ignore[method-assign]
    return model


def _check_size(cfg: CfgNode, dataset: Dataset) -> None:
    """Every layer's pairs are kept and taken apart, which costs about as much as training."""
    needed, available = model_spec(cfg).memory(cfg, dataset), available_memory(cfg)
    if needed > available:
        raise InputError(
            f"Explaining passes a graph through whole. The {dataset.graphs[0].num_nodes:,} nodes "
            f"of {dataset.name} would need about {needed / 1e9:,.1f} GB, and "
            f"{available / 1e9:,.1f} GB are available. Use a machine with more memory, or give a "
            "part of your own graph with --data."
        )


def _pass(cfg: CfgNode, model: nn.Module, subject: Subject, known: Tensor | None) -> None:
    """Have the network answer for the subject. A model that reads labels is denied its own."""
    rows = torch.tensor([subject.node if subject.dataset.transductive else 0])
    inputs, split = pipeline.model_inputs(cfg, subject.dataset), Split(rows[:0], rows[:0], rows)
    sources = make_sources(cfg, inputs, split, cfg.seed, device=choose_device(cfg), known=known)
    run_splits(model, sources)


def _prediction(run: SavedRun, dataset: Dataset, subject: Subject) -> dict[str, Any]:
    """The subject's row of the table of predictions, without its id and its part."""
    data = replace(dataset, added_rows=None) if dataset.transductive else subject.dataset
    header, *rows = predict(run, data).table()
    at = subject.node if dataset.level == "node" else 0
    cells = dict(
        zip(
            map(str, header),
            rows[at if data.file_rows is None else data.file_rows[at]],
            strict=True,
        )
    )
    if dataset.level == "graph" and (name := dataset.name_of(subject.at)):
        cells = {next(iter(dataset.name_columns)): name} | cells
    return {
        key: cell for key, cell in cells.items() if key not in ("id", "split") and cell is not None
    }


def _curves(run: SavedRun, metric: str) -> dict[str, dict[str, list[tuple[int, float]]]]:
    curves: dict[str, dict[str, list[tuple[int, float]]]] = {"loss": {}, metric: {}}
    for split in ("train", "val", "test"):
        # The file may be gone, or end in half a line if the run was killed.
        with suppress(FileNotFoundError, json.JSONDecodeError):
            for row in read_stats(run.folder / split / "stats.json"):
                for name, by_split in curves.items():
                    if row.get(name) is not None:
                        by_split.setdefault(split, []).append((row["epoch"], row[name]))
    return {name: by_split for name, by_split in curves.items() if by_split}
