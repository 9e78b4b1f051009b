"""Tables of nodes, edges and, for a collection, graphs: in a folder, or from another format."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from graphgps_dgtat.data.dataset import Dataset, Level, Split
from graphgps_dgtat.data.own import assembly, links
from graphgps_dgtat.data.own.edges import direction_of, read_edges
from graphgps_dgtat.data.own.features import read_features
from graphgps_dgtat.data.own.graph import ParsedGraphs
from graphgps_dgtat.data.own.labels import label_columns, read_labels
from graphgps_dgtat.data.own.numbers import MISSING
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import read_table
from graphgps_dgtat.data.own.table import Table, each, fold, listing
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

_READER = "a folder of tables"
_SUFFIXES = (".csv", ".tsv", ".parquet", ".csv.gz", ".tsv.gz", ".xlsx", ".txt", ".txt.gz")
_TOTALS = ("total", "totals", "grand total", "sum")
_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    **dict.fromkeys(MISSING, -1),
}


def read_folder(
    folder: Path, options: TableOptions, schema: dict[str, Any] | None = None, prefer: str = ".csv"
) -> Dataset:
    """Read one graph or a collection.

    Args:
        schema: that of an earlier reading. Columns are then treated as they were there, and
            labels may be absent.
        prefer: the suffix to take where a table is there in several formats.
    """
    assembly.begin_schema(_READER, schema)
    nodes, edges, graphs = _read_tables(folder, options, prefer)
    dataset = from_tables(folder.resolve().name, nodes, edges, graphs, options, schema)
    name_unread_files(folder, [nodes, edges, *([graphs] if graphs else [])], dataset)
    return dataset


def from_tables(
    name: str,
    nodes: Table,
    edges: Table,
    graphs: Table | None,
    options: TableOptions,
    schema: dict[str, Any] | None,
) -> Dataset:
    """The path that every format with named columns takes."""
    stored, schema = schema or {}, assembly.begin_schema(_READER, schema)
    if stored:
        level, label_names = stored["level"], stored["labels"]["columns"]
    else:
        check_named_columns([nodes, edges, *([graphs] if graphs else [])], options)
        level, label_names = find_labels(nodes, graphs, options)
    needed = [step["name"] for step in stored.get("graphs", ()) if "left_out" not in step]
    if needed and graphs is None:
        raise InputError(f"{name} has no graphs.csv, from which the model reads {listing(needed)}.")
    collection = graphs is not None or options.graph in nodes
    graphs = graphs or _implied_graphs(nodes, options)
    nodes = replace(nodes, naming=[options.id])
    edges = replace(edges, naming=[options.source, options.target])
    graphs = replace(graphs, naming=[options.graph if options.graph in graphs else options.id])
    member = _membership(nodes, graphs, options) if collection else np.zeros(nodes.rows, np.int64)
    ends = _edge_ends(nodes, edges, member, options)

    # Everything below is in this order: graphs by id, and each graph's nodes by id.
    canonical = schema["order"] == "canonical"
    ids, graph_ids = nodes.text(options.id), graphs.text(graphs.naming[0])
    graph_rows = links.by_id(graph_ids) if canonical else np.arange(graphs.rows)
    node_rows = links.by_id(ids) if canonical else np.arange(nodes.rows)
    homes = np.argsort(graph_rows)[member]
    node_rows = node_rows[np.argsort(homes[node_rows], kind="stable")]
    of_graphs = graphs.rows > 1 or level == "graph"
    parts = _read_split(nodes, graphs, member, of_graphs, options)
    tested = (parts[member] if of_graphs and level == "node" else parts) == 2

    roles = [options.id, options.graph, options.split, *label_names]
    edge_roles = [options.id, options.graph, options.source, options.target]
    labelled, label_rows = (graphs, graph_rows) if level == "graph" else (nodes, node_rows)
    jobs: list[Any] = [
        partial(read_labels, labelled, label_names, options, stored.get("labels"), tested),
        partial(read_features, nodes, roles, options, stored.get("nodes")),
        partial(read_features, edges, edge_roles, options, stored.get("edges")),
        partial(read_features, graphs, roles, options, stored.get("graphs")),
    ]
    labels, node_features, edge_features, graph_features = each(jobs)
    direction = stored.get("direction") or direction_of(options)
    parsed = ParsedGraphs(
        *(node_features, edge_features, graph_features, node_rows, graph_rows, homes[node_rows]),
        read_edges(np.argsort(node_rows)[ends], edge_features, nodes.rows, direction, canonical),
        *(labels.reordered(label_rows), level, options),
    )
    names, node_ids, graph_names = ids.take(node_rows).to_pylist(), None, None
    if of_graphs:
        node_ids = [names[a:b] for a, b in pairwise([0, *np.bincount(homes).cumsum()])]
        names = graph_names = graph_ids.take(graph_rows).to_pylist()
        if level == "node":
            names = [
                f"{name}/{id}" for name, own in zip(names, node_ids, strict=True) for id in own
            ]
    return parsed.dataset(
        name,
        schema,
        splits=split_of(parts[graph_rows if of_graphs else node_rows]),
        ids=names,
        graph_ids=graph_names,
        node_ids=node_ids,
        file_rows=torch.from_numpy(label_rows) if canonical else None,
    )


def files_in(folder: Path) -> dict[str, Path]:
    """A folder's files, but for hidden ones and Excel's locks, by their names in lower case."""
    try:
        paths = [path for path in sorted(folder.iterdir()) if path.is_file()]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None
    return {path.name.lower(): path for path in paths if not path.name.startswith((".", "~$"))}


def name_unread_files(folder: Path, read: Sequence[Table], dataset: Dataset) -> None:
    """Log the folder's other files; as a warning if they could hold the features that it lacks."""
    sources = {Path(table.source).name for table in read}
    if unread := [path.name for path in files_in(folder).values() if path.name not in sources]:
        if len(read[0].columns) > 1 + len(dataset.schema["labels"]["columns"]) + bool(
            dataset.splits
        ):
            log.info("%s: did not read %s", folder, listing(unread))
        else:
            log.warning(
                "%s: the nodes have no feature column; did not read %s", folder, listing(unread)
            )


def _read_tables(
    folder: Path, options: TableOptions, prefer: str
) -> tuple[Table, Table, Table | None]:
    files = files_in(folder)

    def read(path: Path, *header: Sequence[str]) -> Table:
        return read_table(path, header, encoding=options.encoding).without_repeated_header()

    def find(stem: str) -> Path | None:
        return next(
            (files[stem + end] for end in (prefer, *_SUFFIXES) if stem + end in files), None
        )

    node_file, edge_file, graph_file = map(find, ("nodes", "edges", "graphs"))
    if node_file is None or edge_file is None:
        raise InputError(
            f"{folder} needs nodes{prefer} and edges{prefer}, and holds "
            f"{listing(path.name for path in files.values()) or 'no file'}."
        )
    nodes = read(node_file, [options.id])
    if not nodes.rows:
        raise InputError(f"{nodes.source} has a header but no nodes.")
    edges = read(edge_file, [options.source, options.target])
    graphs = read(graph_file, [options.graph], [options.id]) if graph_file else None
    return nodes, edges, graphs


def check_named_columns(tables: list[Table], options: TableOptions) -> None:
    """A misspelt name would quietly turn the column that was meant into a feature."""
    named = {
        "label": [name for name in options.label if "*" not in name],
        "features": options.features,
        "ignore": options.ignore,
        "categorical": options.categorical,
        "split": {options.split} - {TableOptions.split},
        "graph": {options.graph} - {TableOptions.graph},
    }
    for key, names in named.items():
        for name in names:
            if not any(name in table for table in tables):
                present = listing((column for table in tables for column in table.columns), 20)
                raise InputError(f"dgtat.table.{key} names {name!r}; the columns are {present}.")


def find_labels(
    nodes: Table, graphs: Table | None, options: TableOptions
) -> tuple[Level, list[str]]:
    """Whose labels are predicted, and the columns that hold them."""
    on_nodes = label_columns(nodes, options)
    if graphs is not None and (on_graphs := label_columns(graphs, options)):
        if on_nodes:
            raise InputError(
                f"Both {nodes.source} and {graphs.source} have labels. Rename the column that is "
                "not to be predicted, or name the other in dgtat.table.label."
            )
        return "graph", _as_asked(on_graphs, options)
    if not on_nodes:
        table = graphs or nodes
        raise InputError(
            f"{table.source} has no column {listing(options.label or ['label'])}. Name the one to "
            f"predict in dgtat.table.label; there are {listing(table.columns)}."
        )
    return "node", _as_asked(on_nodes, options)


def _as_asked(found: list[str], options: TableOptions) -> list[str]:
    """With any label column that is in another table, so that its absence here is refused."""
    return list(dict.fromkeys([*found, *(fold(name) for name in options.label if "*" not in name)]))


def _implied_graphs(nodes: Table, options: TableOptions) -> Table:
    """The table of graphs where there is no graphs.csv."""
    names = nodes.text(options.graph).unique().to_pylist() if options.graph in nodes else [""]
    return Table.of_records(nodes.source, [{options.graph: name} for name in names])


def _membership(nodes: Table, graphs: Table, options: TableOptions) -> np.ndarray:
    """The row of each node's graph."""
    names = links.unique_keys(graphs, graphs.naming)
    member = links.follow(nodes, [options.graph], names, graphs)
    if (empty := np.bincount(member, minlength=graphs.rows) == 0).any():
        row = int(empty.argmax())
        raise graphs.error(row, f"graph {names[row].as_py()!r} has no node in {nodes.source}.")
    return member


def _edge_ends(nodes: Table, edges: Table, member: np.ndarray, options: TableOptions) -> np.ndarray:
    """The rows ``[2, E]`` of each edge's source and target."""
    collection = options.graph in nodes
    scope = [options.graph] if collection and options.graph in edges else []
    hint = f", or add a column {options.graph!r} to the edges" if collection and not scope else ""
    ids = links.unique_keys(nodes, [*scope, options.id], hint)
    ends = np.stack(
        [links.follow(edges, [*scope, end], ids, nodes) for end in (options.source, options.target)]
    )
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
    return (
        [assembly.given_split([parts == part for part in range(3)])] if (parts >= 0).any() else []
    )
