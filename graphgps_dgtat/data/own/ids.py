"""The ids in a collection of graphs, of which a ``Dataset`` keeps only those it predicts for."""

from pathlib import Path

from graphgps_dgtat.data.own.folder import graph_key, implied_graphs, membership, read_tables
from graphgps_dgtat.data.own.options import TableOptions


def read_ids(folder: Path, options: TableOptions, prefer: str) -> dict[str, list[str]]:
    """Each graph's id and the ids of its nodes, both in the order that ``read_folder`` gives."""
    nodes, _, graphs = read_tables(folder, options, prefer)
    member, _ = membership(nodes, graphs, options)
    graphs = graphs or implied_graphs(nodes, options)
    names = graphs.text(graph_key(graphs, options)).to_pylist()
    ids: dict[str, list[str]] = {name: [] for name in names}
    for at, node in zip(member.tolist(), nodes.text(options.id).to_pylist(), strict=True):
        ids[names[at]].append(node)
    return ids
