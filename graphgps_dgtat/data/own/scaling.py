"""Numbers at the size that a network needs.

A feature is bounded, then standardised or, if skewed, made normal. A target may get an offset, or
be learned on a logarithmic scale.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor

#: A column is skewed if one tail is this many times as long as the other, from the median,
_LOPSIDED = 2.5
#: or if both together are this many times the interquartile range. A normal one's are 3.4.
_HEAVY = 6
#: The quantiles that are stored, evenly spaced in their normal scores so as to resolve the tails.
_KNOTS = ndtr(np.linspace(-4, 4, 129))


def fit_numbers(values: np.ndarray, standardize: bool) -> dict[str, Any]:
    """What the training rows' ``values`` teach, of which NaN are gaps and some are known."""
    known = np.sort(values[~np.isnan(values)])
    low, high = bounds_of(known, tail=0.01, margin=1)
    usual = known[(low <= known) & (known <= high)]
    # Indicators, shares and embeddings are already of the right size, and zeros keep them sparse.
    small = np.abs(usual).max() <= 1
    mean, scaled = float(usual.mean()), standardize and not small
    step = {
        "bounds": [min(low, -1.0), max(high, 1.0)] if small else [low, high],
        "fill": mean,
        "flag_missing": len(known) < len(values),
        "center": mean if scaled else 0.0,
        "scale": (float(usual.std()) if np.ptp(usual) else abs(mean)) if scaled else 1.0,
    }
    return step | _fit_quantiles(known) if scaled and _is_skewed(known) else step


def scale_numbers(values: np.ndarray, step: dict[str, Any]) -> np.ndarray:
    """The feature, for values within the bounds and without gaps."""
    if "quantiles" in step:
        values = np.interp(values, step["quantiles"], step["scores"])
    return (values - step["center"]) / step["scale"]


def _is_skewed(ordered: np.ndarray) -> bool:
    if len(ordered) < 50 or len(np.unique(ordered)) <= 10:
        return False
    (low, high), quartiles = _inner(ordered, 0.01, 10), np.quantile(ordered, [0.25, 0.5, 0.75])
    short, long = sorted([quartiles[1] - low, high - quartiles[1]])
    return bool(long > _LOPSIDED * short or high - low > _HEAVY * np.ptp(quartiles))


def _fit_quantiles(ordered: np.ndarray) -> dict[str, Any]:
    """A value's score is Φ⁻¹ of its mid-rank. A long tail is no mistake, so bounds are wide."""
    knots = np.unique(np.quantile(ordered, _KNOTS, method="nearest"))
    ranks = ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")
    scores = ndtri(ranks / (2 * len(ordered)))
    normal, median = np.interp(ordered, knots, scores), float(np.median(ordered))
    unit = np.median(np.abs(ordered[ordered != median] - median))
    ends = bounds_of(np.arcsinh((ordered - median) / unit), tail=0.01, margin=0.5)
    return {
        "bounds": (median + unit * np.sinh(ends)).tolist(),
        "fill": median,
        "quantiles": knots.tolist(),
        "scores": scores.tolist(),
        "center": float(normal.mean()),
        "scale": float(normal.std()),
    }


def knee_of(targets: np.ndarray) -> float:
    """For targets of many orders of magnitude, the k with which asinh(y / k) is learned; else 0.

    That is a logarithm above k, and linear below it, so zeros and negative values are allowed.
    Targets on both sides of 0 can have a small median by chance, so their spread counts too.
    """
    values = targets[np.isfinite(targets) & (targets != 0)]
    if len(values) < 50:
        return 0.0
    sizes, (low, high) = np.sort(np.abs(values)), np.quantile(values, [0.25, 0.75])
    median = float(np.median(sizes))
    return median / 4 if _inner(sizes, 0.01, 10)[1] > 8 * max(median, high - low) else 0.0


def in_model_units(values: Tensor, schema: Mapping[str, Any]) -> Tensor:
    """Targets ``[rows, columns]`` as a data set's ``y`` holds them."""
    recipe = schema.get("labels", {})
    if "offset" in recipe:
        values = values - torch.tensor(recipe["offset"], dtype=torch.float64)
    if "knees" in recipe:
        knees = torch.tensor(recipe["knees"], dtype=torch.float64)
        values = torch.where(knees > 0, (values / knees).asinh(), values)
    return values


def in_users_units(values: Tensor, schema: Mapping[str, Any]) -> Tensor:
    """The reverse, for targets or outputs; in 64 bits if it changes them."""
    recipe = schema.get("labels", {})
    if "knees" in recipe:
        knees = torch.tensor(recipe["knees"], dtype=torch.float64)
        values = torch.where(knees > 0, values.double().sinh() * knees, values)
    if "offset" in recipe:
        values = values + torch.tensor(recipe["offset"], dtype=torch.float64)
    return values


def bounds_of(values: np.ndarray, *, tail: float, margin: float) -> tuple[float, float]:
    """The range of the finite ``values`` without a ``tail`` at each end, made wider on both sides.

    Args:
        tail: a share of the values; at least one of them, if there are ten or more.
        margin: what is added on each side, as a multiple of that range.
    """
    values = np.sort(values[np.isfinite(values)])
    low, high = _inner(values, tail, least=10)
    if low == high and len(others := values[values != low]) > 2:  # as in sparse counts
        ends = _inner(others, tail, least=3)
        low, high = min(low, ends[0]), max(high, ends[1])
    width = (high - low) or max(1.0, abs(low))
    return low - margin * width, high + margin * width


def _inner(ordered: np.ndarray, tail: float, least: int) -> tuple[float, float]:
    cut = int(np.ceil(tail * len(ordered))) if len(ordered) >= least else 0
    return float(ordered[cut]), float(ordered[-1 - cut])
