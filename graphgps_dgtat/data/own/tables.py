"""From tables of nodes, edges and, for a collection, graphs to a data set."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.own.assembly import TABLES, Schema, begin_schema
from graphgps_dgtat.data.own.edges import direction_of, read_edges
from graphgps_dgtat.data.own.features import name_columns, read_features
from graphgps_dgtat.data.own.graph import ParsedGraphs
from graphgps_dgtat.data.own.ids import by_id, follow, unique_keys
from graphgps_dgtat.data.own.labels import find_labels, read_labels
from graphgps_dgtat.data.own.numbers import MISSING
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, each, first, fold, listing
from graphgps_dgtat.data.own.times import times_of
from graphgps_dgtat.errors import InputError

_TOTALS = ("total", "totals", "grand total", "sum")
_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    **dict.fromkeys(MISSING, -1),
}


@dataclass(frozen=True)
class Tables:
    """What every format with named columns is read into."""

    name: str
    nodes: Table
    edges: Table
    #: The user's, with what the format itself settles.
    options: TableOptions
    graphs: Table | None = None
    #: Whether the file declares that its edges have a direction.
    directed: bool = False
    #: What the reader adds to the schema.
    notes: Schema = field(default_factory=dict)
    #: If the first rows of ``nodes`` were added to the graph of training, how many they are.
    added: int | None = None


def from_tables(tables: Tables, stored: Schema | None) -> Dataset:
    """With a ``stored`` schema, columns are read as they were there, and labels may be absent."""
    nodes, edges, graphs, options = tables.nodes, tables.edges, tables.graphs, tables.options
    schema = begin_schema(TABLES, stored) | tables.notes
    if stored:
        level, label_names = schema["level"], schema["labels"]["columns"]
    else:
        check_named_columns([nodes, edges, *([graphs] if graphs else [])], options)
        level, label_names = find_labels(nodes, graphs, options)
    needed = listing(step["name"] for step in schema.get("graphs", ()) if "left_out" not in step)
    if needed and graphs is None:
        raise InputError(f"{tables.name} has no graphs.csv, from which the model reads {needed}.")
    nodes = replace(nodes, naming=[options.id])
    edges = replace(edges, naming=[options.source, options.target])
    graphs, member = _membership(nodes, graphs, options)
    ends = _edge_ends(nodes, edges, member, options)
    of_graphs = graphs.rows > 1 or level == "graph"
    parts = _read_split(nodes, graphs, member, of_graphs, options)
    tested = (parts[member] if of_graphs and level == "node" else parts) == 2

    roles = [options.id, options.graph, options.split, *label_names]
    edge_roles = [options.id, options.graph, options.source, options.target]
    labelled = graphs if level == "graph" else nodes
    jobs: list[Any] = [
        partial(read_labels, labelled, label_names, options, schema.get("labels"), tested),
        partial(read_features, nodes, roles, options, schema.get("nodes")),
        partial(read_features, edges, edge_roles, options, schema.get("edges")),
        partial(read_features, graphs, roles, options, schema.get("graphs")),
    ]
    labels, node_features, edge_features, graph_features = each(jobs)

    # Everything below is in this order: graphs by id, and each graph's nodes by id.
    canonical, direction = (
        schema["order"] == "canonical",
        direction_of(options, stored, tables.directed),
    )
    ids = nodes.text(options.id), graphs.text(graphs.naming[0])
    node_rows, graph_rows = (by_id(own) if canonical else np.arange(len(own)) for own in ids)
    member = np.argsort(graph_rows)[member]
    node_rows = node_rows[np.argsort(member[node_rows], kind="stable")]
    label_rows = graph_rows if level == "graph" else node_rows
    names: dict[str, Any] = {"ids": ids[0].take(node_rows).to_pylist()}
    if of_graphs:
        graph_ids = ids[1].take(graph_rows).to_pylist()
        node_ids = [names["ids"][a:b] for a, b in pairwise([0, *np.bincount(member).cumsum()])]
        both = (f"{name}/{id}" for name, own in zip(graph_ids, node_ids, strict=True) for id in own)
        names = {"graph_ids": graph_ids, "node_ids": node_ids}
        names["ids"] = list(both) if level == "node" else graph_ids
    splits = split_of(parts[graph_rows if of_graphs else node_rows])
    if canonical:
        features, own = (graph_features, ids[1]) if level == "graph" else (node_features, ids[0])
        names["name_columns"] = name_columns(features, roles, own.to_pylist())
        names["file_rows"] = torch.from_numpy(label_rows)

    merged = partial(
        read_edges, np.argsort(node_rows)[ends], edge_features, nodes.rows, direction, canonical
    )
    parsed = ParsedGraphs(
        node_features.reordered(node_rows, names["ids"] if level == "node" else None),
        edge_features,
        graph_features.reordered(graph_rows, names["ids"] if level == "graph" else None),
        *(member[node_rows], merged(), labels.reordered(label_rows), level, options),
    )
    if options.time and of_graphs:
        times = _graph_times(nodes, graphs, member, graph_rows, options, schema)
        parsed = replace(parsed, times=times)
    elif options.time and (found := _times(nodes, edges, ends, options, schema)):
        of_nodes, of_edges = found
        parsed = replace(
            parsed, times=of_nodes[node_rows], edges_at=lambda at: merged(of_edges <= at)
        )
    return parsed.dataset(tables.name, schema, splits=splits, added_rows=tables.added, **names)


def _times(
    nodes: Table, edges: Table, ends: np.ndarray, options: TableOptions, schema: Schema
) -> tuple[np.ndarray, np.ndarray] | None:
    """When each node and each edge appears, if either table says so.

    A node without a time appears with its first edge. An edge appears no earlier than its ends, and
    last of all if its cell is empty.
    """
    of_nodes = times_of(nodes, options, schema.get("nodes", ()))
    of_edges = times_of(edges, options, schema.get("edges", ()))
    if of_edges is not None:
        linked = np.full(nodes.rows, np.nan)
        np.fmin.at(linked, ends.ravel(), np.tile(of_edges, 2))
        of_nodes = linked if of_nodes is None else np.where(np.isnan(of_nodes), linked, of_nodes)
    if of_nodes is None:
        return None
    later = np.fmax(*of_nodes[ends])
    return of_nodes, later if of_edges is None else np.where(of_edges < later, later, of_edges)


def _graph_times(
    nodes: Table,
    graphs: Table,
    member: np.ndarray,
    order: np.ndarray,
    options: TableOptions,
    schema: Schema,
) -> np.ndarray | None:
    """Each graph's own time, or else that of its last node."""
    if (times := times_of(graphs, options, schema.get("graphs", ()))) is not None:
        return times[order]
    if (of_nodes := times_of(nodes, options, schema.get("nodes", ()))) is not None:
        np.fmax.at(times := np.full(graphs.rows, np.nan), member, of_nodes)
    return times


def check_named_columns(tables: list[Table], options: TableOptions) -> None:
    """A misspelt name would quietly turn the column that was meant into a feature."""
    named = {
        "label": [name for name in options.label if "*" not in name],
        "features": options.features,
        "ignore": options.ignore,
        "categorical": options.categorical,
        "split": {options.split} - {TableOptions.split},
        "time": {options.time} - {""},
        "graph": {options.graph} - {TableOptions.graph},
    }
    for key, names in named.items():
        for name in names:
            if not any(name in table for table in tables):
                present = listing((column for table in tables for column in table.columns), 20)
                raise InputError(f"dgtat.table.{key} names {name!r}; the columns are {present}.")


def _membership(
    nodes: Table, graphs: Table | None, options: TableOptions
) -> tuple[Table, np.ndarray]:
    """The table of graphs, which the nodes imply if there is none, and each node's row in it."""
    collection = graphs is not None or options.graph in nodes
    if graphs is None:
        implied = nodes.distinct(options.graph)[0] if collection else [""]
        graphs = Table.of_records(nodes.source, [{options.graph: name} for name in implied])
    graphs = replace(graphs, naming=[options.graph if options.graph in graphs else options.id])
    if not collection:
        return graphs, np.zeros(nodes.rows, np.int64)
    names = unique_keys(graphs, graphs.naming)
    member = follow(nodes, [options.graph], names, graphs)
    if (row := first(np.bincount(member, minlength=graphs.rows) == 0)) is not None:
        raise graphs.error(row, f"graph {names[row].as_py()!r} has no node in {nodes.source}.")
    return graphs, member


def _edge_ends(nodes: Table, edges: Table, member: np.ndarray, options: TableOptions) -> np.ndarray:
    """The rows ``[2, E]`` of each edge's source and target."""
    collection = options.graph in nodes
    scope = [options.graph] if collection and options.graph in edges else []
    hint = f", or add a column {options.graph!r} to the edges" if collection and not scope else ""
    ids = unique_keys(nodes, [*scope, options.id], hint)
    ends = np.stack([follow(edges, [*scope, end], ids, nodes) for end in edges.naming])
    if collection and (crossing := member[ends[0]] != member[ends[1]]).any():
        raise edges.error(int(crossing.argmax()), "this edge joins nodes of two different graphs.")
    last = nodes.rows - 1
    if fold(nodes.text(options.id)[last].as_py()).rstrip(":") in _TOTALS and last not in ends:
        raise nodes.error(last, "this looks like a row of totals. Delete it, or change its id.")
    return ends


def _read_split(
    nodes: Table, graphs: Table, member: np.ndarray, of_graphs: bool, options: TableOptions
) -> np.ndarray:
    """As ``read_parts``: of a single graph's nodes, or else of whole graphs."""
    if of_graphs and options.split in graphs:
        return read_parts(graphs, options.split)
    parts = read_parts(nodes, options.split)
    if not of_graphs:
        return parts
    firsts = parts[np.unique(member, return_index=True)[1]]
    if (odd := parts != firsts[member]).any():
        raise nodes.error(
            int(odd.argmax()),
            "the split differs from that of this graph's first node. A collection is split by "
            "whole graphs.",
        )
    return firsts


def read_parts(table: Table, column: str) -> np.ndarray:
    """0, 1 and 2 for training, validation and test rows, and -1 for the others."""
    if column not in table:
        return np.full(table.rows, -1)
    texts, codes = table.distinct(column)
    for code, text in enumerate(texts):
        if fold(text) not in _PARTS:
            row = int((codes == code).argmax())
            raise table.error(row, f"the split {text[:60]!r} is not train, val, test or empty.")
    return np.array([_PARTS[fold(text)] for text in texts], dtype=np.int64)[codes]


def split_of(parts: np.ndarray) -> list[Split]:
    """The one split that ``read_parts`` found; or none."""
    train, val, test = (torch.from_numpy(np.flatnonzero(parts == part)) for part in range(3))
    return [Split(train, val, test, "given")] if (parts >= 0).any() else []
