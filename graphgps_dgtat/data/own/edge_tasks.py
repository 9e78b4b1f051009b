"""From tables of nodes and edges to a task on the edges: their labels, or which are missing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Columns, Dataset, Split
from graphgps_dgtat.data.own.arrays import array_table, edge_ends, load_arrays
from graphgps_dgtat.data.own.assembly import TABLES, Schema, begin_schema, digest_of, make_dataset
from graphgps_dgtat.data.own.edges import Edges, direction_of, read_edges
from graphgps_dgtat.data.own.features import Features, read_features
from graphgps_dgtat.data.own.giveaways import without_giveaways
from graphgps_dgtat.data.own.ids import by_id, follow, unique_keys
from graphgps_dgtat.data.own.labels import Labels, label_columns, no_label_column, read_labels
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.positional import read_positional, whole_ids
from graphgps_dgtat.data.own.table import Table, fold, listing
from graphgps_dgtat.data.own.tables import Tables, check_named_columns, read_parts, split_of
from graphgps_dgtat.data.own.times import times_of
from graphgps_dgtat.data.pairs import keys_of, pairs_of
from graphgps_dgtat.errors import InputError

log = logging.getLogger(__name__)

_NO, _YES = {"0", "0.0", "false", "no"}, {"1", "1.0", "true", "yes"}
_LINKS = {"task": "link_pred", "columns": [], "names": ["link"]}


def is_about_edges(tables: Tables, stored: Schema | None) -> bool:
    """As in training, else as the user says, else whether only the edges have labels."""
    if stored:
        return stored["level"] == "edge"
    others = (label_columns(t, tables.options) for t in (tables.nodes, tables.graphs) if t)
    only_edges = label_columns(tables.edges, tables.options) and not any(others)
    return bool(tables.options.pairs or only_edges)


@dataclass(frozen=True)
class _Parsed:
    """One graph, whose rows are ``pairs`` [2, P]."""

    node_features: Features
    edge_features: Features
    edges: Edges
    pairs: np.ndarray
    labels: Labels
    #: The columns of those rows, if they are labelled edges. A link is not told its own.
    pair_features: Features | None
    options: TableOptions

    def dataset(self, name: str, schema: Schema, **fields: Any) -> Dataset:
        x, y = torch.empty(self.node_features.table.rows, 0), torch.from_numpy(self.labels.values)
        bare = Data(x, torch.from_numpy(self.edges.pairs), y=y, num_nodes=len(x))
        bare.edge_index_labeled = torch.from_numpy(self.pairs)
        values = chain(
            (column.values for column in self.node_features.columns.values()),
            (column.values[self.edges.rows] for column in self.edge_features.columns.values()),
            [self.edges.pair_of_row],
        )
        fields["columns"] = Columns(self.fit, self.transform, digest_of(values))
        schema = schema | {"direction": self.edges.direction}
        return make_dataset(name, [bare], "edge", self.labels, schema, **fields)

    def fit(self, split: Split) -> Schema:
        """Training sees every node, and learns the edges' columns from its own rows."""
        train, edges, scaled = np.sort(split.train.numpy()), self.edges, self.options.standardize
        trained = np.isin(_keys(edges.pairs), _keys(self.pairs[:, train]))
        repeated = edges.totals.columns["log count"].values[trained].any()
        if self.pair_features is None:
            order = np.argsort(edges.pair_of_row, kind="stable")  # and not as the file has them
            rows = edges.rows[order][trained[edges.pair_of_row[order]]]
            steps = self.edge_features.fit(rows, scaled)
        else:
            steps = self.pair_features.fit(train, scaled)
            if not self.options.features:
                steps = without_giveaways(steps, self.pair_features, self.labels, train)
        used = {f"sum of {step['name']}" for step in steps if "left_out" not in step}
        totals = edges.totals.fit(np.flatnonzero(trained), True) if repeated else []
        return self.labels.fit(train, scaled) | {
            "nodes": self.node_features.fit(np.arange(self.node_features.table.rows), scaled),
            "edges": steps,
            "repeats": [step for step in totals if step["name"] in (*used, "log count")],
        }

    def transform(self, schema: Schema) -> Sequence[Data]:
        x = torch.from_numpy(self.node_features.transform(schema["nodes"]))
        rows = self.edge_features.transform(schema["edges"])
        edges = self.edges.merged(rows, self.edges.totals.transform(schema["repeats"]))
        x = x if x.size(1) else torch.ones(len(x), 1)
        graph = Data(x, *edges, self.labels.transform(schema), num_nodes=len(x))
        graph.edge_index_labeled = torch.from_numpy(self.pairs)
        if self.pair_features is not None and rows.shape[1]:
            graph.pair_attr = torch.from_numpy(rows[self.pair_features.rows])
        return [graph]


def from_edge_tables(tables: Tables, stored: Schema | None) -> Dataset:
    """The links of one graph, or its labelled edges; in an order that the files' has no part in."""
    options, schema = tables.options, begin_schema(TABLES, stored) | tables.notes
    nodes = replace(tables.nodes, naming=[options.id])
    edges = replace(tables.edges, naming=[options.source, options.target])
    of_links = (stored["labels"]["task"] if stored else options.pairs) == "link_pred"
    if not stored:
        check_named_columns([nodes, edges], options)
    if options.graph in nodes and len(graphs := nodes.distinct(options.graph)[0]) > 1:
        raise InputError(
            f"Links and edges are predicted in one graph, and {tables.name} has {len(graphs):,}. "
            "Give the nodes and edges of one."
        )
    ids = unique_keys(nodes, [options.id])
    node_rows = by_id(ids)
    ends = np.argsort(node_rows)[np.stack([follow(edges, [e], ids, nodes) for e in edges.naming])]
    ids, parts = ids.take(node_rows), read_parts(edges, options.split)

    roles = [options.id, options.graph, options.split]
    node_features = read_features(
        nodes, [*roles, *label_columns(nodes, options)], options, schema.get("nodes")
    )
    label_names = label_columns(edges, options)
    features = read_features(
        edges, [*roles, *edges.naming, *label_names], options, schema.get("edges")
    )
    direction = direction_of(options, stored, tables.directed)
    fields: dict[str, Any] = {"node_ids": [ids.to_pylist()]}

    if of_links:
        if label_names and not stored:
            _check_rows_are_links(edges, label_names)
        times = times_of(edges, options, schema.get("edges", ()))
        if options.time and times is None and not stored:
            raise InputError(f"dgtat.table.time must be a column of {edges.source}, for links.")
        rows, first = _first_listings(ends, parts * options.keeps_split, times)
        pairs, own = pairs_of(torch.from_numpy(_keys(ends[:, rows]))).numpy(), None
        labels = Labels(_LINKS, np.ones(len(rows), np.int64))
        fields["times"] = None if times is None else torch.from_numpy(times[rows])
    else:
        labels = _edge_labels(edges, label_names, options, schema, parts)
        turned = np.sort(ends, axis=0) if direction == "none" else ends
        cells = [np.nan_to_num(c.values, nan=np.inf) for c in features.columns.values()]
        rows = np.lexsort([*labels.as_numbers().T, parts, *cells, *turned[::-1]])
        pairs, own, first = turned[:, rows], features.reordered(rows), None
        labels = labels.reordered(rows)
        named = [name for name in (options.id, *edges.naming) if name in edges]
        fields["name_columns"] = {fold(name): edges.text(name).to_pylist() for name in named}
        fields["file_rows"] = torch.from_numpy(rows)
        names = fields["node_ids"][0]
        fields["ids"] = [f"{names[i]} to {names[j]}" for i, j in pairs.T.tolist()]

    merged = read_edges(ends, features, nodes.rows, direction, True, first)
    parsed = _Parsed(
        node_features.reordered(node_rows), features, merged, pairs, labels, own, options
    )
    return parsed.dataset(tables.name, schema, splits=split_of(parts[rows]), **fields)


def _check_rows_are_links(edges: Table, label_names: list[str]) -> None:
    """A label of yes or no may be a property of each link, or say whether the row is one."""
    for name in label_names:
        texts = {fold(text) for text in edges.distinct(name)[0]} - {""}
        if texts & _NO and texts <= _NO | _YES:
            raise InputError(
                f"{edges.source}: column {name!r} says yes or no. If it tells links from "
                "non-links, delete the rows that are no links, and the column. To count every row "
                f"as a link, set dgtat.table.ignore {name}. To predict it, set dataset.task edge."
            )
    log.warning(
        "%s: every row counts as a link, whatever %s says. To predict that column, set "
        "dataset.task edge.",
        *(edges.source, listing(label_names)),
    )


def _keys(pairs: np.ndarray) -> np.ndarray:
    return keys_of(torch.from_numpy(pairs)).numpy()


def _first_listings(
    ends: np.ndarray, parts: np.ndarray, times: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """One row for each link, and which rows describe it, if not all.

    Those are its rows in the earliest part and at the earliest time. So a held-out row that repeats
    a training link is not scored, and does not show in that link's features.
    """
    keys, part = _keys(ends), np.where(parts < 0, 0.5, parts)
    time = np.zeros(len(keys)) if times is None else np.nan_to_num(times, nan=np.inf)
    order = np.lexsort([time, part, keys])
    distinct, starts = np.unique(keys[order], return_index=True)
    leader = order[starts][np.searchsorted(distinct, keys)]
    first = (part == part[leader]) & (time == time[leader])
    if not first.all():
        log.info("%s later or held-out rows repeat a link, and are left out", f"{(~first).sum():,}")
    return order[starts][distinct >= 0], None if first.all() else first


def _edge_labels(
    edges: Table, names: list[str], options: TableOptions, schema: Schema, parts: np.ndarray
) -> Labels:
    if "labels" in schema:
        return read_labels(edges, schema["labels"]["columns"], options, schema["labels"])
    if not names:
        raise no_label_column(edges, options)
    if options.time:
        raise InputError(
            "Labelled edges are not split by dgtat.table.time, since training would see the later "
            "ones. Train on the earlier edges, and give all of them to predict --data."
        )
    return read_labels(edges, names, options, None, parts == 2)


def npz_tables(path: Path, options: TableOptions) -> Tables:
    """An NPZ file's graph, with positions for ids, and ``edge_labels`` as the edges' labels."""
    arrays = load_arrays(path, ("edges",))
    sizing = arrays.get("node_features", arrays.get("node_labels"))
    ends = edge_ends(path, arrays["edges"], 2**31 if sizing is None else len(sizing))
    nodes, edges = int(ends.max(initial=0)) + 1 if sizing is None else len(sizing), ends.shape[1]

    def table(name: str, rows: int) -> Table:
        return array_table(f"{path}: {name}", arrays.get(name, np.empty((rows, 0))), rows)

    labels = list(table("edge_labels", edges).columns.values())
    names = ["label"] if len(labels) == 1 else [f"label_{at}" for at in range(len(labels))]
    columns = [pa.array(ends[0]), pa.array(ends[1]), *labels]
    named = dict(zip([options.source, options.target, *names], columns, strict=True))
    return Tables(
        path.stem,
        table("node_features", nodes).with_columns({options.id: pa.array(np.arange(nodes))}),
        table("edge_features", edges).with_columns(named),
        options,
    )


def read_pairs(path: Path, ids: Sequence[str], graph: str, options: TableOptions) -> np.ndarray:
    """The nodes [2, P] that a table names: in ``source`` and ``target``, or its first columns."""
    if not path.is_file():
        raise InputError(f"--pairs names {path}, which is not a file.")
    known = pa.array(ids, pa.large_string())
    table, _ = read_positional(path, ["source", "target"], options)
    choices = ["source", "target"], [options.source, options.target], list(table.columns)[:2]
    columns = next(pair for pair in choices if all(name in table for name in pair))
    if len(columns) < 2:
        raise InputError(f"{path} needs two columns of ids, source and target.")
    table, home = whole_ids(table, columns), Table(graph, {"id": known}, len(known))
    return np.stack([follow(table, [name], known, home) for name in columns])
