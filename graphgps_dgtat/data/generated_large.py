"""Generated graphs with hubs and planted labels, at the sizes of the paper's large data sets.

They replace those in measurements of time and memory. Their scores say nothing about them.
"""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.splits import few_label_split
from graphgps_dgtat.errors import InputError


class Size(NamedTuple):
    nodes: int
    #: Undirected; ``edge_index`` has twice as many columns.
    edges: int
    features: int
    classes: int


SIZES = {
    "aminer-cs": Size(593_486, 6_217_004, 100, 18),
    "amazon2m": Size(2_449_029, 61_859_140, 100, 47),
}

#: The share of edges drawn within a class; the others ignore classes.
_HOMOPHILY = 0.6
#: The length of a class's mean feature vector, beside noise of deviation 1 in every column.
_SIGNAL = 2.5
#: The share of nodes with an expected degree over d falls as d to the minus this.
_TAIL = 1.5
_DRAWS_PER_BLOCK = 2**22


def by_name(name: str, seed: int = 0) -> Dataset:
    """One of ``SIZES``, or ``hubs-<nodes>``: mean degree 10, 32 features and 5 classes."""
    if match := re.fullmatch(r"hubs-([0-9]+)", name):
        size = Size(int(match[1]), 5 * int(match[1]), 32, 5)
    elif name in SIZES:
        size = SIZES[name]
    else:
        raise InputError(
            f"There is no generated large graph {name!r}. "
            f"Choose {', '.join(SIZES)} or hubs-<nodes>, such as hubs-20000."
        )
    dataset = heavy_tailed(*size, seed, per_class=name != "amazon2m")
    return replace(dataset, name=f"generated-{name}")


def heavy_tailed(
    nodes: int, edges: int, features: int, classes: int, seed: int, *, per_class: bool = True
) -> Dataset:
    """A degree-corrected block model with exactly ``edges`` undirected edges, listed both ways.

    Expected degrees follow a Pareto law, cut off at √(2 · edges). The largest class is twice the
    smallest. Features are the class's mean plus noise, so averaging over neighbours helps. Ids
    carry no information. The split has 20 training and 30 validation nodes for each class, drawn
    class by class as on AMiner-CS or, without ``per_class``, from all nodes as on Amazon2M.
    """
    if classes < 2 or features < 1 or not 100 * classes <= nodes < 2**31:
        raise InputError(
            "A generated graph needs a feature, two classes, and from 100 nodes a class up to 2³¹ "
            f"in all; got {nodes} nodes, {features} features and {classes} classes."
        )
    if not 0 < edges <= nodes**2 // 16:
        raise InputError(f"{nodes} generated nodes take 1 to {nodes**2 // 16} edges, not {edges}.")
    random = np.random.default_rng(seed)
    shares = np.linspace(1, 2, classes).cumsum()
    y = random.permutation(np.searchsorted(shares * nodes / shares[-1], np.arange(nodes) + 0.5))
    edge_index = _distinct_edges(_edge_sampler(y, edges, random), nodes, edges)

    means = random.standard_normal((classes, features), dtype=np.float32)
    means *= _SIGNAL / np.linalg.norm(means, axis=1, keepdims=True)
    x = random.standard_normal((nodes, features), dtype=np.float32)
    for label, mean in enumerate(means):
        x[y == label] += mean

    graph = Data(torch.from_numpy(x), torch.from_numpy(edge_index), y=torch.from_numpy(y))
    graph.num_nodes = nodes
    groups = 1 if per_class else classes
    split = few_label_split(graph.y, seed, train=20 * groups, val=30 * groups, per_class=per_class)
    return Dataset(f"generated-{nodes}", [graph], "node", "multiclass", classes, [split])


def _edge_sampler(
    y: np.ndarray, edges: int, random: np.random.Generator
) -> Callable[[int], np.ndarray]:
    """A function that draws so many pairs, and returns ``low · N + high`` but for self-loops."""
    nodes = len(y)
    weights = 1 + random.pareto(_TAIL, nodes)
    weights = np.minimum(weights * 2 * edges / weights.sum(), math.sqrt(2 * edges))
    tickets = np.maximum(weights.round(), 1).astype(np.int64)
    by_class = np.argsort(y, kind="stable").astype(np.int32)
    urn = np.repeat(by_class, tickets[by_class])  # a node once for each ticket, class after class
    sizes = np.bincount(y, tickets).astype(np.int64)
    starts = sizes.cumsum() - sizes

    def draw(count: int) -> np.ndarray:
        one = urn[random.integers(len(urn), size=count)].astype(np.int64)
        within, label = random.random(count) < _HOMOPHILY, y[one]
        drawn_at = random.integers(np.where(within, sizes[label], len(urn)))
        other = urn[drawn_at + within * starts[label]]
        return (np.minimum(one, other) * nodes + np.maximum(one, other))[one != other]

    return draw


def _distinct_edges(draw: Callable[[int], np.ndarray], nodes: int, edges: int) -> np.ndarray:
    """Draw until there are ``edges`` distinct pairs; return them in both directions, sorted."""
    edge_index = np.empty((2, 2 * edges), np.int64)
    keys, spare = edge_index  # the result is its own workspace
    found = 0
    while found < edges:
        filled = found
        for start in range(found, edges, _DRAWS_PER_BLOCK):
            drawn = draw(min(_DRAWS_PER_BLOCK, edges - start))
            keys[filled : filled + len(drawn)] = drawn
            filled += len(drawn)
        keys[found:filled].sort()
        pool = keys[:filled]
        pool.sort(kind="stable")  # merges the two sorted runs in linear time
        fresh = np.ones(filled, bool)
        fresh[1:] = pool[1:] != pool[:-1]
        found = int(fresh.sum())
        keys[:found] = pool[fresh]
    low, high = np.divmod(keys[:edges], nodes, out=(spare[:edges], keys[edges:]))
    high *= nodes
    high += low
    keys.sort()
    np.divmod(keys, nodes, out=(keys, spare))
    return edge_index
