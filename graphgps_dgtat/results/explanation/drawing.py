"""A node's surroundings in one layer: neighbours on an inner ring, other sources on an outer."""

import math
from collections import defaultdict
from xml.etree.ElementTree import Element

from graphgps_dgtat.results.explanation.content import Layer, drawn
from graphgps_dgtat.results.explanation.markup import (
    caption,
    counted,
    line,
    percent,
    shortened,
    svg,
    tag,
)

Point = tuple[float, float]
#: A kind and an id.
Mark = tuple[str, str]

_WIDTH, _HEIGHT = 420, 400
_CENTRE = 210, 186
_INNER, _OUTER = 106, 170
#: The most stubs that stand for a neighbour's edges to nodes that are not drawn.
_STUBS = 5


def surroundings(node: str, layer: Layer) -> Element:
    """Spokes are as wide as their share, and grey lines are other edges of the graph."""
    sources = drawn(layer.senders)
    shares: dict[Mark, float] = defaultdict(float)
    for source in sources:  # repeated edges add up, and so do the virtual nodes
        id_ = "virtual" if source.kind == "virtual" else source.id
        shares[source.kind, id_] += layer.share(source)
    # In the order of their ids, nodes keep their positions from layer to layer.
    near = sorted(mark for mark in shares if mark[0] == "neighbour")
    far = sorted(mark for mark in shares if mark[0] in ("sampled", "virtual"))
    slots = max(len(near), len(far), 3)
    angles = _angles(near, slots, 0.5) | _angles(far, slots, 0)
    points = {m: _along(_CENTRE, at, _INNER if m in near else _OUTER) for m, at in angles.items()}

    real = {id_: point for (kind, id_), point in points.items() if kind != "virtual"}
    edges = [line("edge", real[one], real[other]) for one, other in layer.drawn_edges]
    hops = {source.id: source.hops for source in sources if source.kind == "sampled"}
    spokes, marks = [], []
    for (kind, id_), point in points.items():
        spokes.append(_spoke(kind, point, shares[kind, id_]))
        marks += _mark(kind, id_, point, shares[kind, id_])
        if kind == "neighbour":
            stubs = layer.degrees[id_] - 1 - sum(id_ in edge for edge in layer.drawn_edges)
            edges += _stubs(point, angles[kind, id_], min(stubs, _STUBS))
        elif kind == "sampled":
            away = "no path" if (count := hops[id_]) is None else counted(count, "hop")
            marks.append(caption("middle", away, point[0], point[1] + 35))
    marks += _mark("self", node, _CENTRE, layer.node_shares["self"])
    description = "The node with its heaviest sources, which the table lists"
    return svg(_WIDTH, _HEIGHT, description, [*edges, *spokes, *marks])


def _angles(ring: list[Mark], slots: int, turn: float) -> dict[Mark, float]:
    """Spread over the slots, clockwise from the top. The rings' turns keep their spokes apart."""
    return {m: math.tau * (at * slots // len(ring) + turn) / slots for at, m in enumerate(ring)}


def _along(start: Point, angle: float, length: float) -> Point:
    return start[0] + length * math.sin(angle), start[1] - length * math.cos(angle)


def _stubs(point: Point, angle: float, count: int) -> list[Element]:
    turns = (angle + 0.35 * (at - (count - 1) / 2) for at in range(count))
    return [line("edge", point, _along(point, turn, 26)) for turn in turns]


def _spoke(kind: str, point: Point, share: float) -> Element:
    spoke = line(f"spoke.{kind}", _CENTRE, point)
    spoke.set("stroke-width", f"{0.75 + 16 * share:.1f}")
    return spoke


def _mark(kind: str, id_: str, point: Point, share: float) -> list[Element]:
    """Kinds differ in shape as well as in colour."""
    (x, y), hint = point, tag("title", f"{id_}: {percent(share)}")
    if kind == "sampled":
        shape = tag("rect.sampled", hint, attrs={"x": x - 8, "y": y - 8, "width": 16, "height": 16})
    elif kind == "virtual":
        shape = tag("path.virtual", hint, attrs={"d": f"M{x:.1f} {y - 11:.1f}l11 11-11 11-11-11z"})
    else:
        radius = 12 if kind == "self" else 9
        shape = tag(f"circle.{kind}", hint, attrs={"cx": x, "cy": y, "r": radius})
    return [shape, caption("middle.id", shortened(id_, 10), x, y + (26 if kind == "self" else 22))]
