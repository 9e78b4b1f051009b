"""Learning curves: a run's validation score against the epoch, short enough for its record."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean, pstdev

from graphgps_dgtat.results.aggregate import read_stats
from graphgps_dgtat.results.runs import Runs

#: The record's field, which holds pairs of finished epochs and score.
CURVE = "validation_curve"
_POINTS = 50


def curve_of_run(folder: Path, metric: str, max_epoch: int) -> list[tuple[int, float]]:
    """The last evaluation in each fiftieth of the schedule, from the run's own folder.

    The stretches depend on the schedule alone, so that the runs of a cell share their epochs.
    """
    last = {
        row["epoch"] * _POINTS // max_epoch: (row["epoch"] + 1, row[metric])
        for row in read_stats(folder / "val" / "stats.json")
        if row[metric] is not None
    }
    return list(last.values())


def mean_curve(runs: Runs) -> list[tuple[int, float, float]]:
    """Epoch, mean and deviation, at the epochs that every run with a curve has."""
    curves = [record[CURVE] for record in runs.records if CURVE in record]
    scores, scale = defaultdict(list), runs.of("val").scale
    for curve in curves:
        for epoch, score in curve:
            scores[epoch].append(scale * score)
    return [(at, fmean(of), pstdev(of)) for at, of in scores.items() if len(of) == len(curves)]
