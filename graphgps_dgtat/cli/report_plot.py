"""The plot of ``dgtat reproduce``: a panel for each column that has results."""

import math
from typing import TYPE_CHECKING

import numpy as np

from graphgps_dgtat.results.curves import mean_curve
from graphgps_dgtat.results.layout import Sweep
from graphgps_dgtat.results.report import QUICK, Report, quoted_mean
from graphgps_dgtat.results.runs import Runs

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INK, _BLUE, _ORANGE, _PALE = "#333333", "#1f6fb2", "#d9730d", "#b8c4cf"
_ACROSS = 4


def draw(report: Report) -> "Figure":
    """Learning curves, or lines along a sweep, or a dot for each row with the paper's beside it."""
    from matplotlib.figure import Figure

    layout, units = report.layout, {at[1]: _unit(runs) for at, runs in report.results.items()}
    columns = [column for column in layout.columns if column in units]
    across, down = min(len(columns), _ACROSS), math.ceil(len(columns) / _ACROSS)
    lines = layout.curves or layout.sweep is not None
    height = 3.0 if lines else 0.32 * len(layout.rows) + 1
    figure = Figure(figsize=(3.2 * across + 3.5, height * down + 1), layout="constrained")
    panels = figure.subplots(down, across, sharey=not lines, squeeze=False).flatten()
    for axes in panels[len(columns) :]:
        axes.remove()
    legend: dict[str, Artist] = {}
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
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=_PALE, alpha=0.3)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    box = figure.legend(
        legend.values(), legend.keys(), loc="outside lower center", ncols=3, frameon=False
    )
    for text in box.get_texts():
        text.set_parse_math(False)
    changed = any(slot.changes for slot in layout.slots.values())
    warning = "\nSome runs had other settings than the config has now: see the table" * changed
    figure.suptitle(layout.title + f"\n{QUICK}" * layout.quick + warning, parse_math=False)
    return figure


def _unit(runs: Runs) -> str:
    return {"test": "test ", "val": "validation "}.get(runs.measure, "") + runs.label


def _draw_rows(axes: "Axes", report: Report, column: str) -> None:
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
    axes.set_yticks(range(len(rows)), [row.label for row in rows], parse_math=False)
    axes.set_ylim(len(rows) - 0.4, -0.6)


def _draw_curves(axes: "Axes", report: Report, column: str) -> None:
    for index, row in enumerate(report.layout.rows):
        if (result := report.results.get((row.label, column))) and (curve := mean_curve(result)):
            epochs, means, deviations = np.array(curve).T
            axes.plot(epochs, means, c=f"C{index}", label=row.label)
            band = means - deviations, means + deviations
            axes.fill_between(epochs, *band, color=f"C{index}", alpha=0.2, linewidth=0)
            axes.set_ylabel(_unit(result.of("val")))
    axes.set_xlabel("epoch")


def _draw_sweep(axes: "Axes", report: Report, column: str, sweep: Sweep) -> None:
    rows = report.layout.rows
    for index, series in enumerate(dict.fromkeys(row.series for row in rows)):
        points = [
            (row.x, *result.spread)
            for row in rows
            if row.series == series and (result := report.results.get((row.label, column)))
            if result.scores
        ]
        if points:
            x, means, deviations = zip(*points, strict=True)
            style = f"C{index}{'osD^v'[index % 5]}-"
            axes.errorbar(x, means, yerr=deviations, fmt=style, markersize=4, label=series)
    if column in sweep.marks:
        label = f"{sweep.meaning} (where in range)"
        axes.axvline(sweep.marks[column], color=_INK, linestyle="--", linewidth=1, label=label)
    axes.set_xlim(0, sweep.values[-1] + 1)
    axes.set_xticks(sweep.values)
    axes.set_xlabel(sweep.key)
