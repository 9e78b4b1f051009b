"""Predictions of a saved run, on the data that it was trained on or on new graphs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.assembly import benchmark_schema
from graphgps_dgtat.data.own.scaling import in_users_units
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.postprocess.calibration import conformal_margins
from graphgps_dgtat.postprocess.postprocessor import Answers
from graphgps_dgtat.results.tables import Table
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.embeddings import embeddings_of
from graphgps_dgtat.runner.finishing import with_thresholds
from graphgps_dgtat.runner.outputs import NO_ROWS, network_outputs, rows_of
from graphgps_dgtat.runner.pair_answers import Links
from graphgps_dgtat.runner.pair_sources import PairBatches
from graphgps_dgtat.runner.predictions import Predictions, beside_ids, cells_of, file_order
from graphgps_dgtat.runner.saved import SavedRun, open_run
from graphgps_dgtat.runner.training import loop_settings

log = logging.getLogger(__name__)


def open_for_prediction(
    folder: str | PathLike[str],
    data: str | None = None,
    overrides: Sequence[Any] = (),
    *,
    unfinished: bool = False,
) -> SavedRun:
    """A saved run, whose ``dataset()`` is the folder or file ``data`` if that is given."""
    run = open_run(folder, overrides, unfinished=unfinished)
    if data is None:
        return run
    schema, changes = run.data["schema"], ["dataset.name", data]
    if not schema:
        section = run.cfg.dataset
        if not (section.node_encoder and "Atom" in section.node_encoder_name):
            raise InputError(
                f"The model was trained on {run.data['name']}, whose features have no column names "
                "to match. --data needs a model that was trained on tables, on other files of your "
                "own, or on molecules with OGB's features."
            )
        schema = benchmark_schema(run.data["task"], run.data["outputs"], run.cfg.dgtat.table.label)
        changes += ["dataset.format", "SMILES"]
    elif (nodes := run.cfg.dgtat.table.nodes) and "dgtat.table.nodes" not in overrides[::2]:
        if schema.get("nodes") and Path(data).is_file():
            log.warning("The nodes' features are from %s; dgtat.table.nodes names others", nodes)
        else:
            changes += ["dgtat.table.nodes", ""]
    trained = open_run(run.folder, unfinished=unfinished).cfg if run.data["schema"] else None
    run = open_run(run.folder, [*overrides, *changes], unfinished=unfinished)
    about = run.data | {"schema": schema, "label_names": schema["labels"]["names"]}
    return replace(run, data=about, trained=trained)


def predict(run: SavedRun, dataset: Dataset | None = None) -> Predictions:
    """Answer with the run's best weights, for ``dataset`` or else for the data in its config."""
    dataset = as_the_model_reads(run, dataset or run.dataset())
    model = run.model(dataset)
    parts = _parts(run, dataset)
    inputs, known = pipeline.model_inputs(run.cfg, dataset), run.known_labels(dataset)
    answers, post = (
        Answers(network_outputs(run.cfg, model, inputs, parts, known)),
        run.postprocessor,
    )
    if post is not None:
        answers = post(dataset, answers.output, run.shown(dataset) if post.alpha else NO_ROWS)
    order, interval = file_order(dataset), None
    output = answers.output[order]
    if post is not None and post.errors is not None:
        margins = conformal_margins(post.errors, run.cfg.dgtat.predict.coverage).float()
        interval = torch.stack([in_users_units(output + end, dataset.schema) for end in margins], 2)
    return Predictions(
        dataset,
        with_thresholds(loop_settings(run.cfg, dataset).objective, post),
        in_users_units(output, dataset.schema),
        {part: order.argsort()[rows_of(dataset, ids)] for part, ids in parts.items()},
        interval=interval,
        unfamiliar=None if answers.unfamiliar is None else answers.unfamiliar[order],
    )


def links(runs: Sequence[SavedRun], dataset: Dataset | None = None) -> Links:
    """What runs of link prediction expect, once they are shown all of a graph's links.

    Those that the data's own split holds out stay hidden.
    """
    dataset, models = dataset or runs[0].dataset(), []
    for run in runs:
        data, own = _in_columns_of(run, dataset), run.own_split(dataset)
        shown = torch.arange(data.split_rows)
        shown = shown[~torch.isin(shown, torch.cat([own.val, own.test]))] if own else shown
        model, inputs = run.model(data), pipeline.model_inputs(run.cfg, data)
        models.append((model, PairBatches(run.cfg, inputs, shown, run.cfg.seed)))
    return Links(runs[0].cfg, models)


def embeddings(run: SavedRun, dataset: Dataset) -> Tensor:
    """``[rows, width]``: what the model's last linear map reads, for each node or graph."""
    dataset = as_the_model_reads(run, dataset)
    unscaled = {key: value for key, value in run.data["schema"].items() if key != "target_scale"}
    model = run.model(replace(dataset, schema=unscaled))
    inputs = pipeline.model_inputs(run.cfg, dataset)
    parts, known = _parts(run, dataset), run.known_labels(dataset)
    vectors = embeddings_of(model, partial(network_outputs, run.cfg, model, inputs, parts, known))
    return vectors[file_order(dataset)]


def embedding_table(run: SavedRun, dataset: Dataset) -> Table:
    """A header and the rows: each id, and the numbers of its embedding."""
    vectors = embeddings(run, dataset)
    return beside_ids(dataset, {f"e{at}": cells_of(column) for at, column in enumerate(vectors.T)})


def as_the_model_reads(run: SavedRun, dataset: Dataset) -> Dataset:
    """``dataset`` with the run's scales and categories, unless it is of another task."""
    if dataset.task in ("link", "sequence"):
        raise InputError(
            f"{dataset.name} is a {dataset.task} task, for which there is no table of predictions. "
            f"The run's scores are in {run.folder / 'record.json'}."
        )
    if dataset.task == "link_pred":
        raise InputError(
            f"{run.folder} predicts links, and no rows of its own. Ask for them with dgtat "
            "predict --pairs or --top."
        )
    return _in_columns_of(run, dataset)


def _in_columns_of(run: SavedRun, dataset: Dataset) -> Dataset:
    def describe(level: str, task: str, names: Sequence[str] | None) -> str:
        return f"{level}-level {task}" + (f" ({', '.join(names[:8])})" if names else "")

    saved = run.data["level"], run.data["task"], list(run.data["label_names"] or ())
    given = dataset.level, dataset.task, list(dataset.label_names or ())
    if saved != given:
        raise InputError(
            f"The model was trained on {run.data['name']}, a {describe(*saved)} task, but "
            f"{dataset.name} is a {describe(*given)} task."
        )
    dataset = dataset.transformed(run.data["schema"])
    return dataset if dataset.columns else replace(dataset, schema=run.data["schema"])


def _parts(run: SavedRun, dataset: Dataset) -> dict[str, Tensor]:
    """``Predictions.parts``, as nodes of a single graph or as whole graphs."""
    try:
        parts = run.split(dataset).parts
    except InputError as error:
        log.info("%s No score is given, since it might count training rows.", error)
        return {}
    rows = torch.arange(dataset.split_rows)
    new = rows[~torch.isin(rows, torch.cat(list(parts.values())))]
    own = run.own_split(dataset)
    for part, marked in own.parts.items() if own else ():
        parts[f"new {part}"], new = new[torch.isin(new, marked)], new[~torch.isin(new, marked)]
    return parts | {"new": new}
