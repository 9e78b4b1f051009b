"""Where the marks of the page's figures go, in the pixels of each one's SVG box."""

import cmath
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from graphgps_dgtat.results.explanation.content import Layer, drawn

#: The plotting area of a chart, in a box of 400 by 200.
LEFT, RIGHT, TOP, BOTTOM = 52, 384, 14, 162
#: A node and its two rings, in a box of 420 by 400. Points are complex numbers: x + iy.
CENTRE, _INNER, _OUTER = 210 + 186j, 106, 170
_MOST_POINTS, _MOST_BARS, _MOST_STUBS = 500, 20, 5


def learning_curves(curves: Mapping[str, Sequence[tuple[int, float]]], best: int) -> dict[str, Any]:
    """One line for each split, and the position of the ``best`` epoch."""
    epochs, values = np.concatenate(list(curves.values())).T
    levels, last = _ticks(values.min(), values.max()), max(1, best, epochs.max())
    step, lines = (RIGHT - LEFT) / last, {}
    for split, curve in curves.items():
        thinned = [*curve[:: math.ceil(len(curve) / _MOST_POINTS)], curve[-1]]
        lines[split] = " ".join(f"{LEFT + at * step:.1f},{_y(y, levels):.1f}" for at, y in thinned)
    ticks = {int(at): LEFT + at * step for at in _ticks(0, last) if at <= last and not at % 1}
    return {"levels": _grid(levels), "ticks": ticks, "lines": lines, "best": LEFT + best * step}


def histogram(hops: Sequence[tuple[int, int]]) -> dict[str, Any]:
    """Bars from pairs of distance and count, in rising order of distance."""
    first, step = hops[0][0], math.ceil((hops[-1][0] - hops[0][0] + 1) / _MOST_BARS)
    counts = np.bincount([(hop - first) // step for hop, _ in hops], [count for _, count in hops])
    levels, width = _ticks(0, max(4, counts.max())), (RIGHT - LEFT) / max(6, len(counts))
    bars = [(LEFT + at * width, _y(count, levels), int(count)) for at, count in enumerate(counts)]
    named = range(0, len(counts), math.ceil(len(counts) / 10))
    ticks = {first + at * step: LEFT + (at + 0.5) * width for at in named}
    return {"levels": _grid(levels), "ticks": ticks, "bars": bars, "width": width, "step": step}


def _ticks(low: float, high: float) -> np.ndarray:
    locator = MaxNLocator(5, steps=[1, 2, 5, 10])
    return np.asarray(locator.tick_values(low, high if high > low else low + 1))


def _y(value: float, levels: np.ndarray) -> float:
    return float(np.interp(value, levels[[0, -1]], [BOTTOM, TOP]))


def _grid(levels: np.ndarray) -> dict[str, float]:
    return {f"{level:,.5g}".replace("e+0", "e"): _y(level, levels) for level in levels}


def surroundings(layer: Layer) -> dict[str, Any]:
    """A node's neighbours on an inner ring, its other sources on an outer, and their edges."""
    shares: dict[tuple[str, str, int | None], float] = defaultdict(float)
    for source in drawn(layer.senders):  # repeated edges add up, and so do the virtual nodes
        name = "virtual" if source.kind == "virtual" else source.id
        shares[source.kind, name, source.hops] += layer.share(source)
    # In the order of their ids, nodes keep their positions from layer to layer.
    near = sorted(mark for mark in shares if mark[0] == "neighbour")
    far = sorted(mark for mark in shares if mark[0] in ("sampled", "virtual"))
    slots, points = max(len(near), len(far), 3), {}
    for ring, radius, turn in (near, _INNER, 0.5), (far, _OUTER, 0):  # turned, to part the spokes
        for at, mark in enumerate(ring):
            angle = math.tau * ((at * slots // len(ring) + turn) / slots - 0.25)
            points[mark] = CENTRE + cmath.rect(radius, angle)

    real = {name: point for (kind, name, _), point in points.items() if kind != "virtual"}
    edges = [(real[one], real[other]) for one, other in layer.drawn_edges]
    for _, name, _ in near:  # short stubs stand for edges to nodes that are not drawn
        hidden = layer.degrees[name] - 1 - sum(name in edge for edge in layer.drawn_edges)
        start, count = real[name], min(hidden, _MOST_STUBS)
        angles = cmath.phase(start - CENTRE) + 0.35 * (np.arange(count) - (count - 1) / 2)
        edges += [(start, start + cmath.rect(26, angle)) for angle in angles]
    return {"edges": edges, "marks": [(*mark, at, shares[mark]) for mark, at in points.items()]}
