"""What a model is trained to minimise, and what it is judged by."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.links import rank_sums, with_negatives
from graphgps_dgtat.training.metrics import METRICS, Scores, Sums, Threshold, score
from graphgps_dgtat.training.processes import ALONE, Processes

_DISTANCES = {"mse": F.mse_loss, "l1": F.l1_loss, "smoothl1": F.smooth_l1_loss}

#: The losses of each task; the first is its usual one.
LOSSES = {
    "multiclass": ("cross_entropy", "weighted_cross_entropy"),
    "binary": ("cross_entropy", "weighted_cross_entropy"),
    "multilabel": ("cross_entropy",),
    "regression": tuple(_DISTANCES),
    "link": ("cross_entropy", "weighted_cross_entropy"),
    "link_pred": ("cross_entropy", "weighted_cross_entropy"),
    "sequence": ("cross_entropy",),
}


@dataclass(frozen=True)
class Objective:
    """A task with its loss and its deciding metric; empty names stand for the task's usual ones.

    Outputs are [rows, outputs]. Targets are int64 [rows], -1 where missing, for multiclass and
    binary tasks; and float [rows, outputs], NaN where missing, for multi-label ones and regression.
    A class that the model has no output for is a miss in the accuracy, and is not in other scores.
    Links are a binary task on pairs of nodes. For sequences, outputs are [rows, length, words],
    whose last two words mean "another word" and "the end".
    """

    task: str
    loss: str = ""
    metric: str = ""
    #: For a binary or multi-label task.
    threshold: Threshold = 0.5
    #: Gives the mean loss of the labelled rows, in place of the one that is named; or None.
    own_loss: Callable[[Tensor, Tensor], Tensor | None] | None = None
    #: Non-links that are drawn anew for each link; with 0, those in the data are used.
    negatives: int = 0
    #: Whether ``scores`` may leave out all but the deciding metric.
    only_deciding: bool = False
    #: From outputs and targets to the user's units, in which they are scored, if those differ.
    units: Callable[[Tensor], Tensor] | None = None

    def __post_init__(self) -> None:
        if self.task not in METRICS:
            raise InputError(f"Unknown task '{self.task}'. Choose from {', '.join(METRICS)}.")
        for kind, choices in (("loss", LOSSES[self.task]), ("metric", METRICS[self.task])):
            name = getattr(self, kind) or choices[0]
            if name not in choices:
                raise InputError(
                    f"The {kind} '{name}' does not fit a {self.task} task. "
                    f"Choose from {', '.join(choices)}."
                )
            object.__setattr__(self, kind, name)

    def answers(self, output: Tensor, data: Data) -> tuple[Tensor, Tensor]:
        """From a model's output on a batch to predictions and targets, one row for each label.

        A pair of nodes gets the dot product of their outputs. Without gradients, as in evaluation,
        its non-links are the same in every call.
        """
        if self.task == "sequence" and output.ndim != 3:
            raise InputError("A sequence of words needs a model with gnn.head ogb_code_graph.")
        if self.task != "link":
            return output, data.y
        pairs, target = data.edge_index_labeled, data.y
        if self.negatives:
            random = None if torch.is_grad_enabled() else torch.Generator().manual_seed(0)
            pairs, target = with_negatives(data, self.negatives, random)
        one, other = (output.index_select(0, end) for end in pairs)
        return (one * other).sum(1, keepdim=True), target

    def kept(self, output: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """What ``scores`` needs of these rows. Logits of all words would not fit into memory."""
        if self.task != "sequence":
            return output, target
        words, end = output.argmax(2), output.size(2) - 1
        return words.where((words == end).cumsum(1) == 0, -1), target.where(target != end, -1)

    def sums(self, output: Tensor, data: Data) -> Sums:
        """The scores of a model's output on a batch that cannot be had from what is ``kept``."""
        if self.task == "sequence":
            total, weight = self.terms(output, data.y)
            return {"loss": (float(total), weight)}
        return rank_sums(output, data) if self.task == "link" else {}

    def terms(
        self, output: Tensor, target: Tensor, processes: Processes = ALONE
    ) -> tuple[Tensor, float]:
        """The summed loss of these rows, and the weight that turns it into a mean.

        The weight covers the rows of all processes, so their quotients add up to the mean loss.
        ``weighted_cross_entropy`` gives class c the weight (V - n_c) / V, from the V labels. If
        they are all of one class, which would make that 0, it is the plain loss.
        """
        if self.task == "sequence":
            length, words = output.shape[1:]
            target = target[:, :length].where(target[:, :length] < words, words - 2)
            total = F.cross_entropy(output.flatten(0, 1), target.flatten(), reduction="sum")
            return total / length, float(processes.sum(target.new_tensor(len(target))))
        known = _is_class(output, target) if target.ndim == 1 else ~target.isnan()
        if self.own_loss:
            rows = known if target.ndim == 1 else known.any(1)
            mean = self.own_loss(output[rows], target[rows]) if rows.any() else output[rows].sum()
            if mean is not None:
                return mean * rows.sum(), float(processes.sum(rows.sum()))
        count = known.sum()
        if count < known.numel():
            output, target = output[known], target[known]
        weight = float(processes.sum(count))
        if self.task == "regression":
            return _DISTANCES[self.loss](output, target, reduction="sum"), weight
        by_class = None
        if self.loss == "weighted_cross_entropy":
            counts = processes.sum(target.bincount(minlength=max(output.shape[1], 2)))
            by_class = (weight - counts) / weight if counts.max() < weight else None
        if self.task == "multiclass":
            total = F.cross_entropy(output, target, by_class, reduction="sum")
            return total, weight if by_class is None else float((by_class * counts).sum())
        by_row = None if by_class is None else by_class[target]
        total = F.binary_cross_entropy_with_logits(
            output.flatten(), target.flatten().float(), by_row, reduction="sum"
        )
        return total, weight

    def scores(self, output: Tensor, target: Tensor) -> Scores:
        """The task's metrics; ``accuracy-SBM`` only where it decides, as in GraphGPS."""
        labelled = target
        if self.units:
            output, target = self.units(output.cpu()).float(), self.units(target.cpu()).float()
        if target.ndim == 1:
            target = target.where(_is_class(output, target), -1)
        arrays = output.float().cpu().numpy(), target.cpu().numpy()
        scores = score(
            self.task, *arrays, self.threshold, self.metric if self.only_deciding else None
        )
        if target.ndim == 1 and (accuracy := scores.get("accuracy")):
            scores["accuracy"] = accuracy * int((target >= 0).sum()) / int((labelled >= 0).sum())
        if self.metric != "accuracy-SBM":
            scores.pop("accuracy-SBM", None)
        return scores

    def disagreement(self, views: Tensor, temperature: float, distance: str = "l2") -> Tensor:
        """GRAND's consistency loss (Feng et al., 2020), for outputs [S, rows, outputs] -> [rows].

        mean_s ‖p_s − q‖², where q ∝ (mean_s p_s)^(1/temperature) carries no gradient. Each logistic
        output counts as two classes; regressed values are drawn to their plain mean. With the
        distance "kl", as in GRAND+, KL(q ‖ p_s) takes the place of the square.
        """
        if self.task == "regression":
            return (views - views.detach().mean(0)).square().mean((0, 2))
        log_p = self._log_chances(views)
        p = log_p.exp()
        sharpened = (p.detach().mean(0).log() / temperature).softmax(-1)
        if distance == "kl":
            return (sharpened.xlogy(sharpened) - sharpened * log_p).sum(-1).mean((0, 2))
        return (p - sharpened).square().sum(-1).mean((0, 2))

    def confidence(self, views: Tensor) -> Tensor:
        """The chance of each row's likeliest class in the views' mean prediction, [rows]."""
        return self._log_chances(views.detach()).exp().mean(0).amax(-1).mean(-1)

    def _log_chances(self, views: Tensor) -> Tensor:
        """[S, rows, questions, classes]."""
        if self.task == "multiclass":
            return views.log_softmax(-1).unsqueeze(-2)
        return F.logsigmoid(torch.stack([views, -views], -1))


def _is_class(output: Tensor, target: Tensor) -> Tensor:
    return (target >= 0) & (target < max(2, output.size(1)))
