"""The tables of ``reproduce`` and ``compare --paper``: models as rows and data sets as columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from statistics import fmean
from typing import Any

from graphgps_dgtat.results import tables
from graphgps_dgtat.results.layout import Layout, Row
from graphgps_dgtat.results.paired import Difference, differ_in_splits, leaders, paired_difference
from graphgps_dgtat.results.records import device_of
from graphgps_dgtat.results.runs import SECONDS, SMOOTHNESS, Runs, code_of

QUICK = "Quick check: these scores mean nothing"
_PARTS = {"test": "test", "val": "validation"}
#: Marks the runs of a config that has changed since.
_CHANGED = "†"
#: The columns of scores that fit a page side by side, at a size that can be read.
_ACROSS = 5


def quoted_mean(text: str) -> float | None:
    """The first number of a paper's figure; None for such as ``OOM``."""
    return float(found[0]) if (found := re.match(r"-?\d+(\.\d+)?", text)) else None


class Report:
    """Every record of each cell counts, so that none can be left out for its score."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.results = {at: slot.runs for at, slot in layout.slots.items() if slot.runs}
        self._quotes = any(row.paper for row in layout.rows)
        self._names = {row.label: _name(row) for row in layout.rows}
        self._best: set[tuple[str, str]] = set()
        for column in layout.columns:
            if len(rivals := self._column(column)) > 1 and layout.measure != SMOOTHNESS:
                self._best.update(leaders(rivals))

    def files(self) -> dict[str, str]:
        """The text of each file, by its name."""
        name = self.layout.name
        files = {
            f"{name}.md": self.markdown(),
            f"{name}.tex": self._latex(),
            f"{name}.csv": tables.as_csv(tables.of_rows(self._raw_scores())),
        }
        if any(row.against for row in self.layout.rows):
            files[f"{name}-gains.csv"] = tables.as_csv(self._raw_gains())
        if (gains := self._gains())[1:]:
            files[f"{name}-gains.tex"] = tables.as_latex(gains, 2)
        if self.layout.curves:
            files[f"{name}-curves.csv"] = tables.as_csv(self._raw_curves())
        return files

    def _latex(self) -> str:
        """The scores, above a note on what they are."""
        changes = [f"{_CHANGED} {cells}: {keys}." for cells, keys in changes_table(self.layout)[1:]]
        settings = [f"Set in {where}: {keys}." for where, keys in self.layout.settings]
        note = " ".join([*self._notes(), *settings, *changes])
        return tables.as_latex(self._scores(), 1 + self._quotes, note, _ACROSS)

    def markdown(self) -> str:
        title = self.layout.title
        parts = [f"## {tables.markdown_text(title)}\n"] * bool(title)
        parts += [f"{tables.markdown_text(text)}\n" for text in self._notes()]
        parts.append(tables.as_markdown(self._scores(), 1 + self._quotes))
        sections = {
            "Paired differences": (self._gains(), 2),
            f"{_CHANGED} Run with other settings": (changes_table(self.layout), 2),
            "Set beside the configs": ([["in", "settings"], *self.layout.settings], 2),
            "Where attention went, as means over layers and runs": (self._attention(), 2),
            "Chosen on validation, by the runs that the values share": (self._best_of_sweep(), 2),
            "Not run, or incomplete": (self._missing(), 4),
        }
        for heading, (table, names) in sections.items():
            if table[1:]:
                parts += [f"### {heading}\n", tables.as_markdown(table, names)]
        return "\n".join(parts)

    def _column(self, column: str) -> dict[tuple[str, str], Runs]:
        return {at: runs for at, runs in self.results.items() if at[1] == column}

    def _notes(self) -> list[str]:
        """The layout's notes, what the figures are, what made them, and what limits them."""
        layout, notes = self.layout, [self._legend()]
        if counted := _on_columns((at[1], runs.counted) for at, runs in self.results.items()):
            notes.append(f"Each score counts the {_PARTS[layout.measure]} part: {counted}.")
        if uneven := [c for c in layout.columns if differ_in_splits(self._column(c).values())]:
            notes.append(
                f"The rows differ in their splits on {', '.join(uneven)}. A paired difference uses "
                "only the runs that share seed and split."
            )
        if records := [record for runs in self.results.values() for record in runs.records]:
            notes.append(f"Code: {code_of(records)}.")
        # A GPU's times differ, and so do the nodes that the default sampler takes there.
        if gpus := Counter(name for name in map(device_of, records) if name != "cpu"):
            named = ", ".join(f"{name} ({count})" for name, count in sorted(gpus.items()))
            notes.append(f"Runs made on a GPU, of {len(records)} in all: {named}.")
        return [*layout.notes, *notes]

    def _legend(self) -> str:
        layout = self.layout
        units = _on_columns((at[1], runs.label) for at, runs in self.results.items())
        what = f"{_PARTS.get(layout.measure, '')} {units or 'scores'} at the best validation epoch"
        if layout.measure == SECONDS:
            what = "seconds of a run's median training epoch"
        text = f"{'Ours' if self._quotes else 'Shown'}: {what.strip()}, as mean ± deviation (runs)."
        if self._best:
            text += (
                f" Bold: the row{' of ours' * self._quotes} that leads each other one on the runs "
                "that both have, however small its lead."
            )
        if any(slot.changes for slot in layout.slots.values()):
            text += f" {_CHANGED}: run with other settings than the config has now; see below."
        if layout.runs and not layout.quick:
            text += f" The full protocol has {layout.runs} runs."
        return text

    def _scores(self) -> tables.Table:
        """Our row above the paper's. A single column leaves room for size and time."""
        columns, names = self.layout.columns, 1 + self._quotes
        extra = ["parameters", "s/run"] if len(columns) == 1 else []
        table = [[*[QUICK if self.layout.quick else "model", "source"][:names], *columns, *extra]]
        for row in self.layout.rows:
            ours = [self._shown((row.label, column)) for column in columns]
            if any(ours):
                runs = self.results.get((row.label, columns[0]))
                cost = ["", ""]
                if runs and row.scores != "baseline":
                    cost = [runs.parameters, f"{runs.mean_of('seconds'):.1f}"]
                table.append(
                    [*[self._names[row.label], "ours"][:names], *ours, *cost[: len(extra)]]
                )
            if row.paper:
                source = (
                    ["", "paper"] if any(ours) else [self._names[row.label], "paper, quoted only"]
                )
                figures = [row.paper.get(column, "") for column in columns]
                table.append([*source, *figures, *[""] * len(extra)])
        return table

    def _shown(self, at: tuple[str, str]) -> str:
        slot = self.layout.slots.get(at)
        if not (slot and slot.runs):
            return "not run" if slot else ""
        mark = f" {_CHANGED}" if slot.changes else " incomplete" * bool(slot.problems)
        return (tables.Bold if at in self._best else str)(slot.runs.shown() + mark)

    def _raw_scores(self) -> Iterator[dict[str, Any]]:
        names = ["metric", "mean", "deviation", "runs", "validation", "parameters", "seconds"]
        for row in self.layout.rows:
            for column in self.layout.columns:
                slot = self.layout.slots.get((row.label, column))
                figures: dict[str, Any] = {"runs": 0}
                status = [self._shown((row.label, column)) or "quoted only"]
                if runs := slot and slot.runs:
                    numbers = [*runs.spread, len(runs.values), runs.of("val").spread[0]]
                    numbers += [round(runs.mean_of("parameters")), runs.mean_of("seconds")]
                    figures = dict(zip(names, [runs.label, *_rounded(numbers)], strict=True))
                    status = ["quick check"] * self.layout.quick
                if slot and slot.changes:
                    status.append(f"Run with {', '.join(slot.changes)}.")
                yield {
                    **{"row": row.label, "column": column, **dict.fromkeys(names), **figures},
                    "paper": row.paper.get(column),
                    "cell": slot and slot.cell,
                    "status": " ".join([*status, *(slot.problems if slot else [])]),
                    "counted": runs and runs.counted,
                    "code": runs and code_of(runs.records),
                }

    def _differences(self) -> Iterator[tuple[str, str, Runs, Difference, float | None]]:
        """Its name, the column, the first row's runs, our difference, and the paper's."""
        paper = {row.label: row.paper for row in self.layout.rows}
        pairs = [(row.label, other) for row in self.layout.rows for other in row.against]
        for pair, column in product(pairs, self.layout.columns):
            first, second = (self.results.get((label, column)) for label in pair)
            if first and second and (ours := paired_difference(first, second)):
                high, low = (quoted_mean(paper[label].get(column, "")) for label in pair)
                theirs = None if high is None or low is None else round(high - low, 8)
                name = tables.joined(self._names[pair[0]], " minus ", self._names[pair[1]])
                yield name, column, first, ours, theirs

    def _gains(self) -> tables.Table:
        table = [["difference", "data", "mean", "95% interval", "pairs", "splits", "paper"]]
        for name, column, runs, ours, paper in self._differences():
            interval = " to ".join(runs.number(end, "+") for end in ours.interval) or "none"
            figures = [runs.number(ours.mean, "+"), interval, str(ours.pairs), str(ours.splits)]
            table.append([name, column, *figures, "" if paper is None else f"{paper:+g}"])
        return table if self._quotes else [row[:-1] for row in table]

    def _raw_gains(self) -> tables.Table:
        rows = []
        for name, column, _, ours, paper in self._differences():
            low, high = ours.interval or (None, None)
            figures = [ours.mean, low, high, ours.pairs, ours.splits, paper]
            rows.append([name, column, *_rounded(figures)])
        return [["difference", "column", "mean", "low", "high", "pairs", "splits", "paper"], *rows]

    def _raw_curves(self) -> tables.Table:
        results = self.results.items()
        rows = [[*at, *_rounded(point)] for at, runs in results for point in runs.curve]
        return [["row", "column", "epoch", "validation", "deviation"], *rows]

    def _attention(self) -> tables.Table:
        table = [["model", "data", "on sampled, %", "on virtual, %", "distinct targets"]]
        for at, runs in self.results.items() if self.layout.attention else ():
            logged = defaultdict(list)
            for record in runs.records:
                for key, value in record["scores"]["val"].items():
                    logged[key.rpartition(".")[2]].append(value)
            if logged["sampled_share"]:
                shares = [100 * fmean(logged[f"{kind}_share"]) for kind in ("sampled", "virtual")]
                targets = fmean(logged["distinct_targets"])
                table.append([*at, *(f"{share:.1f}" for share in shares), f"{targets:,.0f}"])
        return table

    def _best_of_sweep(self) -> tables.Table:
        layout, sweep = self.layout, self.layout.sweep
        if sweep is None or not sweep.marks:
            return []
        table = [["model", "data", sweep.key, sweep.meaning, "values run", "ours"]]
        for series in dict.fromkeys(row.series for row in layout.rows):
            rows = [row for row in layout.rows if row.series == series]
            for column, mark in sweep.marks.items():
                tried = {r.x: runs for r in rows if (runs := self.results.get((r.label, column)))}
                best = leaders({x: runs.of("val") for x, runs in tried.items()})
                x, score = (str(best[0]), tried[best[0]].shown()) if best else ("no leader", "")
                if tried:
                    count = f"{len(tried)} of {len(sweep.values)}"
                    table.append([series, column, x, f"{mark:g}", count, score])
        return table

    def _missing(self) -> tables.Table:
        rows = [
            [*at, " ".join(slot.problems) or "No run has finished.", slot.command]
            for at, slot in self.layout.slots.items()
            if slot.problems or not slot.runs
        ]
        return [["model", "data", "why", "command"], *rows]


def _name(row: Row) -> str:
    series = tables.Typeset.of(row.series, row.latex) if row.latex else row.series
    return tables.joined(series, row.label.removeprefix(row.series))


def changes_table(layout: Layout) -> list[list[str]]:
    """The runs that had other settings than are asked for now. Equal differences share a line."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (row, column), slot in layout.slots.items():
        if slot.changes:
            cells[", ".join(slot.changes)][row].append(column)
    rows = []
    for changes, where in cells.items():
        alike = defaultdict(list)
        for row, columns in where.items():
            alike[", ".join(columns)].append(row)
        names = (f"{' and '.join(labels)} on {columns}" for columns, labels in alike.items())
        rows.append(["; ".join(names), changes])
    return [["runs of", "had"], *rows]


def _on_columns(texts: Iterable[tuple[str, str]]) -> str:
    """``a`` if all columns have that text, else ``a on Cora, Texas; b on ZINC``."""
    columns = defaultdict(list)
    for column, text in dict.fromkeys(texts):
        columns[text].append(column)
    named = {text: f" on {', '.join(at)}" * (len(columns) > 1) for text, at in columns.items()}
    return "; ".join(text + where for text, where in named.items() if text)


def _rounded(numbers: Iterable[float | None]) -> list[Any]:
    return [number and round(number, 8) for number in numbers]
