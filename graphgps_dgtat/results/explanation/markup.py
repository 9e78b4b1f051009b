"""HTML and SVG as trees, in which a string can only ever be text."""

from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element

Child = Element | str


def tag(name: str, *children: Child, attrs: Mapping[str, float | str] | None = None) -> Element:
    """An element. As in CSS, ``name`` may carry classes: ``"td.name"``."""
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in (attrs or {}).items():
        element.set(key, value if isinstance(value, str) else f"{round(value, 1):g}")
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def svg(width: float, height: float, description: str, shapes: Iterable[Element]) -> Element:
    box = f"0 0 {width} {height}"
    return tag("svg", *shapes, attrs={"viewBox": box, "role": "img", "aria-label": description})


def line(style: str, start: Sequence[float], end: Sequence[float]) -> Element:
    return tag(f"line.{style}", attrs={"x1": start[0], "y1": start[1], "x2": end[0], "y2": end[1]})


def caption(style: str, text: str, x: float, y: float) -> Element:
    """SVG text; the styles "start", "middle" and "end" say which part of it lies at x."""
    return tag(f"text.{style}", text, attrs={"x": x, "y": y})


def table(header: Sequence[str], rows: Iterable[Element]) -> Element:
    """A table that scrolls sideways, and not the page, where it is too wide."""
    head = tag("thead", tag("tr", *(tag("th", name) for name in header)))
    return tag("div.scroll", tag("table", head, tag("tbody", *rows)), attrs={"tabindex": 0})


def row(*cells: Child) -> Element:
    return tag("tr", *(tag("td", cell) for cell in cells))


def shortened(text: str, length: int) -> str:
    """Ids tend to differ at their ends, so it is the middle that goes."""
    start = length // 3
    return text if len(text) <= length else f"{text[:start]}…{text[start + 1 - length :]}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
