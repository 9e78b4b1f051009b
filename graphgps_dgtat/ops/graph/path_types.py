"""The types of the edges along a shortest path between every two nodes."""

import numpy as np

from graphgps_dgtat.ops.kernels.threads import kernel


def path_types(edges: np.ndarray, types: np.ndarray, nodes: int, width: int) -> np.ndarray:
    """``[nodes, nodes, width]``: the first ``width - 1`` types from i to j, and then zeros.

    Of equally short paths, breadth-first search along the edges in stored order keeps the first.
    """
    order = np.argsort(edges[0], kind="stable")
    starts = np.searchsorted(edges[0, order], np.arange(nodes + 1))
    table = np.zeros((nodes, nodes, width), types.dtype)
    _search(starts, edges[1, order], types[order], table)
    return table


@kernel
def _search(starts: np.ndarray, targets: np.ndarray, types: np.ndarray, table: np.ndarray) -> None:
    nodes, _, width = table.shape
    queue = np.empty(nodes, np.int64)
    for i in range(nodes):
        hops = np.full(nodes, -1)
        queue[0], hops[i], done, found = i, 0, 0, 1
        while done < found:
            node = queue[done]
            done += 1
            for edge in range(starts[node], starts[node + 1]):
                j = targets[edge]
                if hops[j] < 0:
                    queue[found], hops[j] = j, hops[node] + 1
                    found += 1
                    for step in range(min(hops[j], width - 1)):
                        table[i, j, step] = (
                            table[i, node, step] if step < hops[node] else types[edge]
                        )
