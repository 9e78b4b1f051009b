"""From the pairs that the layers weighed to figures for a graph and for one of its nodes."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import torch
from scipy.sparse.csgraph import dijkstra
from torch import Tensor

from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.breakdown import SAMPLED, VIRTUAL, Breakdown
from graphgps_dgtat.results.explanation.content import KINDS, PARTS, Layer, Sampling, Source, drawn
from graphgps_dgtat.runner.explain.subject import Subject

#: Each node's distances cost a search of the graph. All searches together may read this many nodes
#: and edges, but there are never fewer than the least number.
_SEARCH_WORK, _LEAST_SEARCHES = 20_000_000, 10
_MOST_SAMPLED = 10


def describe_layers(found: Mapping[TripleAttention, Breakdown], subject: Subject) -> list[Layer]:
    graph, nodes = subject.adjacency.to_scipy(), len(subject.ids)
    affordable = max(_LEAST_SEARCHES, _SEARCH_WORK // (nodes + graph.nnz))
    measured = np.sort(np.random.default_rng(0).permutation(nodes)[:affordable])
    distances = dijkstra(graph, indices=[*measured, subject.node], unweighted=True)
    layers = []
    for attention, pairs in found.items():
        own = pairs.target == subject.node
        sources, rows = _sources(pairs, own, subject, distances[-1])
        shown = dict.fromkeys(s.id for s in drawn(sources) if s.kind in ("neighbour", "sampled"))
        means = {name: pairs.parts[pairs.kind == kind] for kind, name in enumerate(KINDS)}
        layer = Layer(
            number=attention.depth,
            normalization=attention.options.normalization,
            shares=_shares(pairs.kind, pairs.weights),
            node_shares=_shares(pairs.kind[own], pairs.weights[own]),
            mean_parts={name: _by_part(of.mean((0, 1))) for name, of in means.items() if len(of)},
            spread=_by_part(_spread(pairs, nodes)),
            sampling=_sampling(pairs, subject.ids, measured, distances),
            senders=sources,
            drawn_edges=[(a, b) for a, b in combinations(shown, 2) if graph[rows[a], rows[b]]],
            degrees={name: int(subject.adjacency.degree[rows[name]]) for name in shown},
        )
        layers.append(layer)
    return layers


def _shares(kind: Tensor, weights: Tensor) -> dict[str, float]:
    mass = np.bincount(kind.numpy(), weights.sum(1).numpy(), len(KINDS))
    return dict(zip(KINDS, (mass / (mass.sum() or 1.0)).tolist(), strict=True))


def _by_part(values: Tensor) -> dict[str, float]:
    return dict(zip(PARTS, values.tolist(), strict=True))


def _spread(pairs: Breakdown, nodes: int) -> Tensor:
    """Each part's deviation among a node's sources; the mean over heads, and nodes with any."""
    count = pairs.target.bincount(minlength=nodes)

    def mean(values: Tensor) -> Tensor:
        total = values.new_zeros(nodes, *values.shape[1:]).index_add_(0, pairs.target, values)
        return total / count.clamp(min=1)[:, None, None]

    deviation = mean((pairs.parts - mean(pairs.parts)[pairs.target]).square_()).sqrt()
    return deviation.mean(1).sum(0) / count.count_nonzero().clamp(min=1)


def _sampling(
    pairs: Breakdown, ids: Sequence[str], measured: np.ndarray, distances: np.ndarray
) -> Sampling | None:
    source, target = (end[pairs.kind == SAMPLED].numpy() for end in (pairs.source, pairs.target))
    if not len(source):
        return None
    times = np.bincount(source)
    most = np.argsort(-times, kind="stable")[:_MOST_SAMPLED]
    known = np.isin(target, measured)
    hops = distances[measured.searchsorted(target[known]), source[known]]
    lengths, counts = np.unique(hops[np.isfinite(hops)].astype(int), return_counts=True)
    return Sampling(
        picks=len(source),
        distinct_targets=int(np.count_nonzero(times)),
        most_picked=[(ids[node], int(times[node])) for node in most if times[node]],
        measured_nodes=len(measured),
        hops=list(zip(lengths.tolist(), counts.tolist(), strict=True)),
        other_component=int(np.isinf(hops).sum()),
    )


def _sources(
    pairs: Breakdown, own: Tensor, subject: Subject, distances: np.ndarray
) -> tuple[list[Source], dict[str, int]]:
    """The node's sources, heaviest first, and the rows of the real ones by their ids."""
    order = own.nonzero()[:, 0]
    order = order[torch.argsort(pairs.weights[order].mean(1), descending=True, stable=True)]
    columns = pairs.source, pairs.kind, pairs.parts, pairs.weights
    sources, rows, labels = [], {}, subject.labels()
    for row, kind, parts, weights in zip(*(c[order].tolist() for c in columns), strict=True):
        if kind == VIRTUAL:
            id_, label, hops = f"virtual {row - len(subject.ids) + 1}", None, None
        else:
            id_, label = subject.ids[row], labels[row]
            hops = int(distances[row]) if distances[row] < np.inf else None
            rows[id_] = row
        sources.append(Source(KINDS[kind], id_, label, hops, parts, weights))
    return sources, rows
