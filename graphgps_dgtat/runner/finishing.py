"""After training: fit the postprocessor, score the whole model, and score a simple baseline."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.graphgym.training_settings import loop_settings
from graphgps_dgtat.postprocess import baseline
from graphgps_dgtat.postprocess.postprocessor import Postprocessor
from graphgps_dgtat.runner.outputs import network_outputs, rows_of
from graphgps_dgtat.runner.pair_answers import heuristic
from graphgps_dgtat.runner.training import Run
from graphgps_dgtat.training.checkpoints import read_checkpoint, write_checkpoint
from graphgps_dgtat.training.history import Row, rounded
from graphgps_dgtat.training.known_labels import labels_of
from graphgps_dgtat.training.loop import Outcome
from graphgps_dgtat.training.objective import Objective

#: The key of a checkpoint under which the postprocessor is stored.
STORED_AS = "postprocessor"


def finish(
    cfg: CfgNode,
    data: Dataset,
    inputs: Dataset,
    run: Run,
    model: nn.Module,
    outcome: Outcome,
    folder: Path,
) -> Outcome:
    """``outcome`` with the scores of the answers that ``predict`` will give.

    Args:
        inputs: ``data`` as ``model`` reads it.
    """
    options, trained = cfg.dgtat.predict, "inference" not in cfg.train.mode
    split, similar_rows = run.split, options.similar_rows and not data.of_pairs
    own = bool(data.schema) or similar_rows
    objective, extras = loop_settings(cfg, data).objective, dict[str, Any]()
    if data.of_pairs:
        extras["baseline"] = heuristic(cfg, data, split, run.seed, objective)
    if data.task in ("link", "link_pred", "sequence") or not trained:
        return replace(outcome, extras=extras)
    if not (own or cfg.dgtat.minibatch.epoch_nodes):
        return outcome
    rows = {part: rows_of(data, ids) for part, ids in split.parts.items()}
    train, val = rows.pop("train"), rows["val"]
    scorer = _Scorer(data, {part: ids for part, ids in rows.items() if len(ids)}, cfg.round)

    # With a split by time, labels would spread over later edges.
    spreading = similar_rows and cfg.dgtat.stack.labels and not data.earlier
    errors_spread = spreading and data.task == "regression"
    known = None if labels(data).is_floating_point() else labels_of(labels(data), train)
    known = train if data.of_pairs else known
    output = network_outputs(cfg, model, inputs, split.parts, known, all_rows=errors_spread)
    if similar_rows or (own and options.calibrate):
        network = scorer.all(objective, output)
        post, answers = Postprocessor.fit(
            data, output, train, val, similar_rows=similar_rows, spreading=spreading
        )
        output, objective = answers.output, with_thresholds(objective, post)
        if similar_rows:
            extras |= {"network": network, "weights": post.shares()}
        if post.thresholds:
            extras["threshold"] = objective.threshold
        if cfg.train.enable_ckpt:
            path = folder / "ckpt" / "best.ckpt"
            write_checkpoint(path, read_checkpoint(path) | {STORED_AS: post.stored()})
    if data.label_names and data.task in ("regression", "multilabel") and data.outputs > 1:
        extras["targets"] = scorer.by_target(objective, output)
    if own and not data.of_pairs:
        extras["baseline"] = _baseline(cfg, scorer, train, val)
    scores = {part: outcome.best[part] | row for part, row in scorer.all(objective, output).items()}
    return replace(outcome, best=outcome.best | scores, extras=extras)


def with_thresholds(objective: Objective, post: Postprocessor | None) -> Objective:
    """Validation's thresholds, unless the config sets one or goes by accuracy."""
    if (
        not (post and post.thresholds)
        or objective.threshold != 0.5
        or objective.metric == "accuracy"
    ):
        return objective
    return replace(objective, threshold=tuple(post.thresholds))


class _Scorer:
    """Scores outputs for all rows of ``data`` on each held-out part."""

    def __init__(self, data: Dataset, parts: dict[str, Tensor], digits: int) -> None:
        self.data, self.y, self.parts, self.digits = data, labels(data), parts, digits

    def all(self, objective: Objective, output: Tensor) -> dict[str, Row]:
        def row(rows: Tensor) -> Row:
            total, weight = objective.terms(output[rows], self.y[rows])
            loss = float(total) / weight if weight else None
            return rounded(
                {"loss": loss} | objective.scores(output[rows], self.y[rows]), self.digits
            )

        return {part: row(rows) for part, rows in self.parts.items()}

    def by_target(self, objective: Objective, output: Tensor) -> dict[str, dict[str, Row]]:
        def of(at: int) -> dict[str, Row]:
            y = torch.full_like(self.y, torch.nan)
            y[:, at] = self.y[:, at]
            brief = replace(objective, only_deciding=True)
            return {
                part: rounded(brief.scores(output[rows], y[rows]), self.digits)
                for part, rows in self.parts.items()
            }

        return {str(name): of(at) for at, name in enumerate(self.data.label_names or ())}


def _baseline(cfg: CfgNode, scorer: _Scorer, train: Tensor, val: Tensor) -> dict[str, Any]:
    data, asked = scorer.data, torch.cat(list(scorer.parts.values()))
    output = torch.zeros(len(scorer.y), data.outputs)
    with threadpool_limits(cfg.num_threads):
        output[asked] = baseline.baseline_outputs(data, train, val, asked).float()
    objective = loop_settings(cfg, data).objective
    return {"name": baseline.name_of(data), "scores": scorer.all(objective, output)}
