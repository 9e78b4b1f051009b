"""The difference between two models that ran on the same seeds and splits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TypeVar

from graphgps_dgtat.results.runs import Runs

Name = TypeVar("Name")


@dataclass(frozen=True)
class Difference:
    mean: float
    #: The ends of the 95% interval; empty where one pair is all there is.
    interval: list[float]
    pairs: int
    splits: int


def paired_difference(first: Runs, second: Runs) -> Difference | None:
    """``first − second`` over the runs that both have, with Student's interval.

    Runs on one split share its luck. So where there are several splits, the mean difference on
    each is one observation; only on a single split does each seed count as one.
    """
    ours, theirs, by_split = dict(first.scores), dict(second.scores), defaultdict(list)
    for run in sorted(ours.keys() & theirs.keys()):
        by_split[run[1]].append(ours[run] - theirs[run])
    groups = list(by_split.values())
    if not groups or first.metric != second.metric:
        return None
    observed = groups[0] if len(groups) == 1 else [fmean(group) for group in groups]
    mean, interval = fmean(observed), []
    if len(observed) > 1:
        from scipy.special import stdtrit  # Student's quantiles; most commands never need SciPy

        margin = float(stdtrit(len(observed) - 1, 0.975)) * stdev(observed) / len(observed) ** 0.5
        interval = [mean - margin, mean + margin]
    return Difference(mean, interval, sum(map(len, groups)), len(groups))


def leaders(rivals: Mapping[Name, Runs]) -> list[Name]:
    """Those that are ahead of each rival, or level with it, on the runs that the two share.

    Means over different runs could contradict the paired difference, so they decide nothing. There
    is no leader if the candidates share no runs, or if each is behind another.
    """
    scored = {name: runs for name, runs in rivals.items() if runs.scores}

    def holds(runs: Runs, other: Runs) -> bool:
        found = paired_difference(runs, other)
        return found is not None and runs.sign * float(runs.number(found.mean)) >= 0

    return [name for name, runs in scored.items() if all(holds(runs, o) for o in scored.values())]


def differ_in_splits(groups: Iterable[Runs]) -> bool:
    """Whether these sets of runs, whose means would stand side by side, saw different splits."""
    return len({frozenset(r["split"]["fingerprint"] for r in runs.records) for runs in groups}) > 1
