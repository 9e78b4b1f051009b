"""One graph in GraphML, GEXF or GML. Its attributes become the columns."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphgps_dgtat.data.own.assembly import Schema
from graphgps_dgtat.data.own.edge_list import linked_ids, with_all_nodes
from graphgps_dgtat.data.own.edges import direction_of
from graphgps_dgtat.data.own.graph_parsers import Graph, parse_gexf, parse_gml, parse_graphml
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, fold, listing
from graphgps_dgtat.data.own.tables import Tables
from graphgps_dgtat.data.own.unpacking import open_text, read_bytes, stem, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Parsing takes many times a file's size in memory.
MAX_GRAPH_BYTES = 2**28


def read_graph_file(path: Path, options: TableOptions, schema: Schema | None) -> Tables:
    graph = _parse(path, options.encoding)
    if not graph.nodes or not (graph.edges or schema):
        raise InputError(f"{path} has no {'edges' if graph.nodes else 'nodes'}.")
    directed = any(directed for _, _, directed, _ in graph.edges)
    names = _node_names(path, graph, options, schema)
    renamed = dict(zip((node for node, _ in graph.nodes), names, strict=True))
    pairs = [(source, target, own) for source, target, _, own in graph.edges]
    if direction_of(options, schema, directed) != "none":
        pairs += [(b, a, own) for a, b, one_way, own in graph.edges if not one_way and a != b]
    asked = (*options.features, *options.label, *options.categorical, *options.ignore)

    def table(owner: str, roles: dict[str, list[str]], rows: list[dict[str, Any]]) -> Table:
        """The roles' columns, one for each attribute, and one for each position of a vector."""
        source, columns = f"{path} ({owner}s)", dict[str, list[Any]](roles)
        unused = {"key", "networkx_key"} if owner == "edge" else set()
        if not schema:  # with one, the model says which columns it reads
            unused |= {*map(fold, graph.internal[owner])} - {fold(n).split("[")[0] for n in asked}
        for key in dict.fromkeys(key for own in rows for key in own):
            values = [own.get(key) for own in rows]
            sizes = {len(value) if isinstance(value, list) else 0 for value in values if value}
            if fold(key) in ("id", *map(fold, roles)):
                continue
            if fold(key) in unused:
                log.info("%s: %r is left out, unless it is in dgtat.table.features", source, key)
            elif len(sizes) == 1 and (size := sizes.pop()):
                columns |= {f"{key}[{at}]": [v and v[at] for v in values] for at in range(size)}
            else:
                columns[key] = values
        records = [dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True)]
        made = Table.of_records(source, records, list(roles))
        return replace(made, texts=frozenset(made.columns.keys() - map(fold, graph.numeric[owner])))

    nodes = table("node", {options.id: names}, [own for _, own in graph.nodes])
    ends = {
        options.source: [renamed.get(source, source) for source, _, _ in pairs],
        options.target: [renamed.get(target, target) for _, target, _ in pairs],
    }
    edges = table("edge", ends, [own for *_, own in pairs])
    nodes = with_all_nodes(nodes, edges, linked_ids(edges, options), options)
    return Tables(stem(path), nodes, edges, options, directed=directed)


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
    path: Path, graph: Graph, options: TableOptions, schema: Schema | None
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
