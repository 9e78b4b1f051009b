"""What a set of runs comes to: mean, deviation, size and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.aggregate import spread
from graphgps_dgtat.results.records import Record

#: Scores that are stored as fractions and shown as percentages.
PERCENTAGES = frozenset({"accuracy", "accuracy-SBM", "auc", "ap", "f1", "precision", "recall"})


@dataclass(frozen=True)
class Summary:
    """The runs of one experiment, by one metric."""

    name: str
    model: str
    dataset: str
    metric: str
    runs: int
    #: For each split, the score of every run in which it is defined.
    scores: dict[str, list[float]]
    parameters: int
    #: Means over the runs: a whole run with its evaluation, and one epoch of training alone.
    seconds: float
    seconds_per_epoch: float

    @property
    def scale(self) -> int:
        """What scores are multiplied by to be shown."""
        return 100 if self.metric in PERCENTAGES else 1

    @property
    def label(self) -> str:
        return f"{self.metric} (%)" if self.metric in PERCENTAGES else self.metric

    def shown(self, split: str) -> str:
        """``84.10 ± 0.35``; a single run has no deviation to show."""
        scores = [score * self.scale for score in self.scores.get(split, [])]
        mean, deviation = spread(scores)
        if mean is None:
            return "undefined" if split in self.scores else "-"
        style = ".2f" if self.metric in PERCENTAGES else ".2e" if 0 < abs(mean) < 1e-3 else ".4f"
        return f"{mean:{style}} ± {deviation:{style}}" if len(scores) > 1 else f"{mean:{style}}"


def summarize(name: str, records: Sequence[Record], metric: str | None = None) -> Summary:
    """Sum up the records of one experiment, by the metric that it was judged by unless told."""
    first = records[0]
    metric = metric or first["metric"]
    if metric not in first["scores"]["val"]:
        known = ", ".join(key for key in first["scores"]["val"] if key not in ("epoch", "lr"))
        raise InputError(f"{name} has no score '{metric}'. It has {known}.")
    scores: dict[str, list[float]] = {}
    for record in records:
        for split, row in record["scores"].items():
            if metric in row:
                scores.setdefault(split, []).extend([] if row[metric] is None else [row[metric]])
    return Summary(
        name=name,
        model=first["model"],
        dataset=first["data"]["name"],
        metric=metric,
        runs=len(records),
        scores=scores,
        parameters=first["parameters"],
        seconds=fmean(record["seconds"] for record in records),
        seconds_per_epoch=fmean(record["seconds_per_epoch"] for record in records),
    )


def run_line(record: Record) -> str:
    """One finished run, for the log."""
    summary = summarize(record["name"], [record])
    return (
        f"Run {record['run']}: {_scores(summary)}; best at epoch {record['best_epoch']} "
        f"of {record['epochs']}, in {record['seconds']:.1f} s"
    )


def closing_lines(records: Sequence[Record]) -> str:
    """All runs of an experiment, for the end of the log."""
    summary = summarize(records[0]["name"], records)
    memory = max(record["peak_memory"] for record in records)
    return (
        f"{summary.model} on {summary.dataset}, {summary.runs} run{'s' * (summary.runs > 1)}, "
        f"scored at the best validation epoch\n"
        f"  {_scores(summary)}\n"
        f"  {summary.parameters:,} parameters, {summary.seconds:.1f} s a run, "
        f"{summary.seconds_per_epoch:.3g} s a training epoch, {memory / 1e9:.2f} GB at the peak"
    )


def _scores(summary: Summary) -> str:
    parts = [f"{split} {summary.shown(split)}" for split in summary.scores]
    return f"{summary.label} {', '.join(parts)}"
