"""The plot of ``dgtat bench scale``: each cost against the graph's size, on logarithmic axes."""

from typing import TYPE_CHECKING

from graphgps_dgtat.results.bench import MODEL_NAMES, Cost, measured
from graphgps_dgtat.results.records import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TITLES = {
    "epoch": "Training step, seconds",
    "encodings": "Encodings, seconds",
    "memory": "Added memory, MB",
}
_STYLES = {
    "dgtat": ("#1f6fb2", "o"),
    "gps": ("#d55e00", "s"),
    "grit": ("#8e5ea2", "^"),
    "gatv2": ("#009e73", "D"),
    "sgformer": ("#e69f00", "v"),
    "polynormer": ("#555555", "P"),
}
_PALE = "#b8c4cf"


def draw(record: Record) -> "Figure":
    """One panel for each cost, with a line for each model that has it."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplots(1, len(_TITLES), sharex=True)
    for axes, (name, title) in zip(panels, _TITLES.items(), strict=True):
        _draw_cost(axes, measured(record), name)
        axes.set_title(title, loc="left", fontweight="bold", fontsize=11)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False
    )
    return figure


def _draw_cost(axes: "Axes", cells: list[Record], name: str) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    lines: dict[str, dict[int, float]] = {}
    for cell in cells:
        if value := getattr(Cost.of(cell), name):
            lines.setdefault(cell["model"], {})[cell["nodes"]] = value
    for model, line in lines.items():
        colour, marker = _STYLES[model]
        label = MODEL_NAMES[model]
        axes.plot(list(line), list(line.values()), color=colour, marker=marker, label=label)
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
    axes.grid(color=_PALE, alpha=0.4)
    axes.spines[["top", "right"]].set_visible(False)
