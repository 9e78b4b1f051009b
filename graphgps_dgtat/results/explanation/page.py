"""An explanation as one HTML page, with no script and nothing to fetch."""

from collections import Counter

from jinja2 import Environment, PackageLoader, StrictUndefined

from graphgps_dgtat.results.explanation import figures
from graphgps_dgtat.results.explanation.content import KINDS, PARTS, Explanation, drawn
from graphgps_dgtat.results.explanation.molecules import structure


def as_html(explanation: Explanation) -> str:
    """The template ``page.html``, in which every value is escaped."""
    loader = PackageLoader(__package__, "")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters |= {
        f.__name__: f for f in (percent, shortened, counted, signed, change, value)
    }
    templates.globals |= {"figures": figures, "drawn": drawn, "KINDS": KINDS, "PARTS": PARTS}
    templates.globals["structure"] = structure
    chances = Counter({key: p for key, p in explanation.prediction.items() if key[:2] == "p_"})
    page = templates.get_template("page.html")
    return page.render(vars(explanation), likeliest=chances.most_common(3))


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def shortened(text: str, length: int) -> str:
    """Ids tend to differ at their ends, so it is the middle that goes."""
    start = length // 3
    return text if len(text) <= length else f"{text[:start]}…{text[start + 1 - length :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def signed(number: float) -> str:
    return f"{number:.2f}".replace("-0.00", "0.00").replace("-", "−")


def change(number: float, sign: str) -> str:
    digits = ",.0f" if abs(number) >= 100 else ".2f" if abs(number) >= 0.1 else ".2g"
    return format(number, sign + digits).replace("-", "−", 1 if number < 0 else 0)


def value(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
