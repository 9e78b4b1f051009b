"""Which graph and which node to explain, by the user's own ids."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import torch

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.subset import take
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.graph.adjacency import Adjacency, simple_adjacency
from graphgps_dgtat.runner.saved import SavedRun

#: The most ids among which a misspelt one is looked for.
_COMPARED = 20_000


@dataclass(frozen=True)
class Subject:
    #: The data set, cut down to the one graph.
    dataset: Dataset
    adjacency: Adjacency
    #: The graph's position and, in a collection, its id; and the ids of its nodes.
    at: int
    graph: str | None
    ids: Sequence[str]
    node: int
    #: The rule that chose the node, unless the user did.
    chosen_as: str | None

    def labels(self) -> list[str | None]:
        """The name of each node's class, where it has one."""
        data = self.dataset
        if data.level != "node" or data.task not in ("multiclass", "binary"):
            return [None] * len(self.ids)
        names = data.label_names or [str(at) for at in range(max(2, data.outputs))]
        names = [*names, *data.unseen_classes]
        return [names[at] if at >= 0 else None for at in data.graphs[0].y.tolist()]


def choose_subject(run: SavedRun, dataset: Dataset, node: str | None, graph: str | None) -> Subject:
    """By default the first test graph, and a node of median degree, from the test part if any."""
    tested = np.empty(0, dtype=np.int64)
    if node is None and dataset.added_rows and dataset.ids and dataset.file_rows is not None:
        node = dataset.ids[int(dataset.file_rows.argmin())]  # the first of the new nodes
    if (node if dataset.transductive else graph) is None:
        with suppress(InputError):  # new data has no test part
            tested = np.sort(run.split(dataset).test.numpy())

    if dataset.transductive:
        if graph is not None:
            raise InputError(f"{dataset.name} is one graph, not a collection: leave --graph out.")
        at, ids, home = 0, dataset.ids, dataset.name
    else:
        graphs = dataset.graph_ids or _positions(len(dataset.graphs))
        if graph is None and node is not None and len(graphs) > 1:
            raise InputError(
                f"{dataset.name} is a collection: name the node's graph too, as in "
                f"--graph {graphs[0]!r}."
            )
        first = int(tested[0]) if len(tested) else 0
        at = first if graph is None else _find(graph, graphs, "graph", dataset.name)
        graph, tested = graphs[at], tested[:0]
        ids = dataset.node_ids[at] if dataset.node_ids else None
        home = f"Graph {graph!r} of {dataset.name}"

    data = dataset.graphs[at]
    ids = ids or _positions(data.num_nodes)
    row = None if node is None else _find(node, ids, "node", home)
    adjacency, rule = simple_adjacency(data.edge_index, data.num_nodes), None
    if row is None:
        pool = tested if len(tested) else np.arange(data.num_nodes)
        row = int(pool[np.argsort(adjacency.degree[pool], kind="stable")[len(pool) // 2]])
        rule = f"a {'test ' * bool(len(tested))}node of median degree"
    alone = (
        replace(dataset, earlier={}) if dataset.transductive else take(dataset, torch.tensor([at]))
    )
    return Subject(alone, adjacency, at, graph, ids, row, rule)


def _positions(count: int) -> list[str]:
    return [str(at) for at in range(count)]


def _find(wanted: str, ids: Sequence[str], noun: str, home: str) -> int:
    if wanted in ids:
        return ids.index(wanted)
    near = get_close_matches(wanted[:200], ids[:_COMPARED], n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"Ids run from {ids[0]!r} to {ids[-1]!r}."
    raise InputError(f"{home} has no {noun} {wanted!r}. {hint}")
