"""The tables of ``reproduce`` and ``compare``, from run records alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from graphgps_dgtat.results import tables
from graphgps_dgtat.results.aggregate import spread
from graphgps_dgtat.results.curves import mean_curve
from graphgps_dgtat.results.layout import SECONDS, SMOOTHNESS, VALIDATION, Layout, Row
from graphgps_dgtat.results.paired import Difference, Scores, differ_in_splits, paired_difference
from graphgps_dgtat.results.records import Record, device_of
from graphgps_dgtat.results.summary import PERCENTAGES

QUICK = "Quick check: these scores mean nothing"
_LOWER_IS_BETTER = ("mae", "mse", "rmse", "loss", SECONDS)
#: The measures that are scores, and the part of the split that each is of.
_PARTS = {"": "test", VALIDATION: "val"}
_LOGGED = ("sampled_share", "virtual_share", "distinct_targets")


@dataclass(frozen=True)
class Result:
    """The finished runs of a cell; there is at least one."""

    records: list[Record]
    #: One of ``MEASURES``, or empty for the test score.
    measure: str

    @property
    def metric(self) -> str:
        return self.measure if self.measure not in _PARTS else self.records[0]["metric"]

    @property
    def label(self) -> str:
        return f"{self.metric} (%)" if self.metric in PERCENTAGES else self.metric

    @property
    def scores(self) -> Scores:
        """In the paper's units: percentages where it prints those."""
        scale = 100 if self.metric in PERCENTAGES else 1
        return {
            (record["seed"], record["split"]["fingerprint"]): scale * score
            for record in self.records
            if (score := self._score(record)) is not None
        }

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())

    @property
    def validation(self) -> float | None:
        scale = 100 if self.records[0]["metric"] in PERCENTAGES else 1
        mean = spread(record["scores"]["val"][record["metric"]] for record in self.records)[0]
        return mean and scale * mean

    @property
    def cost(self) -> tuple[int, float]:
        """Parameters, and the seconds of a run."""
        return self.records[0]["parameters"], fmean(r["seconds"] for r in self.records)

    @property
    def curve(self) -> list[tuple[int, float, float]]:
        """The epoch, and the mean and deviation of the validation score."""
        return mean_curve(self.records, 100 if self.records[0]["metric"] in PERCENTAGES else 1)

    def logged(self, name: str) -> list[float]:
        """What each layer of each run logged under this name, at the best validation epoch."""
        rows = [record["scores"]["val"] for record in self.records]
        return [value for row in rows for key, value in row.items() if key.endswith(f".{name}")]

    def number(self, value: float, sign: str = "") -> str:
        digits = 2 if self.metric in PERCENTAGES else 4
        return f"{round(value, digits) + 0.0:{sign}.{digits}f}"  # adding 0.0 turns -0.0 into 0.0

    def shown(self) -> str:
        """``84.10 ± 0.35 (10)``."""
        mean, deviation = spread(self.scores.values())
        if mean is None or deviation is None:
            return "undefined"
        count = len(self.scores)
        return f"{self.number(mean)}{f' ± {self.number(deviation)}' * (count > 1)} ({count})"

    def _score(self, record: Record) -> float | None:
        if self.measure not in _PARTS:
            return record[self.measure]
        return record["scores"].get(_PARTS[self.measure], {}).get(self.metric)


def quoted_mean(text: str) -> float | None:
    """The first number of a paper's figure; None for such as ``OOM``."""
    return float(found[0]) if (found := re.match(r"-?\d+(\.\d+)?", text)) else None


class Source(Protocol):
    """Where the records of a table's cells are kept, such as a ``Store``."""

    def records(self, cell: str) -> dict[int, Record]: ...

    def problems(self, cell: str) -> list[str]: ...


class Report:
    """Every record of each cell counts, so that none can be left out for its score."""

    def __init__(self, layout: Layout, store: Source) -> None:
        self.layout = layout
        self.problems = {at: store.problems(slot.cell) for at, slot in layout.slots.items()}
        self.results = {
            at: Result(list(records.values()), layout.measure)
            for at, slot in layout.slots.items()
            if (records := store.records(slot.cell))
        }

    def files(self) -> dict[str, str]:
        """The text of each file, by its name."""
        name = self.layout.name
        files = {
            f"{name}.md": self.markdown(),
            f"{name}.tex": self.latex(),
            f"{name}.csv": tables.as_csv(self._raw_scores()),
        }
        if any(row.against for row in self.layout.rows):
            files[f"{name}-gains.csv"] = tables.as_csv(self._raw_gains())
        if self.layout.curves:
            files[f"{name}-curves.csv"] = tables.as_csv(self._raw_curves())
        return files

    def latex(self) -> str:
        """The scores, above a note on what they are, and any paired differences."""
        parts = [tables.as_latex(self._scores(), self._names, " ".join(self._notes()))]
        if (gains := self._gains())[1:]:
            parts.append(tables.as_latex(gains, 2))
        return "\n".join(parts)

    def markdown(self) -> str:
        title = self.layout.title
        parts = [f"## {tables.markdown_text(title)}\n"] * bool(title)
        parts += [f"{tables.markdown_text(text)}\n" for text in self._notes()]
        parts.append(tables.as_markdown(self._scores(), self._names))
        sections = {
            "Paired differences": (self._gains(), 2),
            "Where attention went, as means over layers and runs": (self._attention(), 2),
            "Chosen on validation": (self._best_of_sweep(), 2),
            "Not run, or incomplete": (self._missing(), 4),
        }
        for heading, (table, names) in sections.items():
            if table[1:]:
                parts += [f"### {heading}\n", tables.as_markdown(table, names)]
        return "\n".join(parts)

    @property
    def _quotes(self) -> bool:
        return any(row.paper for row in self.layout.rows)

    @property
    def _names(self) -> int:
        """The columns before the scores: the model, and the source if a paper is quoted."""
        return 1 + self._quotes

    def _column(self, column: str) -> list[Result]:
        return [result for at, result in self.results.items() if at[1] == column]

    def _notes(self) -> list[str]:
        """The layout's notes, what the figures are, and where the rows cannot be compared."""
        layout, units, uneven = self.layout, defaultdict(list), []
        for column in layout.columns:
            results = self._column(column)
            for label in dict.fromkeys(result.label for result in results):
                units[label].append(column)
            if differ_in_splits(result.records for result in results):
                uneven.append(column)
        named = [unit + f" on {', '.join(at)}" * (len(units) > 1) for unit, at in units.items()]
        what = f"{'; '.join(named) or 'scores'} at the best validation epoch"
        if layout.measure == SECONDS:
            what = "seconds of a run's median training epoch"
        part = f"{layout.measure or 'test'} " * (layout.measure in _PARTS)
        legend = f"{'Ours' if self._quotes else 'Shown'}: {part}{what}"
        legend += ", as mean ± deviation (runs)."
        if any(self._best(column) is not None for column in layout.columns):
            legend += f" Bold: the best mean{' of ours' * self._quotes}, however small its lead."
        if layout.runs and not layout.quick:
            legend += f" The full protocol has {layout.runs} runs."
        warning = f"The rows differ in their splits on {', '.join(uneven)}."
        warning += " A paired difference uses only the runs that share seed and split."
        return [*layout.notes, legend, *self._devices(), *[warning] * bool(uneven)]

    def _devices(self) -> list[str]:
        """A note on the GPUs, if any: their times differ, and so do the default sampler's picks."""
        runs = [record for result in self.results.values() for record in result.records]
        gpus = Counter(name for name in map(device_of, runs) if name != "cpu")
        named = ", ".join(f"{name} ({count})" for name, count in sorted(gpus.items()))
        return [f"Runs made on a GPU, of {len(runs)} in all: {named}."] if gpus else []

    def _best(self, column: str) -> str | None:
        """The best mean among rivals, as it is printed, so that rows that look equal tie."""
        results = [result for result in self._column(column) if result.scores]
        if len(results) < 2 or self.layout.measure == SMOOTHNESS:
            return None
        choose = min if results[0].metric in _LOWER_IS_BETTER else max
        return results[0].number(choose(result.mean for result in results))

    def _scores(self) -> tables.Table:
        """Our row above the paper's. A single column leaves room for size and time."""
        columns, names = self.layout.columns, self._names
        extra = ["parameters", "s/run"] if len(columns) == 1 else []
        table = [[*[QUICK if self.layout.quick else "model", "source"][:names], *columns, *extra]]
        best = {column: self._best(column) for column in columns}
        for row in self.layout.rows:
            ours = [self._shown(row, column, best[column]) for column in columns]
            if any(ours):
                result, cost = self.results.get((row.label, columns[0])), ["", ""]
                if result:
                    cost = [f"{result.cost[0]:,}", f"{result.cost[1]:.1f}"]
                table.append([*[row.label, "ours"][:names], *ours, *cost[: len(extra)]])
            if row.paper:
                source = ["", "paper"] if any(ours) else [row.label, "paper, quoted only"]
                figures = [row.paper.get(column, "") for column in columns]
                table.append([*source, *figures, *[""] * len(extra)])
        return table

    def _shown(self, row: Row, column: str, best: str | None = None) -> str:
        at = row.label, column
        if at not in self.results:
            return "not run" if at in self.layout.slots else ""
        text = self.results[at].shown() + " incomplete" * bool(self.problems[at])
        return tables.Bold(text) if text.split()[0] == best else text

    def _raw_scores(self) -> tables.Table:
        header = ["row", "column", "metric", "mean", "deviation", "runs", "validation"]
        table: list[list] = [[*header, "parameters", "seconds", "paper", "cell", "status"]]
        for row in self.layout.rows:
            for column in self.layout.columns:
                at = row.label, column
                figures: list[str | float | None] = [None, None, None, 0, None, None, None]
                slot, status = self.layout.slots.get(at), self._shown(row, column) or "quoted only"
                if result := self.results.get(at):
                    numbers = [*spread(result.scores.values()), len(result.scores)]
                    numbers += [result.validation, *result.cost]
                    figures = [result.label, *(n and round(n, 8) for n in numbers)]
                    status = "quick check" if self.layout.quick else ""
                status = " ".join([status, *self.problems.get(at, [])]).strip()
                table.append([*at, *figures, row.paper.get(column), slot and slot.cell, status])
        return table

    def _differences(self) -> Iterator[tuple[str, str, Result, Difference, float | None]]:
        """Its name, the column, the first result, our difference, and the paper's."""
        rows = {row.label: row for row in self.layout.rows}
        pairs = [(row, rows[label]) for row in rows.values() for label in row.against]
        for row, other in pairs:
            for column in self.layout.columns:
                first, second = (self.results.get((r.label, column)) for r in (row, other))
                if first and second and (ours := paired_difference(first.scores, second.scores)):
                    high, low = (quoted_mean(r.paper.get(column, "")) for r in (row, other))
                    paper = None if high is None or low is None else round(high - low, 8)
                    yield f"{row.label} minus {other.label}", column, first, ours, paper

    def _gains(self) -> tables.Table:
        table = [["difference", "data", "mean", "95% interval", "pairs", "splits", "paper"]]
        for name, column, result, ours, paper in self._differences():
            interval = " to ".join(result.number(end, "+") for end in _ends(ours)) or "none"
            figures = [result.number(ours.mean, "+"), interval, str(ours.pairs), str(ours.splits)]
            table.append([name, column, *figures, "" if paper is None else f"{paper:+g}"])
        return table if self._quotes else [row[:-1] for row in table]

    def _raw_gains(self) -> tables.Table:
        table: list[list] = [
            ["difference", "column", "mean", "low", "high", "pairs", "splits", "paper"]
        ]
        for name, column, _, ours, paper in self._differences():
            ends: list[float | None] = [round(end, 8) for end in _ends(ours)]
            figures = [round(ours.mean, 8), *(ends or [None, None]), ours.pairs, ours.splits]
            table.append([name, column, *figures, paper])
        return table

    def _raw_curves(self) -> tables.Table:
        table: list[list] = [["row", "column", "epoch", "validation", "deviation"]]
        for at, result in self.results.items():
            table += [[*at, *(round(number, 8) for number in point)] for point in result.curve]
        return table

    def _attention(self) -> tables.Table:
        table = [["model", "data", "on sampled, %", "on virtual, %", "distinct targets"]]
        for at, result in self.results.items() if self.layout.attention else ():
            sampled, virtual, targets = map(result.logged, _LOGGED)
            if sampled:
                shares = [f"{100 * fmean(share):.1f}" for share in (sampled, virtual)]
                table.append([*at, *shares, f"{fmean(targets):,.0f}"])
        return table

    def _best_of_sweep(self) -> tables.Table:
        layout, sweep = self.layout, self.layout.sweep
        if sweep is None or not sweep.marks:
            return []
        table = [["model", "data", sweep.key, sweep.meaning, "values run", "ours"]]
        for series in dict.fromkeys(row.series for row in layout.rows):
            for column, mark in sweep.marks.items():
                tried = [
                    (
                        -score if result.records[0]["metric"] in _LOWER_IS_BETTER else score,
                        row.x,
                        result,
                    )
                    for row in layout.rows
                    if row.series == series and (result := self.results.get((row.label, column)))
                    if (score := result.validation) is not None
                ]
                if tried:
                    _, x, best = max(tried, key=lambda item: item[0])
                    count = f"{len(tried)} of {len(sweep.values)}"
                    table.append([series, column, str(x), f"{mark:g}", count, best.shown()])
        return table

    def _missing(self) -> tables.Table:
        rows = [
            [*at, " ".join(self.problems[at]) or "No run has finished.", slot.command]
            for at, slot in self.layout.slots.items()
            if self.problems[at] or at not in self.results
        ]
        return [["model", "data", "why", "command"], *rows]


def _ends(difference: Difference) -> list[float]:
    margin = difference.margin
    return [] if margin is None else [difference.mean - margin, difference.mean + margin]
