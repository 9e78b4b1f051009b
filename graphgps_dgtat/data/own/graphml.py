"""One graph in GraphML, GEXF or GML. Its attributes become the columns."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.edge_list import linked_ids, with_all_nodes, with_direction
from graphgps_dgtat.data.own.folder import from_tables
from graphgps_dgtat.data.own.graph_parsers import (
    Attributes,
    Graph,
    parse_gexf,
    parse_gml,
    parse_graphml,
)
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, fold, listing
from graphgps_dgtat.data.own.unpacking import open_text, read_bytes, stem, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Parsing takes many times a file's size in memory.
MAX_GRAPH_BYTES = 2**28


def read_graph_file(
    path: Path, options: TableOptions, schema: dict[str, Any] | None = None
) -> Dataset:
    """Read a graph; ``schema`` is as for ``read_folder``."""
    graph = _parse(path, options.encoding)
    if not graph.nodes or not (graph.edges or schema):
        raise InputError(f"{path} has no {'edges' if graph.nodes else 'nodes'}.")
    options = with_direction(options, schema, any(directed for _, _, directed, _ in graph.edges))
    names = _node_names(path, graph, options, schema)
    renamed = dict(zip((node for node, _ in graph.nodes), names, strict=True))
    pairs = [(source, target, own) for source, target, _, own in graph.edges]
    if options.directed:
        pairs += [(b, a, own) for a, b, directed, own in graph.edges if not directed and a != b]

    def table(owner: str, roles: dict[str, list[str]], rows: list[Attributes]) -> Table:
        unused = {"id", *map(fold, roles), *(("key", "networkx_key") if owner == "edge" else ())}
        if not schema:  # with one, the model says which columns it reads
            asked = (*options.features, *options.label, *options.categorical, *options.ignore)
            unused |= set(map(fold, graph.internal[owner])) - {
                fold(name).partition("[")[0] for name in asked
            }
        return _table(f"{path} ({owner}s)", roles, rows, unused, graph.numeric[owner])

    nodes = table("node", {options.id: names}, [own for _, own in graph.nodes])
    ends = {
        options.source: [renamed.get(source, source) for source, _, _ in pairs],
        options.target: [renamed.get(target, target) for _, target, _ in pairs],
    }
    edges = table("edge", ends, [own for *_, own in pairs])
    nodes = with_all_nodes(nodes, edges, linked_ids(edges, options), options)
    return from_tables(stem(path), nodes, edges, None, options, schema)


def _parse(path: Path, encoding: str) -> Graph:
    name = {".gml": "GML", ".gexf": "GEXF"}.get(suffix(path), "GraphML")
    try:
        if name == "GML":
            return parse_gml(open_text(path, encoding, MAX_GRAPH_BYTES).read())
        return (parse_gexf if name == "GEXF" else parse_graphml)(read_bytes(path, MAX_GRAPH_BYTES))
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail in any way
        problem = f"an element lacks its {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} cannot be read as {name}: {problem}.") from None


def _node_names(
    path: Path, graph: Graph, options: TableOptions, schema: dict[str, Any] | None
) -> list[str]:
    """The ids that predictions carry. Attributes that only name the nodes become internal."""
    ids, rows = [node for node, _ in graph.nodes], [own for _, own in graph.nodes]
    if twice := [node for node, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} has several nodes with the id {listing(twice)}.")
    keys = {fold(key): key for own in rows for key in own}

    def texts(name: str) -> list[str]:
        return [str(own.get(keys.get(fold(name), name)) or "").strip() for own in rows]

    def all_differ(name: str) -> bool:
        return len(set(texts(name)) - {""}) == len(rows)

    chosen, text_label = fold(options.id) != TableOptions.id, "label" not in graph.numeric["node"]
    names = ids
    if all_differ(options.id) or (chosen and fold(options.id) in keys):
        names = texts(options.id)
    elif chosen and not schema:
        raise InputError(f"dgtat.table.id names {options.id!r}; the nodes have {listing(keys)}.")
    elif suffix(path) == ".gml" and text_label and all_differ("label"):
        names = texts("label")
    labels = texts("label")
    counts = Counter(labels)
    for node, name, label, own in zip(ids, names, labels, rows, strict=True):
        if text_label and label and label in (node, name) and counts[label] == 1:
            del own[keys["label"]]  # writers fill an absent label with the id
    naming = ["name", "label"] if text_label and options.label else ["name"]
    graph.internal["node"].update(filter(all_differ, naming))
    return names


def _table(
    source: str,
    roles: dict[str, list[str]],
    rows: list[Attributes],
    unused: set[str],
    numeric: set[str],
) -> Table:
    """The roles' columns, one for each attribute, and one for each position of a vector."""
    columns: dict[str, list[Any]] = dict(roles)
    for key in dict.fromkeys(key for own in rows for key in own):
        values = [own.get(key) for own in rows]
        sizes = {len(value) if isinstance(value, list) else 0 for value in values if value}
        if fold(key) in unused:
            if fold(key) not in ("id", *map(fold, roles)):
                log.info("%s: %r is left out, unless it is in dgtat.table.features", source, key)
        elif len(sizes) == 1 and (size := sizes.pop()):
            columns |= {
                f"{key}[{at}]": [v[at] if v else None for v in values] for at in range(size)
            }
        else:
            columns[key] = values
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    table = Table.of_records(source, records, list(roles))
    return replace(table, texts=frozenset(table.columns.keys() - map(fold, numeric)))
