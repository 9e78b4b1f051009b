"""Tables of nodes, edges and, for a collection, graphs: in a folder, or from another format."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset, Level, Split
from graphgps_dgtat.data.own import assembly, links
from graphgps_dgtat.data.own.features import Recipe, read_features
from graphgps_dgtat.data.own.labels import label_columns, learn_labels, read_labels
from graphgps_dgtat.data.own.numbers import MISSING
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.parsing import read_table
from graphgps_dgtat.data.own.table import Table, check_size, fold, listing
from graphgps_dgtat.data.packed import PackedGraphs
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
    if schema:
        assembly.check_schema(schema, _READER)
    nodes, edges, graphs = read_tables(folder, options, prefer, schema)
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
    if schema:
        assembly.check_schema(schema, _READER)
        level, labels = schema["level"], schema["labels"]
    else:
        check_named_columns([nodes, edges, *([graphs] if graphs else [])], options)
        level, labels = learn_task(nodes, graphs, options)

    member, count = membership(nodes, graphs, options)
    ends = _edge_ends(nodes, edges, member, options)
    saved = schema or {}
    roles = [options.id, options.graph, options.split, *labels["columns"]]
    x, node_recipe = read_features(nodes, roles, options, saved.get("nodes"))
    edge_roles = [options.id, options.graph, options.source, options.target]
    edge_x, edge_recipe = read_features(edges, edge_roles, options, saved.get("edges"))
    graph_recipe: Recipe = []
    if graphs is not None:
        shared, graph_recipe = read_features(graphs, roles, options, saved.get("graphs"))
        check_size(f"The features of {name}", nodes.rows, x.shape[1] + shared.shape[1])
        x = np.hstack([x, shared[member]])
    elif needed := listing(step["name"] for step in saved.get("graphs", ()) if len(step) > 1):
        raise InputError(f"{name} has no graphs.csv, from which the model reads {needed}.")

    if level == "graph":
        graphs = graphs or implied_graphs(nodes, options)
    y = torch.from_numpy(
        read_labels(graphs if graphs and level == "graph" else nodes, labels, options)
    )
    splits = _read_splits(nodes, graphs, member, count > 1 or level == "graph", options)

    # Each graph's nodes go next to each other, and otherwise keep the order of the file.
    order = np.argsort(member, kind="stable")
    whole = assembly.make_graph(x[order], np.argsort(order)[ends], edge_x, options.directed)
    parts = _cut(whole, y[order] if level == "node" else y, np.bincount(member), level)
    if graphs is not None and level == "graph":
        ids = graphs.text(graph_key(graphs, options)).to_pylist()
    else:
        ids = nodes.text(options.id).take(order).to_pylist()
        if count > 1:
            homes = nodes.text(options.graph).take(order).to_pylist()
            ids = [f"{home}/{node}" for home, node in zip(homes, ids, strict=True)]
    recipes = {"nodes": node_recipe, "edges": edge_recipe, "graphs": graph_recipe, "labels": labels}
    return assembly.make_dataset(
        name, parts, level, splits, {**saved, "reader": _READER, **recipes}, ids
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
        if dataset.schema["nodes"]:
            log.info("%s: did not read %s", folder, listing(unread))
        else:
            log.warning(
                "%s: the nodes have no feature column; did not read %s", folder, listing(unread)
            )


def read_tables(
    folder: Path, options: TableOptions, prefer: str, schema: dict[str, Any] | None = None
) -> tuple[Table, Table, Table | None]:
    files = files_in(folder)

    def read(path: Path, *header: Sequence[str]) -> Table:
        table = read_table(path, header)
        return table if schema and schema["version"] == 1 else table.without_repeated_header()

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


def learn_task(
    nodes: Table, graphs: Table | None, options: TableOptions
) -> tuple[Level, dict[str, Any]]:
    on_nodes = label_columns(nodes, options)
    if graphs is not None and (on_graphs := label_columns(graphs, options)):
        if on_nodes:
            raise InputError(
                f"Both {nodes.source} and {graphs.source} have labels. Rename the column that is "
                "not to be predicted, or name the other in dgtat.table.label."
            )
        return "graph", learn_labels(graphs, _as_asked(on_graphs, options), options)
    if not on_nodes:
        table = graphs or nodes
        raise InputError(
            f"{table.source} has no column {listing(options.label or ['label'])}. Name the one to "
            f"predict in dgtat.table.label; there are {listing(table.columns)}."
        )
    return "node", learn_labels(nodes, _as_asked(on_nodes, options), options)


def _as_asked(found: list[str], options: TableOptions) -> list[str]:
    """With any label column that is in another table, so that its absence here is refused."""
    return list(dict.fromkeys([*found, *(fold(name) for name in options.label if "*" not in name)]))


def graph_key(graphs: Table, options: TableOptions) -> str:
    return options.graph if options.graph in graphs else options.id


def implied_graphs(nodes: Table, options: TableOptions) -> Table:
    """What stands in for graphs.csv when new graphs come without one."""
    names = nodes.text(options.graph).unique()
    return Table(nodes.source, {fold(options.graph): names}, len(names))


def membership(nodes: Table, graphs: Table | None, options: TableOptions) -> tuple[np.ndarray, int]:
    """The position of each node's graph, and the number of graphs."""
    if graphs is None and options.graph not in nodes:
        return np.zeros(nodes.rows, dtype=np.int64), 1
    graphs = graphs or implied_graphs(nodes, options)
    names = links.unique_keys(graphs, [graph_key(graphs, options)])
    member = links.follow(nodes, [options.graph], names, graphs)
    if (empty := np.bincount(member, minlength=graphs.rows) == 0).any():
        row = int(empty.argmax())
        raise graphs.error(row, f"graph {names[row].as_py()!r} has no node in {nodes.source}.")
    return member, graphs.rows


def _edge_ends(nodes: Table, edges: Table, member: np.ndarray, options: TableOptions) -> np.ndarray:
    """The rows ``[2, E]`` of each edge's source and target."""
    collection = options.graph in nodes
    scope = [options.graph] if collection and options.graph in edges else []
    cure = f", or add a column {options.graph!r} to the edges" if collection and not scope else ""
    ids = links.unique_keys(nodes, [*scope, options.id], cure)
    ends = np.stack(
        [links.follow(edges, [*scope, end], ids, nodes) for end in (options.source, options.target)]
    )
    if collection and (crossing := member[ends[0]] != member[ends[1]]).any():
        raise edges.error(int(crossing.argmax()), "this edge joins nodes of two different graphs.")
    last = nodes.rows - 1
    if fold(nodes.text(options.id)[last].as_py()).rstrip(":") in _TOTALS and last not in ends:
        raise nodes.error(last, "this looks like a row of totals. Delete it, or change its id.")
    return ends


def _read_splits(
    nodes: Table,
    graphs: Table | None,
    member: np.ndarray,
    of_graphs: bool,
    options: TableOptions,
) -> list[Split]:
    """The split of a single graph's nodes, or else of whole graphs, if a column gives one."""
    if of_graphs and graphs is not None and options.split in graphs:
        parts = read_parts(graphs, options.split)
    elif options.split in nodes:
        parts = read_parts(nodes, options.split)
        if of_graphs:
            firsts = parts[np.unique(member, return_index=True)[1]]
            if (odd := parts != firsts[member]).any():
                raise nodes.error(
                    int(odd.argmax()),
                    "the split differs from that of this graph's first node. A collection is "
                    "split by whole graphs.",
                )
            parts = firsts
    else:
        return []
    if (parts < 0).all():
        return []
    return [assembly.given_split([parts == part for part in range(3)])]


def read_parts(table: Table, column: str) -> np.ndarray:
    """0, 1 and 2 for training, validation and test rows, and -1 for the others."""
    texts, codes = table.distinct(column)
    for code, text in enumerate(texts):
        if fold(text) not in _PARTS:
            row = int((codes == code).argmax())
            raise table.error(row, f"the split {text[:60]!r} is not train, val, test or empty.")
    return np.array([_PARTS[fold(text)] for text in texts], dtype=np.int64)[codes]


def _cut(whole: Data, y: Tensor, sizes: np.ndarray, level: Level) -> Sequence[Data]:
    """Take apart graphs whose nodes, and so whose edges, lie one after another."""
    if len(sizes) == 1:
        whole.y = y
        return [whole]
    node_ptr = np.concatenate([[0], sizes.cumsum()])
    edge_ptr = np.searchsorted(whole.edge_index[1].numpy(), node_ptr)
    return PackedGraphs(
        x=whole.x,
        edge_index=whole.edge_index - torch.from_numpy(node_ptr[:-1].repeat(np.diff(edge_ptr))),
        edge_attr=whole.edge_attr,
        y=y,
        node_ptr=torch.from_numpy(node_ptr),
        edge_ptr=torch.from_numpy(edge_ptr),
        node_labels=level == "node",
    )
