"""The plot of ``dgtat compare``: every run's score, their mean and deviation, and their cost."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphgps_dgtat.results.runs import Runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INK, _BLUE, _PALE = "#333333", "#1f6fb2", "#b8c4cf"


def draw(folders: Sequence[Runs]) -> "Figure":
    """A row of two panels, score and time, for each data set and metric."""
    from matplotlib.figure import Figure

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
        _draw_times(times, group)
    for axes in panels.flat:
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(left=False)
    return figure


def _draw_scores(axes: "Axes", group: Sequence[Runs]) -> None:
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
    axes.grid(axis="x", color=_PALE, alpha=0.4)


def _draw_times(axes: "Axes", group: Sequence[Runs]) -> None:
    times = [runs.mean_of("seconds_per_epoch") for runs in group]
    bars = axes.barh(range(len(group)), times, height=0.5, color=_PALE)
    axes.bar_label(bars, fmt="%.3g", padding=3, color=_INK)
    axes.margins(x=0.3)
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel("seconds per training epoch")
