"""What a set of runs comes to. Every table, plot and log line takes its figures from here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from statistics import fmean, pstdev

from graphgps_dgtat.results.aggregate import spread
from graphgps_dgtat.results.records import Record

PARTS = ("train", "val", "test")
#: Fields of a record that a table can show in place of a score.
SMOOTHNESS, SECONDS = "smoothness", "seconds_per_epoch"
#: The field that holds a run's learning curve: pairs of finished epochs and validation score.
CURVE = "validation_curve"
#: Where a record keeps the scores of its simple baseline, and of its network without known labels.
OTHER_SCORES = {"baseline": ("baseline", "scores"), "network": ("network",)}
#: Scores that are stored as fractions and shown as percentages.
_PERCENTAGES = frozenset({"accuracy", "accuracy-SBM", "auc", "ap", "f1", "precision", "recall"})
_PERCENTAGES |= {"hits@20", "hits@50", "hits@100"}
_LOWER_IS_BETTER = frozenset({"mae", "mse", "rmse", "loss", SECONDS})


@dataclass(frozen=True)
class Runs:
    """At least one finished run of a model on a data set. Each may have had its own recipe."""

    records: Sequence[Record]
    #: One of ``PARTS`` for that part's score, or else a field of the records.
    measure: str = "test"
    name: str = ""

    def of(self, measure: str) -> "Runs":
        return replace(self, measure=measure)

    def scored_by(self, *path: str) -> "Runs | None":
        """The runs that hold other scores under ``path``, with those in place of their own."""
        kept = [r | {"scores": reduce(getitem, path, r)} for r in self.records if path[0] in r]
        return replace(self, records=kept) if kept else None

    def judged_by(self, metric: str | None) -> "Runs":
        """Showing another of the recorded metrics, at the epochs that the runs chose."""
        shown = {"metric": metric} if metric else {}
        return replace(self, records=[record | shown for record in self.records])

    @property
    def model(self) -> str:
        return self.records[0]["model"]

    @property
    def data(self) -> str:
        return self.records[0]["data"]["name"]

    @property
    def parts(self) -> list[str]:
        """Those that were scored."""
        scored = [(part, row) for record in self.records for part, row in record["scores"].items()]
        return list(dict.fromkeys(part for part, row in scored if self.metric in row))

    @property
    def metric(self) -> str:
        return self.records[0]["metric"] if self.measure in PARTS else self.measure

    @property
    def scale(self) -> int:
        """What scores are multiplied by to be shown."""
        return 100 if self.metric in _PERCENTAGES else 1

    @property
    def sign(self) -> int:
        """1 if higher is better, else -1."""
        return -1 if self.metric in _LOWER_IS_BETTER else 1

    @property
    def label(self) -> str:
        return f"{self.metric} (%)" if self.scale > 1 else self.metric

    @property
    def scores(self) -> list[tuple[tuple[int, str], float]]:
        """The seed and split of each run whose score is defined, and that score as it is shown."""
        return [
            ((record["seed"], record["split"]["fingerprint"]), self.scale * score)
            for record in self.records
            if (score := self._score(record)) is not None
        ]

    @property
    def values(self) -> list[float]:
        return [score for _, score in self.scores]

    @property
    def spread(self) -> tuple[float, float] | tuple[None, None]:
        return spread(self.values)

    @property
    def curve(self) -> list[tuple[int, float, float]]:
        """Epoch, mean and deviation, at the epochs that every run with a curve has."""
        curves = [record[CURVE] for record in self.records if CURVE in record]
        scores, scale = defaultdict(list), self.of("val").scale
        for epoch, score in (point for curve in curves for point in curve):
            scores[epoch].append(scale * score)
        return [(at, fmean(of), pstdev(of)) for at, of in scores.items() if len(of) == len(curves)]

    def mean_of(self, field: str) -> float:
        return fmean(record[field] for record in self.records)

    @property
    def parameters(self) -> str:
        return _span(record["parameters"] for record in self.records)

    @property
    def counted(self) -> str:
        """The rows that the score counts, such as ``1,000 nodes``; empty if that is not known."""
        splits = [record["split"] for record in self.records]
        sizes = [size for split in splits if (size := split.get("sizes", {}).get(self.measure))]
        return f"{_span(sizes)} {splits[0].get('unit', 'rows')}" if sizes else ""

    def number(self, value: float, sign: str = "") -> str:
        """Two decimals for percentages, and four for the rest unless the mean is tiny."""
        if self.scale == 1 and 0 < abs(self.spread[0] or 0) < 1e-3:
            return f"{value:{sign}.2e}"
        digits = 2 if self.scale > 1 else 4
        return f"{round(value, digits) + 0.0:{sign}.{digits}f}"  # adding 0.0 turns -0.0 into 0.0

    @property
    def summary(self) -> str:
        """``84.10 ± 0.35``; a single run has no deviation to show."""
        mean, deviation = self.spread
        if mean is None or deviation is None:
            return "-" if self.measure in PARTS and self.measure not in self.parts else "undefined"
        return self.number(mean) + f" ± {self.number(deviation)}" * (len(self.values) > 1)

    def shown(self) -> str:
        """``84.10 ± 0.35 (10)``."""
        return f"{self.summary} ({len(self.values)})" if self.values else "undefined"

    def _score(self, record: Record) -> float | None:
        if self.measure not in PARTS:
            return record[self.measure]
        return record["scores"].get(self.measure, {}).get(self.metric)


def code_of(records: Iterable[Record]) -> str:
    """The commits and versions that made these runs, with the runs of each if there are several."""

    def name(record: Record) -> str:
        version = record.get("versions", {}).get("graphgps_dgtat")
        commit = (record.get("commit") or "")[:7] or "no commit recorded"
        commit += " with uncommitted changes" * bool(record.get("modified"))
        return f"version {version}, {commit}" if version else commit

    counts = sorted(Counter(map(name, records)).items())
    if len(counts) == 1:
        return counts[0][0]
    return "; ".join(f"{text} ({count} run{'s' * (count > 1)})" for text, count in counts)


def _span(numbers: Iterable[int]) -> str:
    ordered = sorted(numbers)
    return " to ".join(f"{end:,}" for end in dict.fromkeys([ordered[0], ordered[-1]]))
