"""What ``dgtat explain`` finds. Field names are the keys of its JSON file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from graphgps_dgtat.results.records import write_versioned
from graphgps_dgtat.results.tables import Table

KINDS = ("self", "neighbour", "sampled", "virtual")
PARTS = ("structural", "positional", "attribute", "offset")
#: The most sources of one kind that the JSON file lists for a layer; the CSV file has them all.
LISTED = 100


@dataclass(frozen=True)
class Source:
    """A node, real or virtual, that the explained node attended to."""

    kind: str
    id: str
    label: str | None
    #: None for a virtual node, and for a node in another component.
    hops: int | None
    #: For each head, the values of ``PARTS``, which add up to the score.
    parts: list[list[float]]
    #: For each head.
    weights: list[float]

    @property
    def weight(self) -> float:
        return fmean(self.weights)

    @property
    def mean_parts(self) -> list[float]:
        return [fmean(heads) for heads in zip(*self.parts, strict=True)]


@dataclass(frozen=True)
class Sampling:
    """Where the sampled nodes lie, in the whole graph."""

    #: The number of pairs of a node and one that it sampled.
    picks: int
    distinct_targets: int
    #: Ids, and how many nodes sampled each.
    most_picked: list[tuple[str, int]]
    #: The number of nodes whose samples the next two fields count.
    measured_nodes: int
    #: Hops, and the number of sampled nodes at that distance.
    hops: list[tuple[int, int]]
    other_component: int


@dataclass(frozen=True)
class Layer:
    #: Its number among the DGTAT layers, from 1.
    number: int
    normalization: str
    #: For each of ``KINDS``, its share of all attention in the graph, and of the node's.
    shares: dict[str, float]
    node_shares: dict[str, float]
    #: For each kind that occurs, the mean of each of ``PARTS``.
    mean_parts: dict[str, dict[str, float]]
    #: For each of ``PARTS``, its standard deviation among one node's sources, averaged over nodes.
    spread: dict[str, float]
    sampling: Sampling | None
    #: The node's sources, heaviest first.
    senders: list[Source]
    #: Edges among the nodes that are drawn, and the number of neighbours of each.
    drawn_edges: list[tuple[str, str]]
    degrees: dict[str, int]

    @cached_property
    def total_weight(self) -> float:
        """The sum of the node's weights: 1, unless the channels are gated."""
        return sum(source.weight for source in self.senders)

    def share(self, *sources: Source) -> float:
        """Their part of the node's attention, on the scale of ``node_shares``."""
        return sum(source.weight for source in sources) / (self.total_weight or 1.0)


@dataclass(frozen=True)
class ColumnEffect:
    name: str
    #: "nodes", "edges" or "graphs".
    table: str
    #: The explained row's cell, if the column is in its table.
    value: str | None
    #: The answer, less that with the training mean in this column; and its mean size in all rows.
    effect: float
    overall: float


@dataclass(frozen=True)
class KnownRow:
    id: str
    name: str | None
    label: str
    #: Its similarity to the explained row, or its share of what spreads to that.
    weight: float
    smiles: str | None


@dataclass(frozen=True)
class Reasons:
    """Of the whole model's answer, and not only of its network's."""

    #: The target, or the class or label whose probability the effects are of.
    quantity: str
    is_probability: bool
    #: The largest effect first.
    columns: list[ColumnEffect]
    untried_columns: int
    #: Of the network, the similar rows and the neighbours; empty if the network answers alone.
    weights: dict[str, float]
    similar: list[KnownRow]
    nearby: list[KnownRow]
    #: A molecule, and the effect of each of its atoms, in the order in which they are written.
    smiles: str | None
    atoms: list[float]


@dataclass(frozen=True)
class Explanation:
    run: str
    model: str
    data: str
    #: The graph's id, in a collection.
    graph: str | None
    nodes: int
    node: str
    #: The rule that chose the node; None if it was asked for.
    chosen_as: str | None
    #: The row of ``dgtat predict`` for the node, or for its graph if ``level`` is "graph".
    level: str
    prediction: dict[str, Any]
    #: For own data.
    reasons: Reasons | None
    layers: list[Layer]
    best_epoch: int
    #: Pairs of epoch and value, by "loss" or the metric's name, and by split.
    curves: dict[str, dict[str, list[tuple[int, float]]]]


def drawn(sources: Sequence[Source], count: int = 8) -> list[Source]:
    """The first ``count`` of each of ``KINDS``; by default, those that the page has room for."""
    return [s for kind in KINDS for s in [s for s in sources if s.kind == kind][:count]]


def write_json(path: Path, explanation: Explanation) -> None:
    layers = [replace(at, senders=drawn(at.senders, LISTED)) for at in explanation.layers]
    write_versioned(path, {"parts": PARTS, **asdict(replace(explanation, layers=layers))})


def source_table(explanation: Explanation) -> Table:
    """A row for each layer, source and head."""
    header = ["node", "layer", "head", "kind", "sender", "label", "hops", *PARTS, "score", "weight"]
    rows = [
        [
            *(explanation.node, layer.number, head, source.kind, source.id, source.label),
            *(source.hops, *(float(f"{value:.7g}") for value in (*parts, sum(parts), weight))),
        ]
        for layer in explanation.layers
        for source in layer.senders
        for head, (parts, weight) in enumerate(zip(source.parts, source.weights, strict=True), 1)
    ]
    return [header, *rows]  # type: ignore[list-item]
