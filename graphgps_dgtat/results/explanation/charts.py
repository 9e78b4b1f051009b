"""The page's charts: learning curves, distances and shares."""

import math
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from graphgps_dgtat.results.explanation.markup import caption, line, percent, svg, tag

_WIDTH, _HEIGHT = 400, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 384, 14, 162
_POINTS, _BARS = 500, 20


def share_bar(shares: Mapping[str, float]) -> Element:
    """One bar, cut into the kinds."""
    pieces = [
        tag(f"span.{kind}", attrs={"style": f"width:{share:.2%}", "title": percent(share)})
        for kind, share in shares.items()
    ]
    return tag("div.bar", *pieces)


def learning_curves(
    name: str, curves: Mapping[str, Sequence[tuple[int, float]]], best_epoch: int
) -> Element:
    """One line for each split, and a mark at the epoch whose weights are explained."""
    epochs, values = zip(*(point for curve in curves.values() for point in curve), strict=True)
    last, levels = max(1, best_epoch, *epochs), _ticks(min(values), max(values))

    def x(epoch: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * epoch / last

    shapes = _frame(levels, "epoch")
    for epoch in _ticks(0, last):
        if epoch <= last and epoch.is_integer():
            shapes.append(caption("middle", f"{epoch:,.0f}", x(epoch), _BOTTOM + 16))
    shapes.append(line("best", (x(best_epoch), _TOP), (x(best_epoch), _BOTTOM)))
    for split, curve in curves.items():
        thinned = [*curve[:: math.ceil(len(curve) / _POINTS)], curve[-1]]
        points = " ".join(f"{x(epoch):.1f},{_y(value, levels):.1f}" for epoch, value in thinned)
        shapes.append(tag(f"polyline.{split}", attrs={"points": points}))
    return svg(_WIDTH, _HEIGHT, f"The {name} by epoch", shapes)


def distances(hops: Sequence[tuple[int, int]]) -> Element:
    """A histogram from pairs of distance and count, in rising order of distance."""
    first, last = hops[0][0], hops[-1][0]
    step = math.ceil((last - first + 1) / _BARS)
    counts = np.bincount([(hop - first) // step for hop, _ in hops], [count for _, count in hops])
    levels, width = _ticks(0, max(4, counts.max())), (_RIGHT - _LEFT) / max(6, len(counts))
    shapes = _frame(levels, "hops away" if step == 1 else f"hops away, {step} to a bar")
    for at, count in enumerate(counts):
        left, top = _LEFT + at * width, _y(count, levels)
        box = {"x": left + 1, "y": top, "width": width - 2, "height": _BOTTOM - top}
        shapes.append(tag("rect.sampled", tag("title", f"{count:,.0f}"), attrs=box))
        if at % math.ceil(len(counts) / 10) == 0:
            shapes.append(caption("middle", str(first + at * step), left + width / 2, _BOTTOM + 16))
    return svg(_WIDTH, _HEIGHT, "The number of sampled nodes at each distance", shapes)


def _frame(levels: Sequence[float], across: str) -> list[Element]:
    shapes = [caption("middle", across, (_LEFT + _RIGHT) / 2, _HEIGHT - 5)]
    for level in levels:
        y = _y(level, levels)
        text = f"{level:.4g}".replace("e+0", "e") if abs(level) >= 1e5 else f"{level:,g}"
        shapes += [line("grid", (_LEFT, y), (_RIGHT, y)), caption("end", text, _LEFT - 6, y + 4)]
    return shapes


def _y(value: float, levels: Sequence[float]) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * (value - levels[0]) / (levels[-1] - levels[0])


def _ticks(low: float, high: float) -> list[float]:
    """From two to seven round numbers that span the range."""
    least = (high - low or abs(high) or 1) / 5
    unit = 10.0 ** math.floor(math.log10(least))
    step = next((unit * factor for factor in (1, 2, 5) if unit * factor >= least), unit * 10)
    start = math.floor(low / step)
    return [at * step for at in range(start, max(start + 1, math.ceil(high / step)) + 1)]
