"""An explanation as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from statistics import fmean
from xml.etree.ElementTree import Element, tostring

from graphgps_dgtat.results.explanation import charts
from graphgps_dgtat.results.explanation.content import (
    KINDS,
    PARTS,
    Explanation,
    Layer,
    Sampling,
    Source,
    drawn,
)
from graphgps_dgtat.results.explanation.drawing import surroundings
from graphgps_dgtat.results.explanation.markup import (
    Child,
    counted,
    percent,
    row,
    shortened,
    table,
    tag,
)

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_CAVEAT = (
    "Attention shows where weight went; it does not prove cause. A heavy source may carry nothing "
    "of use, and a node's own features also reach the answer past the attention."
)
_SCORES = (
    "A source is a node that this one attends to. Its score is the sum of four parts: structural "
    "(from the shape of the graph around each node), positional (how much their surroundings "
    "overlap), attribute (from their features and their edge), and a learned offset for sampled "
    "and for virtual nodes. Scores become weights. The bars, the drawings and the tables all show "
    "them as shares of the node's total weight, averaged over the heads."
)
_GATED = (
    "This layer's channels are gated: scores are compared only within a kind, and a learned gate "
    "scales the sampled and the virtual nodes. So its weights add up to {:.2f}, shown here as 100%."
)
_DRAWING = (
    "Coloured lines are as wide as their share. Grey lines are other edges of the graph; short "
    "ones lead to nodes that are not drawn."
)
_SPREAD = (
    "Means over all sources of a kind. Spread is how much a part differs among the sources of one "
    "node: the more it does, the more it steers the weights."
)


def as_html(explanation: Explanation) -> str:
    head = tag(
        "head",
        tag("meta", attrs={"charset": "utf-8"}),
        tag("meta", attrs={"name": "viewport", "content": "width=device-width, initial-scale=1"}),
        tag("meta", attrs={"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        tag("title", f"Attention of node {explanation.node} in {explanation.data}"),
        tag("style", files(__package__).joinpath("page.css").read_text(encoding="utf-8")),
    )
    sections = _header, _node, _graph, _training
    body = tag("body", *(tag("section", *section(explanation)) for section in sections))
    page = tag("html", head, body, attrs={"lang": "en"})
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _header(explanation: Explanation) -> Iterator[Element]:
    yield tag("h1", "Where node ", _name(explanation.node), " looked")
    graph: list[Child] = [] if explanation.graph is None else [", graph ", _name(explanation.graph)]
    yield tag(
        "p.muted",
        *("Run ", _name(explanation.run), f": {explanation.model} on ", _name(explanation.data)),
        *graph,
        f" ({counted(explanation.nodes, 'node')}).",
        f" No node was named, so this is {explanation.chosen_as}." if explanation.chosen_as else "",
    )
    answer = explanation.prediction
    chances = sorted((key for key in answer if key.startswith("p_")), key=lambda key: -answer[key])
    shown = [(key, _value(answer[key])) for key in answer if key not in chances][:9]
    shown += [(f"P({key.removeprefix('p_')})", percent(answer[key])) for key in chances[:3]]
    facts = [tag("div", tag("dt", _name(key)), tag("dd", value)) for key, value in shown]
    if explanation.level == "graph":
        yield tag("p", "The model answers for the graph as a whole:")
    yield tag("dl", *facts)
    yield tag("p.caveat", _CAVEAT)


def _node(explanation: Explanation) -> Iterator[Element]:
    yield tag("h2", "This node")
    yield _shares({layer.number: layer.node_shares for layer in explanation.layers})
    yield tag("p", _SCORES)
    yield tag("p.muted", _DRAWING)
    for layer in explanation.layers:
        yield tag("h3", f"Layer {layer.number}")
        if not layer.senders:
            yield tag("p", "The node has nothing to attend to in this layer.")
            continue
        if abs(layer.total_weight - 1) > 0.005:
            yield tag("p.muted", _GATED.format(layer.total_weight))
        drawing = tag("figure", surroundings(explanation.node, layer))
        yield tag("div.pair", drawing, _sources(layer))


def _sources(layer: Layer) -> Element:
    listed, rows = drawn(layer.senders), []
    labelled = any(source.label is not None for source in listed)
    for kind in KINDS:
        own = [source for source in listed if source.kind == kind]
        rows += [_source(source, layer.share(source), labelled) for source in own]
        if rest := [source for source in layer.senders if source.kind == kind][len(own) :]:
            share = percent(sum(map(layer.share, rest)))
            rows.append(row(_keyed(kind, f"{len(rest):,} more"), share))
    return table(["source", "share", "hops", *["label"] * labelled, *PARTS, "score"], rows)


def _source(source: Source, share: float, labelled: bool) -> Element:
    hops = "" if source.kind == "virtual" else "no path" if source.hops is None else source.hops
    parts = [fmean(heads) for heads in zip(*source.parts, strict=True)]
    return row(
        *(_keyed(source.kind, _name(source.id, 24)), percent(share), str(hops)),
        *[_name(source.label or "", 16)] * labelled,
        *_figures([*parts, sum(parts)]),
    )


def _graph(explanation: Explanation) -> Iterator[Element]:
    yield tag("h2", "The whole graph")
    yield _shares({layer.number: layer.shares for layer in explanation.layers})
    yield tag("p", _SPREAD)
    for layer in explanation.layers:
        yield tag("h3", f"Layer {layer.number}")
        rows = [
            row(_keyed(kind, kind), *_figures(parts.values()))
            for kind, parts in layer.mean_parts.items()
        ]
        rows.append(row("spread", *_figures(layer.spread.values())))
        figure: list[Element] = []
        text = [table(["source", *PARTS], rows)]
        if layer.sampling is None:
            text.append(tag("p", "This layer sampled no nodes."))
        else:
            text.append(tag("p", *_sampling(layer.sampling, explanation.nodes)))
            if layer.sampling.hops:
                title = tag("figcaption", "Sampled nodes, by distance")
                figure = [title, charts.distances(layer.sampling.hops)]
        yield tag("div.pair", *([tag("figure", *figure)] if figure else []), tag("div", *text))


def _sampling(sampling: Sampling, nodes: int) -> Iterator[Child]:
    yield f"The sampler chose {counted(sampling.picks, 'source')} in all, among them "
    yield f"{counted(sampling.distinct_targets, 'distinct node')}. Most often: "
    for at, (id_, count) in enumerate(sampling.most_picked[:3]):
        yield from (", " * (at > 0), _name(id_, 24), f" ({counted(count, 'time')})")
    measured = sampling.other_component + sum(count for _, count in sampling.hops)
    share = percent(sampling.other_component / measured) if sampling.other_component else "None"
    yield f". {share} of those measured lie in another component."
    if measured < sampling.picks:
        yield f" Distances are those of {sampling.measured_nodes:,} random nodes out of {nodes:,}."


def _training(explanation: Explanation) -> Iterator[Element]:
    yield tag("h2", "Learning curves")
    if not explanation.curves:
        yield tag("p", "The run's folder holds no statistics.")
        return
    yield tag(
        "p", f"The dotted line marks epoch {explanation.best_epoch}, whose weights these are."
    )
    figures = []
    for name, curves in explanation.curves.items():
        title = tag("figcaption", name, *(_keyed(split, split) for split in curves))
        chart = charts.learning_curves(name, curves, explanation.best_epoch)
        figures.append(tag("figure", title, chart))
    yield tag("div.pair.even", *figures)


def _shares(layers: Mapping[int, Mapping[str, float]]) -> Element:
    """For each layer a bar, and under it the same in words."""
    lines = []
    for number, shares in layers.items():
        words = [_keyed(kind, f"{kind} {percent(share)}") for kind, share in shares.items()]
        lines += [tag("b", f"Layer {number}"), tag("div", charts.share_bar(shares), *words)]
    return tag("div.shares", *lines)


def _keyed(style: str, text: Child) -> Element:
    return tag("span.keyed", tag(f"i.{style}", attrs={"title": style}), text)


def _name(text: str, length: int = 60) -> Element:
    """A user's text, which can neither stretch the page nor turn the text around it."""
    return tag("bdi", shortened(text, length), attrs={"title": text} if text[length:] else None)


def _value(value: str | float) -> Child:
    if isinstance(value, str):
        return _name(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _figures(values: Iterable[float]) -> list[str]:
    return [f"{value:.2f}".replace("-0.00", "0.00").replace("-", "−") for value in values]
