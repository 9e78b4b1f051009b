"""The difference between two models that ran on the same seeds and splits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from graphgps_dgtat.results.records import Record

#: A score for each run, by its seed and its split's fingerprint.
Scores = Mapping[tuple[int, str], float]


@dataclass(frozen=True)
class Difference:
    mean: float
    #: Half the width of the 95% interval; None where one pair is all there is.
    margin: float | None
    pairs: int
    splits: int


def paired_difference(first: Scores, second: Scores) -> Difference | None:
    """``first − second`` over the runs that both have, with Student's interval.

    Runs on one split share its luck. So where there are several splits, the mean difference on
    each is one observation; only on a single split does each seed count as one.
    """
    by_split = defaultdict(list)
    for run in sorted(first.keys() & second.keys()):
        by_split[run[1]].append(first[run] - second[run])
    groups = list(by_split.values())
    if not groups:
        return None
    observed = groups[0] if len(groups) == 1 else [fmean(group) for group in groups]
    count, margin = len(observed), None
    if count > 1:
        margin = student_95(count - 1) * stdev(observed) / math.sqrt(count)
    return Difference(fmean(observed), margin, sum(map(len, groups)), len(groups))


def differ_in_splits(groups: Iterable[Sequence[Record]]) -> bool:
    """Whether these sets of runs, whose means would stand side by side, saw different splits."""
    seen = {frozenset(record["split"]["fingerprint"] for record in runs) for runs in groups}
    return len(seen) > 1


def student_95(freedom: int) -> float:
    """The t with P(|T| ≤ t) = 0.95. With t = √ν tan θ, the density of θ is ∝ cos^(ν−1) θ."""
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
