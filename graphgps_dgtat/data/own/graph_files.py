"""One graph in GraphML, GEXF or GML. Its attributes become the columns.

NetworkX reads only part of what other programs write: it refuses undeclared keys, graph-tool's
types, Gephi's namespace and mixed graphs, and reads GML's ``1e-05`` as 1.
"""

import html
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from graphgps_dgtat.data.own.assembly import Schema
from graphgps_dgtat.data.own.edge_list import linked_ids, with_all_nodes
from graphgps_dgtat.data.own.edges import direction_of
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, fold, listing
from graphgps_dgtat.data.own.tables import Tables
from graphgps_dgtat.data.own.unpacking import open_text, read_bytes, stem, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Parsing takes many times a file's size in memory.
MAX_GRAPH_BYTES = 2**28
#: A value is text, a list of texts for a vector, or a tuple for what fits into no column.
Attributes = dict[str, Any]

_NUMERIC = re.compile(r"int.*|.*long|short|byte|float|.*double|big.*")
_NUMBERS = re.compile(r"\[?\s*(-?[\d.]+([eE][-+]?\d+)?|-?0x[\da-f.]+p[-+]?\d+|nan)\s*\]?")
_FLAGS = {"true": "True", "1": "True", "false": "False", "0": "False"}
_GML_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]]+')


@dataclass
class Graph:
    nodes: list[tuple[str, Attributes]] = field(default_factory=list)
    #: Source, target, whether the edge is directed, and its attributes.
    edges: list[tuple[str, str, bool, Attributes]] = field(default_factory=list)
    #: For "node" and "edge", the attributes that are declared as numbers,
    numeric: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    #: and those that a program keeps for its drawing or as serial numbers.
    internal: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    #: For the same two, each declared key's name and type, and the attributes' defaults.
    keys: dict[str, dict[str, tuple[str, str]]] = field(default_factory=lambda: defaultdict(dict))
    defaults: dict[str, Attributes] = field(default_factory=lambda: defaultdict(dict))

    def declare(self, owner: str, key: Element, name: str | None, kind: str) -> None:
        name = name or key.attrib["id"]
        self.keys[owner][key.attrib["id"]] = name, kind
        self.numeric[owner] |= {name} if _NUMERIC.fullmatch(kind) else set()
        if default := key.findtext("default"):
            self.defaults[owner][name] = _value(default, kind)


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


def parse_graphml(data: bytes) -> Graph:
    root, graph = _xml(data, "graphml"), Graph()
    keys = graph.keys
    for key, owner in product(root.iter("key"), ("node", "edge")):
        if key.get("for", "all") in (owner, "all"):
            graph.declare(owner, key, key.get("attr.name"), key.get("attr.type", ""))

    def attributes(element: Element) -> Attributes:
        owner, found = element.tag, dict(graph.defaults[element.tag])
        for item in element.findall("data"):
            name, kind = keys[owner].get(item.attrib["key"], (item.attrib["key"], ""))
            if len(item):
                found = _yed_drawing(item, graph.internal[owner]) | found
            else:
                found[name] = _value(item.text or "", kind)
        return found

    if root.find(".//hyperedge") is not None:
        raise ValueError("it has hyperedges; save each as a node with an edge to each member")
    top = _only(root.findall("graph"))
    graph.nodes = [(node.attrib["id"], attributes(node)) for node in top.iter("node")]
    for part in top.iter("graph"):  # a group of nodes is a graph within a node
        default = part.get("edgedefault", top.get("edgedefault"))
        for edge in part.findall("edge"):
            directed = _FLAGS.get(edge.get("directed", ""), str(default == "directed")) == "True"
            ends = edge.attrib["source"], edge.attrib["target"]
            graph.edges.append((*ends, directed, attributes(edge)))

    names = {name for name, _ in keys["node"].values()}
    if "edgelabel" in keys["edge"] or names >= {*"rgbxy", "size"}:  # Gephi
        graph.internal["node"] |= {*"rgbxyz", "size"}
        graph.internal["edge"] |= {"Edge Id"}
    if "SUID" in names:  # Cytoscape
        graph.internal["node"] |= {"SUID", "selected", "name", "shared name"}
        graph.internal["edge"] |= {"SUID", "selected", "name", "shared name", "shared interaction"}
    vectors = {name for name, kind in keys["node"].values() if kind.startswith("vector_")}
    graph.internal["node"] |= vectors & {"_pos", "pos"} | {"_graphml_vertex_id"}  # graph-tool
    graph.internal["edge"] |= {"_graphml_edge_id"}
    return graph


def _yed_drawing(item: Element, internal: set[str]) -> Attributes:
    """The text that yEd shows on a node or an edge, and a node's position and shape."""
    found = {"label": item.findtext(".//NodeLabel") or item.findtext(".//EdgeLabel")}
    parts = {"x": ("Geometry", "x"), "y": ("Geometry", "y"), "shape_type": ("Shape", "type")}
    for name, (tag, key) in parts.items():
        if (part := item.find(f".//{tag}")) is not None:
            found[name] = part.get(key)
            internal.add(name)
    return found


def parse_gexf(data: bytes) -> Graph:
    top, graph = _only(_xml(data, "gexf").findall("graph")), Graph()
    keys = graph.keys
    for group in top.findall("attributes"):
        for key in group.findall("attribute"):
            graph.declare(group.get("class", "node"), key, key.get("title"), key.get("type", ""))

    def attributes(element: Element) -> Attributes:
        given: Attributes = {}
        for item in element.findall("attvalues/attvalue"):
            key = item.get("for") or item.attrib["id"]
            name, kind = keys[element.tag].get(key, (key, ""))
            # Several values are those of different times.
            given[name] = () if name in given else _value(item.get("value", ""), kind)
        taken = {fold(name) for name, _ in keys[element.tag].values()} - {"weight"}
        own = {"label", "weight", "kind", "pid", "start", "end"} - taken - set(map(fold, given))
        found = {name: value for name, value in element.items() if name in own}
        return graph.defaults[element.tag] | found | given

    graph.nodes = [(node.attrib["id"], attributes(node)) for node in top.iter("node")]
    for edge in top.iter("edge"):
        directed = edge.get("type", top.get("defaultedgetype")) == "directed"
        ends = edge.attrib["source"], edge.attrib["target"]
        graph.edges.append((*ends, directed, attributes(edge)))
    # Gephi leaves out a weight of 1, which is the format's default.
    weights = {name for *_, own in graph.edges for name in own if fold(name) == "weight"}
    for *_, own in graph.edges:
        own["weight"] = next((own.pop(name) for name in weights if name in own), "1")
    graph.numeric["edge"].add("weight")
    graph.internal["edge"] |= set() if weights else {"weight"}
    graph.internal["node"].add("pid")
    return graph


def _xml(data: bytes, tag: str) -> Element:
    """The document, without namespaces: programs disagree on those of both formats."""
    root = fromstring(data.lstrip(b" \t\r\n"))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != tag:
        raise ValueError(f"it starts with <{root.tag[:60]}>, not <{tag}>")
    return root


def _only(graphs: list[Any]) -> Any:
    if len(graphs) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs; save one graph to a file")
    return graphs[0]


def _value(text: str, kind: str) -> str | list[str]:
    text = unicodedata.normalize("NFC", text).strip()
    if kind.startswith("bool"):
        return _FLAGS.get(text.lower(), text)
    if text.startswith("[") or kind.startswith(("vector_", "list")):
        parts = [_NUMBERS.fullmatch(part.strip()) for part in text.split(",")]
        if all(parts) and kind not in ("vector_string", "liststring"):
            return [_decimal(part[1]) for part in parts if part]
    return _decimal(text) if _NUMERIC.fullmatch(kind) else text


def _decimal(number: str) -> str:
    """graph-tool writes 1.5 as 0x1.8p+0."""
    return repr(float.fromhex(number)) if "0x" in number else number


def parse_gml(text: str) -> Graph:
    graph = Graph()
    if 'Creator "yFiles"' in text:
        graph.internal["node"] |= {"gid", "isGroup"}
    if 'Creator "Gephi"' in text:  # which quotes no id, and escapes no quote in a label
        graph.internal["edge"].add("fill")
        pattern = r'(?m)^( *(?:id|source|target|label)) "?(.*?)"?$'
        text = re.sub(pattern, lambda m: f'{m[1]} "{html.escape(html.unescape(m[2]))}"', text)
    tokens = (token[0] for token in _GML_TOKEN.finditer(f"{text}\n]") if token[0][0] != "#")
    top = _only(_gml_list(tokens)["graph"])
    if next(tokens, None):
        raise ValueError("it has a ] too many")

    def attributes(item: dict[str, list[Any]], owner: str) -> Attributes:
        found: Attributes = {}
        for key, values in item.items():
            if any(isinstance(value, dict) for value in values):
                found |= {} if key.lower().endswith(("graphics", "anchor")) else {key: ()}
                continue
            texts = [_gml_text(value) for value in values if value != '"_networkx_list_start"']
            found[key] = texts if len(values) > 1 else "".join(texts)
            if not values[-1].startswith('"'):
                graph.numeric[owner].add(key)
        return found

    for node in top["node"]:
        own = attributes(node, "node")
        graph.nodes.append((str(own.pop("id")), own))
    for edge in top["edge"]:
        own = attributes({"directed": top["directed"] or ["0"]} | edge, "edge")
        ends = str(own.pop("source")), str(own.pop("target"))
        graph.edges.append((*ends, own.pop("directed") != "0", own))
    for owner in ("node", "edge"):
        graph.internal[owner].add("root_index")  # Cytoscape
    return graph


def _gml_list(tokens: Iterator[str]) -> dict[str, list[Any]]:
    """The values of each key, up to the closing bracket."""
    found: dict[str, list[Any]] = defaultdict(list)
    for key in tokens:
        if key == "]":
            return found
        value = next(tokens, "]")
        if value == "]" or key[0] in '"[+-.0123456789':
            raise ValueError(f"a key and its value are expected at {key[:60]}")
        found[key].append(_gml_list(tokens) if value == "[" else value)
    raise ValueError("a [ is never closed")


def _gml_text(token: str) -> str:
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), token.strip('"'))
