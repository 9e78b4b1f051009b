"""One graph as an edge list, with an optional table of id, label and features."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own import links
from graphgps_dgtat.data.own.folder import files_in, from_tables, name_unread_files
from graphgps_dgtat.data.own.labels import label_columns
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.positional import read_positional, whole_ids
from graphgps_dgtat.data.own.table import Table, fold, listing
from graphgps_dgtat.data.own.unpacking import stem
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Other names for an edge's ends, which are known wherever they stand.
_ENDS = (("from", "to"), ("src", "dst"))


def read_edge_list(
    path: Path, options: TableOptions, schema: dict[str, Any] | None = None
) -> Dataset:
    """Read a graph; ``schema`` is as for ``read_folder``.

    Args:
        path: the edge list, or a folder that holds it and the table of nodes.
    """
    node_file = Path(options.nodes) if options.nodes else None
    folder = path if path.is_dir() else None
    if folder:
        path, node_file = _find_files(folder, node_file)
    headers = dict((schema or {}).get("headers", {}))

    edges, headed = read_positional(path, [options.source, options.target])
    edges = _as_in_training(edges, headed, headers, "edges")
    edges = _with_roles(edges, options, ["source", "target"])
    ends = [links.keys(edges, [end]) for end in (options.source, options.target)]
    # In the order in which they are first mentioned.
    mentions = np.arange(2 * edges.rows).reshape(2, -1).T.ravel()
    linked = pa.concat_arrays(ends).take(mentions).unique()

    if node_file:
        nodes, headed = read_positional(
            node_file, [options.id], lambda text: pc.index(linked, text).as_py() >= 0
        )
        nodes = _with_roles(_as_in_training(nodes, headed, headers, "nodes"), options, ["id"])
        nodes = _with_label(nodes, options, schema)
        nodes = _with_all_nodes(nodes, edges, linked, options)
    elif schema and not schema.get("nodes") and len(linked):
        nodes = Table(str(path), {fold(options.id): linked}, len(linked))
    else:
        needed = "the features that the model reads" if schema else "the labels"
        raise InputError(f"Name the table that holds {needed} for {path} in dgtat.table.nodes.")
    dataset = from_tables(stem(path), nodes, edges, None, options, schema)
    if folder:
        name_unread_files(folder, [nodes, edges], dataset)
    return replace(dataset, schema={**dataset.schema, "headers": headers})


def _find_files(folder: Path, node_file: Path | None) -> tuple[Path, Path | None]:
    files = [path for name, path in files_in(folder).items() if not name.endswith(".json")]
    files = [path for path in files if not (node_file and path.samefile(node_file))]
    tables = [path for path in files if re.search("label|node|target", path.name.lower())]
    lists = [path for path in files if re.search(r"edge|^out\.", path.name.lower())]
    lists = lists or [path for path in files if path not in tables]
    if len(lists) != 1:
        raise InputError(
            f"{folder} holds {listing(path.name for path in files) or 'no file'}. Name the edge "
            "list in dataset.name, and the table of nodes in dgtat.table.nodes."
        )
    tables = [path for path in tables if path != lists[0]]
    return lists[0], node_file or (tables[0] if len(tables) == 1 else None)


def _as_in_training(table: Table, headed: bool, headers: dict[str, Any], kind: str) -> Table:
    """Where this table or that of training has no header, columns are matched by position."""
    names, was_headed = headers.setdefault(kind, (list(table.columns), headed))
    if (headed and was_headed) or names == list(table.columns):
        return table
    if len(names) < len(table.columns) or 2 < len(names) > len(table.columns):
        raise InputError(
            f"{table.source} has {len(table.columns)} columns, and that of training had "
            f"{len(names)}. Without headers they are matched by position, so give it the same."
        )
    return replace(table, columns=dict(zip(names, table.columns.values(), strict=False)))


def _with_roles(table: Table, options: TableOptions, roles: list[str]) -> Table:
    """Unless the header has the names that are set, the first columns take these roles."""
    names = [getattr(options, role) for role in roles]
    for role, name in zip(roles, names, strict=True):
        if name not in table and name != getattr(TableOptions, role):
            raise InputError(
                f"dgtat.table.{role} names {name!r}; there are {listing(table.columns)}."
            )
    leading = list(table.columns)[: len(roles)]
    if len(leading) < len(roles):
        raise InputError(f"{table.source} needs two ids on each line.")
    if not all(name in table for name in names):
        pairs = (
            pair for pair in _ENDS if set(pair) <= set(table.columns) and set(pair) & set(leading)
        )
        found = next(pairs, leading) if len(roles) == 2 else leading
        table = table.renamed(dict(zip(found, names, strict=True)))
    return whole_ids(table.without_repeated_header(), names)


def _with_label(nodes: Table, options: TableOptions, schema: dict[str, Any] | None) -> Table:
    """Unless a column is called so or is asked for, the label is the one after the id."""
    others = {options.id, options.split, *options.ignore, *options.features}
    others |= {step["name"] for step in (schema or {}).get("nodes", ())}
    free = [name for name in nodes.columns if name not in map(fold, others)]
    if options.label or label_columns(nodes, options) or not free:
        return nodes
    return nodes.renamed({free[0]: "label"})


def _with_all_nodes(nodes: Table, edges: Table, linked: pa.Array, options: TableOptions) -> Table:
    """Append a blank row for each node that only the edges mention."""
    ids = links.unique_keys(nodes, [options.id])
    absent = linked.filter(pc.invert(pc.is_in(linked, ids)))
    if len(absent) and 2 * (len(linked) - len(absent)) <= nodes.rows:
        better = links.matching_column(nodes, linked)
        if better or len(absent) == len(linked):
            raise InputError(
                f"Most ids in {nodes.source} are not among the nodes of {edges.source}, such as "
                f"{absent[0].as_py()[:60]!r}. {better or 'Ids must match exactly.'}"
            )
    if len(absent):
        some = listing(absent[:3].to_pylist())
        log.info(
            "%s lacks %d nodes, such as %s: they are unlabelled", nodes.source, len(absent), some
        )
    columns = {
        name: pa.concat_arrays([column, pa.nulls(len(absent), column.type)])
        for name, column in nodes.columns.items()
    }
    columns[fold(options.id)] = pa.concat_arrays([ids, absent])
    return replace(nodes, columns=columns, rows=nodes.rows + len(absent))
