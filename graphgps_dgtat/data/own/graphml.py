"""One graph in GraphML, GEXF or GML, read by NetworkX. Its attributes become the columns."""

import io
import logging
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import networkx as nx

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.folder import from_tables
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, fold
from graphgps_dgtat.data.own.unpacking import open_text, read_bytes, stem, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: NetworkX needs some twenty times a file's size in memory.
MAX_GRAPH_BYTES = 2**28
#: Where Gephi puts the drawing in GraphML. Its colours often show the class.
_DRAWING = {"r", "g", "b", "x", "y", "size"}


def read_graph_file(
    path: Path, options: TableOptions, schema: dict[str, Any] | None = None
) -> Dataset:
    """Read a graph; ``schema`` is as for ``read_folder``."""
    graph = _parse(path)
    if not graph:
        raise InputError(f"{path} has no nodes.")
    nodes = {
        node: {**graph.graph.get("node_default", {}), **attributes}
        for node, attributes in graph.nodes(data=True)
    }
    ids = _ids(nodes, suffix(path))
    pairs = list(graph.edges(data=True))
    if options.directed and not graph.is_directed():
        pairs += [(target, source, own) for source, target, own in pairs if source != target]

    unused = {"id", "key", "networkx_key", "viz", "graphics"}
    if all(attributes.keys() >= _DRAWING for attributes in nodes.values()):
        log.info("%s: the drawing's colours, sizes and places are left out", path)
        unused |= _DRAWING - {fold(name) for name in (*options.features, *options.label)}

    def row(attributes: dict[str, Any], roles: dict[str, str]) -> dict[str, Any]:
        skipped = unused | set(map(fold, roles))
        return roles | {key: v for key, v in attributes.items() if fold(key) not in skipped}

    node_rows = [row(attributes, {options.id: ids[node]}) for node, attributes in nodes.items()]
    defaults = graph.graph.get("edge_default", {})
    edge_rows = [
        row({**defaults, **own}, {options.source: ids[source], options.target: ids[target]})
        for source, target, own in pairs
    ]
    return from_tables(
        stem(path),
        Table.of_records(f"{path} (nodes)", node_rows),
        Table.of_records(f"{path} (edges)", edge_rows, [options.source, options.target]),
        None,
        options,
        schema,
    )


def _parse(path: Path) -> Any:
    kind = suffix(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of attributes without a type, which stay text
            if kind == ".gml":
                text = open_text(path, MAX_GRAPH_BYTES).read()
                if not re.search(r"\bmultigraph\s+\d", text):  # or a repeated edge is an error
                    text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
                return nx.parse_gml(text, label=None)
            data = read_bytes(path, MAX_GRAPH_BYTES).lstrip(b" \t\r\n")
            if (count := len(re.findall(rb"<graph[\s>]", data))) > 1:
                raise InputError(f"{path} holds {count} graphs. Save one graph to a file.")
            return (nx.read_gexf if kind == ".gexf" else nx.read_graphml)(io.BytesIO(data))
    except InputError:
        raise
    except Exception as error:  # NetworkX passes on whatever a wrong value raises
        name = {".gml": "GML", ".gexf": "GEXF"}.get(kind, "GraphML")
        raise InputError(f"{path} cannot be read as {name}: {str(error)[:300]}") from None


def _ids(nodes: dict[Any, dict[str, Any]], kind: str) -> dict[Any, str]:
    """Each node's id. A ``label`` that is only the node's name is taken out of its attributes."""
    counts = Counter(str(attributes.get("label")) for attributes in nodes.values())
    names = [attributes.get("label") for attributes in nodes.values()]
    if kind == ".gml" and len(counts) == len(nodes) and all(type(name) is str for name in names):
        return {node: attributes.pop("label") for node, attributes in nodes.items()}
    for node, attributes in nodes.items():
        if attributes.get("label") == str(node) and counts[str(node)] == 1:
            del attributes["label"]  # GEXF's writers fill an absent label with the id
    return {node: str(node) for node in nodes}
