"""Several runs' predictions as one: the mean of seeds, or the folds of a cross-validation."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.files import write_text
from graphgps_dgtat.graphgym.loaders.splitting import fold_count
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.results.tables import as_csv
from graphgps_dgtat.runner.config import read_config
from graphgps_dgtat.runner.outputs import NO_ROWS
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.predictions import Predictions
from graphgps_dgtat.runner.saved import SavedRun, open_run

log = logging.getLogger(__name__)

OUT_OF_FOLD = "out-of-fold.csv"


def average(runs: Sequence[SavedRun], dataset: Dataset) -> Predictions:
    """The mean of the runs' probabilities, or of their regressed values, and their spread.

    A row is in "train" if any run trained on it, and else in "val" if any validated on it.
    """
    answers = [predict(run, dataset) for run in runs]
    log.info("Averaged %d run(s)", len(runs))
    parts, taken = {}, NO_ROWS
    for part in answers[0].parts if all(answer.parts for answer in answers) else ():
        rows = torch.cat([answer.parts.get(part, NO_ROWS) for answer in answers]).unique()
        parts[part], taken = rows[~torch.isin(rows, taken)], torch.cat([taken, rows])
    values = torch.stack([answer.output for answer in answers]).double()
    if dataset.task != "regression":
        values = values.softmax(2) if dataset.task == "multiclass" else values.sigmoid()
    mean = _mean(answers, torch.ones(values.shape[:2], dtype=torch.bool))
    return replace(mean, parts=parts, spread=values.std(0) if len(runs) > 1 else None)


def out_of_fold(runs: Sequence[SavedRun], dataset: Dataset) -> Predictions:
    """Each row's answer from the runs that tested on it; an unlabelled row's from all runs."""
    answers = [predict(run, dataset) for run in runs]
    tested = torch.zeros(len(runs), len(answers[0].output), dtype=torch.bool)
    for rows, answer in zip(tested, answers, strict=True):
        rows[answer.parts["test"]] = True
    mean = _mean(answers, tested | ~tested.any(0))
    return replace(mean, parts={"test": tested.any(0).nonzero().flatten()})


def write_out_of_fold(folder: Path) -> None:
    """Write the table into ``folder``, if that has every fold of own data's cross-validation."""
    cfg, splits = read_config(folder / "config.yaml"), [r["split"] for r in read_records(folder)]
    complete = len({split["fingerprint"] for split in splits}) == fold_count(cfg)
    if not (complete and cfg.train.enable_ckpt) or (folder / OUT_OF_FOLD).exists():
        return
    if (first := open_run(folder)).data["schema"] and first.data["level"] != "edge":
        predictions = out_of_fold(first.seeds(), first.dataset())
        write_text(folder / OUT_OF_FOLD, as_csv(predictions.table()))
        log.info("  Each row's prediction by the fold that held it out: %s", folder / OUT_OF_FOLD)


def _mean(answers: Sequence[Predictions], counted: Tensor) -> Predictions:
    """Over the answers that count for each row; ``counted`` is [answers, rows]."""
    first, shares = answers[0], (counted / counted.sum(0).double())[:, :, None]

    def mean(values: Sequence[Tensor | None]) -> Tensor | None:
        if len(given := [value for value in values if value is not None]) < len(values):
            return None
        stacked = torch.stack(given)
        total = (stacked.reshape(*counted.shape, -1) * shares).sum(0)
        return total.view(given[0].shape).to(torch.result_type(stacked, 1.0))

    def log_mean(logs: Tensor) -> Tensor:
        return (logs + shares.log()).logsumexp(dim=0).float()

    outputs = torch.stack([answer.output for answer in answers])
    if first.dataset.task == "regression":
        output = (outputs * shares).sum(0).to(outputs.dtype)
    elif first.dataset.task == "multiclass":
        output = log_mean(outputs.log_softmax(dim=-1))
    else:
        output = log_mean(logsigmoid(outputs)) - log_mean(logsigmoid(-outputs))
    thresholds = np.mean(np.broadcast_arrays(*(a.objective.threshold for a in answers)), axis=0)
    unfamiliar = mean([answer.unfamiliar for answer in answers])
    return replace(
        first,
        objective=replace(first.objective, threshold=tuple(thresholds.reshape(-1).tolist())),
        output=output,
        interval=mean([answer.interval for answer in answers]),
        unfamiliar=None if unfamiliar is None else unfamiliar > 0.5,
    )
