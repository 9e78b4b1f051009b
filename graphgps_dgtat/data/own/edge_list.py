"""One graph as an edge list, with an optional table of id, label and features."""

import io
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.io
import scipy.sparse

from graphgps_dgtat.data.own.assembly import Schema
from graphgps_dgtat.data.own.ids import keys, matching_column, unique_keys
from graphgps_dgtat.data.own.labels import label_columns
from graphgps_dgtat.data.own.numbers import MISSING, is_numeric
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.positional import read_positional, whole_ids
from graphgps_dgtat.data.own.table import Table, first, fold, listing
from graphgps_dgtat.data.own.tables import Tables
from graphgps_dgtat.data.own.unpacking import files_in, open_text, stem, suffix
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

#: Other names for an edge's ends, which are known wherever they stand.
_ENDS = (("from", "to"), ("src", "dst"))
#: How R, pandas and spreadsheets write an id that is missing.
_GAPS = ("NA", "NaN", "nan", "N/A", "#N/A", "-")
_BANNER = re.compile(r"%MatrixMarket(?=\s)(.*)", re.IGNORECASE)
#: How the comments of KONECT and SNAP say that edges have a direction.
_DIRECTED = re.compile(r"^\W*(%\s*asym\b|#\s*directed\b)", re.IGNORECASE | re.MULTILINE)


def read_edge_list(path: Path, options: TableOptions, schema: Schema | None) -> Tables:
    """``path`` is the edge list, or a folder that holds it and the table of nodes."""
    node_file = Path(options.nodes) if options.nodes else None
    if path.is_dir():
        path, node_file = _find_files(path, node_file)
    elif not node_file and (content := path.with_name(f"{stem(path)}.content")).exists():
        node_file = content
    headers = dict((schema or {}).get("headers", {}))

    edges, headed, listed, directed = _read_edges(path, options)
    edges = _as_in_training(edges, headed, headers, "edges")
    edges = _with_roles(edges, options, ["source", "target"])
    if not edges.rows:
        raise InputError(f"{path} has a header but no edges.")
    linked = linked_ids(edges, options) if listed is None else listed

    if node_file:
        nodes, headed = read_positional(
            node_file, [options.id], options, lambda text: pc.index(linked, text).as_py() >= 0
        )
        nodes = _with_roles(_as_in_training(nodes, headed, headers, "nodes"), options, ["id"])
        if listed is not None and (row := first(pc.equal(nodes.text(options.id), "0"))) is not None:
            raise nodes.error(row, f"there is no node 0, since {path} numbers its nodes from 1.")
        if not needs_no_nodes(edges, options, schema):
            nodes = _with_label(nodes, options, schema)
        nodes = with_all_nodes(nodes, edges, linked, options)
    elif not schema.get("nodes") if schema else needs_no_nodes(edges, options, schema):
        nodes = Table(str(path), {fold(options.id): linked}, len(linked))
    else:
        needed = "the features that the model reads" if schema else "the labels"
        raise InputError(f"Name the table that holds {needed} for {path} in dgtat.table.nodes.")
    return Tables(stem(path), nodes, edges, options, None, directed, {"headers": headers})


def needs_no_nodes(edges: Table, options: TableOptions, schema: Schema | None) -> bool:
    """Whether the task is about the edges, so that the nodes need no labels and no table."""
    if schema:
        return schema["level"] == "edge"
    return bool(options.pairs or label_columns(edges, options))


def linked_ids(edges: Table, options: TableOptions) -> pa.Array:
    """The ids that the edges mention, in the order of their first mention."""
    ends = [keys(edges, [end]) for end in (options.source, options.target)]
    mentions = np.arange(2 * edges.rows).reshape(2, -1).T.ravel()
    return pa.concat_arrays(ends).take(mentions).unique()


def _read_edges(path: Path, options: TableOptions) -> tuple[Table, bool, pa.Array | None, bool]:
    """The edges, whether they have a header, any list of the nodes, and if they are directed."""
    text, top = None, ""
    if suffix(path) not in (".parquet", ".xlsx"):
        text = open_text(path, options.encoding)
        top = text.read(2**12)
        text.seek(0)
    if re.match(r"\s*%\s*bip\b", top):
        raise InputError(
            f"{path} is bipartite: the same number stands for different nodes in its two "
            "columns. Give one column's ids a prefix, and delete the first line."
        )
    if not text or not (_BANNER.search(top) or suffix(path) == ".mtx"):
        edges, headed = read_positional(path, [options.source, options.target], options, text=text)
        return edges, headed, None, bool(_DIRECTED.search(top))

    matrix, has_values = _read_matrix_market(path, text.read())
    columns = [matrix.row + 1, matrix.col + 1, *([matrix.data] if has_values else [])]
    edges = Table(str(path), {str(at): pa.array(c) for at, c in enumerate(columns)}, matrix.nnz)
    nodes = pa.array(np.arange(matrix.shape[0]) + 1).cast(pa.large_string())
    return edges, False, nodes, bool((matrix != matrix.T).nnz)


def _read_matrix_market(path: Path, text: str) -> tuple[scipy.sparse.coo_array, bool]:
    """A square matrix, and whether its entries have values."""
    if (found := _BANNER.search(text)) is None:
        raise InputError(f"{path} lacks the first line of its format, %%MatrixMarket matrix ...")
    banner = " ".join(found[1].lower().split())
    body = re.sub(r"(?m)^ *%.*", "", text[found.end() :]).rstrip()
    if "complex" in banner or "," in body:  # SciPy would read 1,5 as 1
        raise InputError(f"{path}: the entries must be real numbers, with a decimal point.")
    try:
        stream = io.BytesIO(f"%%MatrixMarket {banner}{body}\n".encode())
        matrix = scipy.sparse.coo_array(scipy.io.mmread(stream))
    except (ValueError, OverflowError, MemoryError) as error:
        raise InputError(f"{path} cannot be read as Matrix Market: {error}") from None
    rows, columns = matrix.shape
    if rows != columns:
        raise InputError(
            f"{path} is {rows:,} by {columns:,}, and a graph's matrix is square. If rows and "
            "columns are different nodes, write an edge list in which each has its own id."
        )
    return matrix, "pattern" not in banner


def _find_files(folder: Path, node_file: Path | None) -> tuple[Path, Path | None]:
    files = [file for name, file in files_in(folder).items() if not name.endswith(".json")]
    files = [file for file in files if not (node_file and file.samefile(node_file))]
    tables = [f for f in files if re.search(r"label|node|target|\.content", f.name.lower())]
    lists = [f for f in files if re.search(r"edge|^out\.|\.cites|\.mtx", f.name.lower())]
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
        pairs = (pair for pair in _ENDS if {*pair} <= {*table.columns} and {*pair} & {*leading})
        found = next(pairs, leading) if len(roles) == 2 else leading
        table = table.renamed(dict(zip(found, names, strict=True)))
    return whole_ids(table.without_repeated_header(), names)


def _with_label(nodes: Table, options: TableOptions, schema: Schema | None) -> Table:
    """Unless a column is called so or is asked for, the label is the one after the id.

    In a .content file, such as Cora's, it is the last.
    """
    others = {options.id, options.split, *options.ignore, *options.features}
    others |= {step["name"] for step in (schema or {}).get("nodes", ())}
    free = [name for name in nodes.columns if name not in map(fold, others)]
    if options.label or label_columns(nodes, options) or not free:
        return nodes
    if suffix(Path(nodes.source)) == ".content":
        return nodes.renamed({free[-1]: "label"})
    if named := [name for name in free if name in ("class", "target")]:
        return nodes.renamed({named[0]: "label"})
    if not schema and _label_may_be_last(nodes, free):
        raise InputError(
            f"{nodes.source}: the label could be in column {free[0]!r} or in the last, "
            f"{free[-1]!r}. Name it in dgtat.table.label."
        )
    return nodes.renamed({free[0]: "label"})


def _label_may_be_last(nodes: Table, columns: list[str]) -> bool:
    """Whether the last of these columns looks as much like classes as the first does."""

    def kind(name: str) -> str:
        texts = [text for text in nodes.distinct(name)[0] if fold(text) not in MISSING]
        if not is_numeric(nodes, name):
            return "text"
        if 2 * len(texts) > nodes.rows or any(re.search(r"[.,]0*[1-9]", text) for text in texts):
            return "quantities"
        return "flags" if len(texts) <= 2 else "codes"

    if len(columns) == 1:
        return False
    leading, before, last = map(kind, (columns[0], *columns[-2:]))
    if last == "quantities" or leading == "text" != last:
        return False
    return not (leading == "codes" and before == last == "flags")  # a class, then a bag of words


def with_all_nodes(nodes: Table, edges: Table, linked: pa.Array, options: TableOptions) -> Table:
    """Append a blank row for each node that only the edges mention."""
    ids = unique_keys(nodes, [options.id])
    absent = linked.filter(pc.invert(pc.is_in(linked, ids)))
    if len(absent) and 2 * (len(linked) - len(absent)) <= nodes.rows:
        better = matching_column(nodes, linked)
        if better or len(absent) == len(linked):
            raise InputError(
                f"Most ids in {nodes.source} are not among the nodes of {edges.source}, such as "
                f"{absent[0].as_py()[:60]!r}. {better or 'Ids must match exactly.'}"
            )
    if gaps := absent.filter(pc.is_in(absent, pa.array(_GAPS))).to_pylist():
        raise InputError(
            f"{edges.source} has edges to {listing(gaps)}, which looks like a missing id. Delete "
            f"them, or list it as a node in {nodes.source}."
        )
    if len(absent):
        some = f"{len(absent)} nodes, such as {listing(absent[:3].to_pylist())}"
        log.info("%s lacks %s: they are unlabelled", nodes.source, some)
    columns = {
        name: pa.concat_arrays([column, pa.nulls(len(absent), column.type)])
        for name, column in nodes.columns.items()
    }
    columns[fold(options.id)] = pa.concat_arrays([ids, absent])
    return replace(nodes, columns=columns, rows=nodes.rows + len(absent))
