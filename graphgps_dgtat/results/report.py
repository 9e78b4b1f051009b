"""An experiment's tables, from its run records alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from graphgps_dgtat.results import tables
from graphgps_dgtat.results.aggregate import spread
from graphgps_dgtat.results.layout import SECONDS, Layout, Row
from graphgps_dgtat.results.paired import Difference, Scores, paired_difference
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.results.summary import PERCENTAGES

QUICK = "Quick check: these scores mean nothing"
_ERRORS = ("mae", "mse", "rmse")
_LOGGED = ("sampled_share", "virtual_share", "distinct_targets")


@dataclass(frozen=True)
class Result:
    """The finished runs of a cell; there is at least one."""

    records: list[Record]
    #: The field of the records to show in place of the test score, if any.
    measure: str

    @property
    def metric(self) -> str:
        return self.measure or self.records[0]["metric"]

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
    def validation(self) -> float | None:
        scale = 100 if self.records[0]["metric"] in PERCENTAGES else 1
        mean = spread(record["scores"]["val"][record["metric"]] for record in self.records)[0]
        return mean and scale * mean

    @property
    def cost(self) -> tuple[int, float]:
        """Parameters, and the seconds of a run."""
        return self.records[0]["parameters"], fmean(r["seconds"] for r in self.records)

    def logged(self, name: str) -> list[float]:
        """What each layer of each run logged under this name, at the best validation epoch."""
        rows = [record["scores"]["val"] for record in self.records]
        return [value for row in rows for key, value in row.items() if key.endswith(f".{name}")]

    def number(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}.{2 if self.metric in PERCENTAGES else 4}f}"

    def shown(self) -> str:
        """``84.10 ± 0.35 (10)``."""
        mean, deviation = spread(self.scores.values())
        if mean is None or deviation is None:
            return "undefined"
        count = len(self.scores)
        return f"{self.number(mean)}{f' ± {self.number(deviation)}' * (count > 1)} ({count})"

    def _score(self, record: Record) -> float | None:
        if self.measure:
            return record[self.measure]
        return record["scores"].get("test", {}).get(self.metric)


def quoted_mean(text: str) -> float | None:
    """The first number of a paper's figure; None for such as ``OOM``."""
    return float(found[0]) if (found := re.match(r"-?\d+(\.\d+)?", text)) else None


class Report:
    """Every record of each cell counts, so that none can be left out for its score."""

    def __init__(self, layout: Layout, store: Store) -> None:
        self.layout = layout
        self.problems = {at: store.problems(slot.cell) for at, slot in layout.slots.items()}
        self.results = {
            at: Result(list(records.values()), layout.measure)
            for at, slot in layout.slots.items()
            if (records := store.records(slot.cell))
        }

    def files(self) -> dict[str, str]:
        """The text of each file, by its name."""
        name, gains = self.layout.name, self._gains()
        latex = [tables.as_latex(table, 2) for table in (self._scores(), gains) if table[1:]]
        files = {
            f"{name}.md": self.markdown(),
            f"{name}.tex": "\n".join(latex),
            f"{name}.csv": tables.as_csv(self._raw_scores()),
        }
        if any(row.against for row in self.layout.rows):
            files[f"{name}-gains.csv"] = tables.as_csv(self._raw_gains())
        return files

    def markdown(self) -> str:
        layout = self.layout
        units = ", ".join(dict.fromkeys(result.label for result in self.results.values()))
        protocol = "" if layout.quick else f" The full protocol has {layout.runs} runs."
        what = (
            f"{'' if layout.measure else 'test '}{units or 'scores'} at the best validation epoch"
        )
        if layout.measure == SECONDS:
            what = "seconds of a run's median training epoch"
        legend = f"Ours: {what}, as mean ± deviation (runs).{protocol}"
        parts = [
            f"{tables.markdown_text(text)}\n" for text in (layout.title, *layout.notes, legend)
        ]
        parts = [f"## {parts[0]}", *parts[1:], tables.as_markdown(self._scores(), 2)]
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

    def _scores(self) -> tables.Table:
        """Our row above the paper's. A single column leaves room for size and time."""
        columns = self.layout.columns
        extra = ["parameters", "s/run"] if len(columns) == 1 else []
        table = [[QUICK if self.layout.quick else "model", "source", *columns, *extra]]
        for row in self.layout.rows:
            ours = [self._shown(row, column) for column in columns]
            if any(ours):
                result, cost = self.results.get((row.label, columns[0])), ["", ""]
                if result:
                    cost = [f"{result.cost[0]:,}", f"{result.cost[1]:.1f}"]
                table.append([row.label, "ours", *ours, *cost[: len(extra)]])
            if row.paper:
                names = ["", "paper"] if any(ours) else [row.label, "paper, quoted only"]
                figures = [row.paper.get(column, "") for column in columns]
                table.append([*names, *figures, *[""] * len(extra)])
        return table

    def _shown(self, row: Row, column: str) -> str:
        at = row.label, column
        if at in self.results:
            return self.results[at].shown() + " incomplete" * bool(self.problems[at])
        return "not run" if at in self.layout.slots else ""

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
        return table

    def _raw_gains(self) -> tables.Table:
        table: list[list] = [
            ["difference", "column", "mean", "low", "high", "pairs", "splits", "paper"]
        ]
        for name, column, _, ours, paper in self._differences():
            ends: list[float | None] = [round(end, 8) for end in _ends(ours)]
            figures = [round(ours.mean, 8), *(ends or [None, None]), ours.pairs, ours.splits]
            table.append([name, column, *figures, paper])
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
                    (-score if result.records[0]["metric"] in _ERRORS else score, row.x, result)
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
