"""What validation rows decide once training is over: weights, thresholds and intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

#: The deviation of the prior on a bias, in logits.
_BIAS_DEVIATION = 0.5
#: And that on the sum of a regression's weights. Each expert is a fair guess, so it is near 1.
_SUM_DEVIATION = 0.05


class Stack(NamedTuple):
    #: [experts, outputs] and [outputs]
    weights: Tensor
    bias: Tensor
    #: The negative logarithm of the posterior, but for a constant. Lower is better.
    cost: float


def stack(
    experts: Tensor, base: Tensor, y: Tensor, task: str, priors: Sequence[tuple[float, float]]
) -> Stack:
    """The likeliest weights ≥ 0 and bias in ``base + bias + Σ weights · experts``.

    With one expert this is temperature scaling. The priors matter only where rows are few.

    Args:
        experts: [experts, rows, outputs], as logits or regressed values, less ``base``.
        y: [rows, outputs], with NaN for no label.
        priors: the mean and the deviation of each expert's weight.
    """
    from scipy.optimize import minimize

    count, _, outputs = experts.shape
    columns = 1 if task == "multiclass" else outputs  # classes share their weights
    known, target = ~y.isnan(), y.nan_to_num()
    mean, deviation = torch.tensor(priors, dtype=torch.float64).T[:, :, None]

    def parts(flat: Tensor) -> tuple[Tensor, Tensor]:
        return flat[:-outputs].view(count, columns), flat[-outputs:]

    @torch.enable_grad()
    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        flat = torch.tensor(values, requires_grad=True)
        weights, bias = parts(flat)
        z = base + bias + (weights[:, None] * experts).sum(0)
        if task == "multiclass":
            loss = -(z.log_softmax(1) * target).sum()
        elif task == "regression":
            squares = ((z - target) * known).square().sum(0) + 1e-30
            drift = (weights - mean).sum(0) / _SUM_DEVIATION
            loss = (known.sum(0) * squares.log() + drift.square()).sum() / 2
        else:
            loss = F.binary_cross_entropy_with_logits(z, target, known.double(), reduction="sum")
        prior = ((weights - mean) / deviation).square().sum() + (
            bias / _BIAS_DEVIATION
        ).square().sum()
        total = loss + prior / 2
        return total.item(), torch.autograd.grad(total, flat)[0].numpy()

    start = np.concatenate([mean.expand(count, columns).flatten(), np.zeros(outputs)])
    free = (0, 0) if task == "regression" else (None, None)
    bounds = [(0, None)] * (count * columns) + [free] * outputs
    found = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B")
    weights, bias = parts(torch.from_numpy(found.x))
    return Stack(weights.expand(count, outputs).clone(), bias.clone(), float(found.fun))


def best_thresholds(chances: Tensor) -> list[float]:
    """For each column of calibrated probabilities, the cut with the best mean F1 of yes and no.

    It takes the F1 that the probabilities lead one to expect, which a few labels would only blur.
    Of equally good cuts, that nearest to a half is taken.
    """
    cuts = torch.arange(1, 200, dtype=torch.float64) / 200
    cuts = cuts[(cuts - 0.5).abs().argsort(stable=True)]

    def f1(said: Tensor, true: Tensor) -> Tensor:
        return 2 * (said @ true) / (said.sum(1) + true.sum()).clamp(min=1e-12)

    def best(p: Tensor) -> float:
        yes = (p > cuts[:, None]).double()
        return float(cuts[(f1(yes, p) + f1(1 - yes, 1 - p)).round(decimals=3).argmax()])

    return list(map(best, chances.T))


def conformal_margins(errors: Tensor, coverage: float) -> Tensor:
    """[2, outputs]: what to add to a prediction for the two ends of its interval.

    A new row that is exchangeable with those of ``errors`` [rows, outputs] falls outside with a
    chance of at most 1 − ``coverage``. An output with too few rows to promise that gets NaN.
    """

    def ends(column: Tensor) -> list[float]:
        ordered = column[~column.isnan()].sort().values.tolist()
        outside = math.floor((len(ordered) + 1) * (1 - coverage) / 2 + 1e-9)
        return [ordered[outside - 1], ordered[-outside]] if outside else [math.nan] * 2

    return torch.tensor(list(map(ends, errors.T)), dtype=torch.float64).T
