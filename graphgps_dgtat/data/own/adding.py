"""New nodes and edges, added to the graph that a model was trained on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own.assembly import Schema
from graphgps_dgtat.data.own.ids import unique_keys
from graphgps_dgtat.data.own.table import Table
from graphgps_dgtat.data.own.tables import Tables


def names_other_nodes(new: Tables) -> bool:
    """Whether an edge has an end that is not in the table of nodes."""
    ids, options = new.nodes.text(new.options.id), new.options
    return any(
        pc.is_in(new.edges.text(end), ids).false_count for end in (options.source, options.target)
    )


def has_known_nodes(new: Tables, trained: Tables) -> bool:
    return bool(
        pc.is_in(new.nodes.text(new.options.id), trained.nodes.text(new.options.id)).true_count
    )


def added_to(trained: Tables, new: Tables, schema: Schema) -> Tables:
    """The new rows, then those of training. A row with a known id replaces that node's features."""
    options, nodes, old = new.options, new.nodes, trained.nodes
    ids, old_ids = unique_keys(nodes, [options.id]), old.text(options.id)
    same = pc.index_in(ids, old_ids)
    roles = [*schema["labels"]["columns"], options.split, options.time]
    nodes = nodes.with_columns({n: old[n].take(same) for n in roles if n in old and n not in nodes})
    others = old.take(np.flatnonzero(pc.invert(pc.is_in(old_ids, ids))))
    edges = _stacked(new.edges, trained.edges)
    return replace(new, nodes=_stacked(nodes, others), edges=edges, added=nodes.rows or None)


def _stacked(new: Table, old: Table) -> Table:
    """The columns of ``new``, with ``old`` below. Each piece keeps its way of writing numbers."""
    if not (new.rows and old.rows):
        return new if new.rows else old
    columns = {}
    for name, column in new.columns.items():
        below = old.columns.get(name, pa.nulls(old.rows, column.type))
        alike = below.type == column.type
        columns[name] = pa.concat_arrays(
            [column, below] if alike else [new.text(name), old.text(name)]
        )
    source = f"{new.source} with the rows of training"
    return replace(new, source=source, columns=columns, rows=new.rows + old.rows, pieces=(new, old))
