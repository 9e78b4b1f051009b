"""The plots of ``compare``, ``reproduce`` and ``bench scale``."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import atomic_path
from graphgps_dgtat.results.bench import MODEL_NAMES, Cost, measured
from graphgps_dgtat.results.layout import Row, Sweep
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.report import QUICK, Report, quoted_mean
from graphgps_dgtat.results.runs import Runs

_INK, _BLUE, _ORANGE, _PALE = "#333333", "#1f6fb2", "#d9730d", "#b8c4cf"
_ACROSS = 4


def save(figure: Figure, *paths: Path) -> None:
    """A PDF embeds its fonts as TrueType, since publishers refuse matplotlib's usual Type 3."""
    for path in paths:
        with atomic_path(path) as scratch, rc_context({"pdf.fonttype": 42}):
            figure.savefig(scratch, dpi=150)


def comparison(folders: Sequence[Runs]) -> Figure:
    """A row of two panels, score and time, for each data set and metric."""
    groups = defaultdict(list)
    for runs in folders:
        scored = runs.of("test" if "test" in runs.parts else "val")
        groups[runs.data, runs.metric, scored.measure].append(scored)
    heights = [0.4 * len(group) + 0.2 for group in groups.values()]
    figure = Figure(figsize=(10, sum(heights) + 0.9 * len(groups)), layout="constrained")
    panels = figure.subplots(
        len(groups), 2, sharey="row", squeeze=False, width_ratios=(2, 1), height_ratios=heights
    )
    for (scores, times), group in zip(panels, groups.values(), strict=True):
        _draw_scores(scores, group)
        seconds = [runs.mean_of("seconds_per_epoch") for runs in group]
        bars = times.barh(range(len(group)), seconds, height=0.5, color=_PALE)
        times.bar_label(bars, fmt="%.3g", padding=3, color=_INK)
        times.margins(x=0.3)
        times.locator_params(axis="x", nbins=4)
        times.set_xlabel("seconds per training epoch")
    return _finished(figure)


def experiment(report: Report) -> Figure:
    """Learning curves, or lines along a sweep, or a dot for each row with the paper's beside it."""
    layout, units = report.layout, {at[1]: _unit(runs) for at, runs in report.results.items()}
    columns = [column for column in layout.columns if column in units]
    across, down = min(len(columns), _ACROSS), math.ceil(len(columns) / _ACROSS)
    lines = layout.curves or layout.sweep is not None
    height = 3.0 if lines else 0.32 * len(layout.rows) + 1
    figure = Figure(figsize=(3.2 * across + 3.5, height * down + 1), layout="constrained")
    panels = figure.subplots(down, across, sharey=not lines, squeeze=False).flatten()
    for axes in panels[len(columns) :]:
        axes.remove()
    for axes, column in zip(panels, columns, strict=False):
        if layout.curves:
            _draw_curves(axes, report, column)
        elif layout.sweep:
            _draw_sweep(axes, report, column, layout.sweep)
            axes.set_ylabel(units[column])
        else:
            _draw_rows(axes, report, column)
            axes.set_xlabel(units[column])
        axes.set_title(column, loc="left", fontweight="bold", parse_math=False)
    warnings = [QUICK] * layout.quick
    if any(slot.changes for slot in layout.slots.values()):
        warnings.append("Some runs had other settings than the config has now: see the table")
    if warnings:  # a title is left to the caption
        figure.suptitle("\n".join(warnings), fontsize="small")
    return _finished(figure)


def scale(runs: Sequence[Record]) -> Figure:
    """Each cost against the graph's size, on logarithmic axes, with a line for each model."""
    titles = "Training step, seconds", "Encodings, seconds", "Added memory, MB"
    figure = Figure(figsize=(11, 4), layout="constrained")
    for name, title, axes in zip(Cost._fields, titles, figure.subplots(1, 3), strict=True):
        _draw_cost(axes, measured(runs), name)
        axes.set_title(title, loc="left", fontweight="bold")
    return _finished(figure)


def _finished(figure: Figure) -> Figure:
    """With light frames, and one legend for all panels."""
    legend: dict[str, Artist] = {}
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=_PALE, alpha=0.3)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(
        legend.values(), legend, loc="outside lower center", ncols=3, frameon=False, handlelength=3
    )
    return figure


def _style(index: int) -> dict[str, Any]:
    """Lines differ in their dashes and markers too, for print without colour."""
    dashes, marker = ("-", "--", ":", "-.")[index % 4], "osD^vPX"[index % 7]
    return {"color": f"C{index}", "linestyle": dashes, "marker": marker, "markersize": 4}


def _name(row: Row, end: str = "") -> str:
    """A row's name as matplotlib reads it: mathematics only where its ``latex`` has some."""
    if not row.latex:
        return (row.series + end).replace("$", r"\$")
    try:
        MathTextParser("path").parse(row.latex)
    except ValueError:
        raise InputError(
            f"Row {row.series}: matplotlib cannot draw {row.latex}. Use plain text, and simple "
            "mathematics between dollar signs."
        ) from None
    return row.latex + end


def _draw_scores(axes: Axes, group: Sequence[Runs]) -> None:
    first = group[0]
    for row, runs in enumerate(group):
        scores, (mean, deviation) = runs.values, runs.spread
        if mean is not None:
            axes.plot(scores, [row] * len(scores), "|", color=_INK, alpha=0.5, markersize=13)
            axes.errorbar(mean, row, xerr=deviation, fmt="o", color=_BLUE, linewidth=2.5)
        at_edge = axes.get_yaxis_transform()
        axes.text(1.02, row, runs.summary, transform=at_edge, va="center", color=_INK)
    names = [f"{runs.name} ({runs.model})" for runs in group]
    axes.set_yticks(range(len(group)), names, parse_math=False)
    axes.set_ylim(len(group) - 0.4, -0.6)
    axes.set_title(first.data, loc="left", fontweight="bold", parse_math=False)
    axes.set_xlabel(f"{first.measure} {first.label}: each run, mean and deviation")


def _unit(runs: Runs) -> str:
    return {"test": "test ", "val": "validation "}.get(runs.measure, "") + runs.label


def _draw_rows(axes: Axes, report: Report, column: str) -> None:
    rows = report.layout.rows
    for y, row in enumerate(rows):
        result = report.results.get((row.label, column))
        mean, deviation = result.spread if result else (None, None)
        if mean is not None:
            axes.errorbar(mean, y, xerr=deviation, fmt="o", c=_BLUE, label="ours ± deviation")
        elif (row.label, column) in report.layout.slots:
            axes.text(0.02, y, "not run", transform=axes.get_yaxis_transform(), va="center")
        if (quoted := quoted_mean(row.paper.get(column, ""))) is not None:
            axes.plot(quoted, y, "D", color=_ORANGE, fillstyle="none", label="paper")
    axes.set_yticks(
        range(len(rows)), [_name(row, row.label.removeprefix(row.series)) for row in rows]
    )
    axes.set_ylim(len(rows) - 0.4, -0.6)


def _draw_curves(axes: Axes, report: Report, column: str) -> None:
    for index, row in enumerate(report.layout.rows):
        if (result := report.results.get((row.label, column))) and (curve := result.curve):
            epochs, means, deviations = np.array(curve).T
            name = _name(row, row.label.removeprefix(row.series))
            axes.plot(epochs, means, label=name, markevery=0.2, **_style(index))
            band = means - deviations, means + deviations
            axes.fill_between(epochs, *band, color=f"C{index}", alpha=0.2, linewidth=0)
            axes.set_ylabel(_unit(result.of("val")))
    axes.set_xlabel("epoch")


def _draw_sweep(axes: Axes, report: Report, column: str, sweep: Sweep) -> None:
    rows = report.layout.rows
    for index, (series, name) in enumerate({row.series: _name(row) for row in rows}.items()):
        points = [
            (row.x, *result.spread)
            for row in rows
            if row.series == series and (result := report.results.get((row.label, column)))
            if result.scores
        ]
        if points:
            x, means, deviations = zip(*points, strict=True)
            axes.errorbar(x, means, yerr=deviations, label=name, **_style(index))
    if column in sweep.marks:
        label = f"{sweep.meaning} (where in range)".replace("$", r"\$")
        axes.axvline(sweep.marks[column], color=_INK, linestyle="--", linewidth=1, label=label)
    axes.set_xlim(0, sweep.values[-1] + 1)
    axes.set_xticks(sweep.values)
    axes.set_xlabel(sweep.key)


def _draw_cost(axes: Axes, cells: list[Record], name: str) -> None:
    lines: dict[str, dict[int, float]] = {}
    for cell in cells:
        if value := getattr(Cost.of(cell), name):
            lines.setdefault(cell["model"], {})[cell["nodes"]] = value
    for model, line in lines.items():
        style = _style([*MODEL_NAMES].index(model))
        axes.plot(list(line), list(line.values()), label=MODEL_NAMES[model], **style)
    sizes = sorted({cell["nodes"] for cell in cells})
    if lines:
        nodes, value = max(next(iter(lines.values())).items())
        guide = [value * size / nodes for size in sizes]
        axes.plot(sizes, guide, "--", color=_PALE, zorder=0, label="linear growth")
    axes.set(xscale="log", yscale="log", xlabel="nodes of a generated graph with hubs")
    axes.set_xticks(sizes)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
