import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import shortest_path

from graphgps_dgtat.ops.graph.adjacency import simple_adjacency
from graphgps_dgtat.ops.graph.hops import nearest_nodes, rarest_nodes


def by_sorting(graph, hops, size):
    """Each row as (member, hops), straight from all distances and the stated tie rule."""
    distance = shortest_path(graph.to_scipy().toarray(), unweighted=True)
    line = sorted(range(graph.num_nodes), key=lambda node: (graph.degree[node], node))
    rows = []
    for i in range(graph.num_nodes):
        place = line.index(i)
        preferred = line[: place + 1][::-1] + line[place + 1 :]
        members = [(j, distance[i, j]) for j in preferred if distance[i, j] < hops]
        members = sorted(members, key=lambda member: member[1])[:size]
        rows.append(members + [(i, -1)] * (size - len(members)))
    return np.array(rows)


@pytest.mark.parametrize("seed", range(40))
def test_rows_match_brute_force(seed):
    random = np.random.default_rng(seed)
    n, hops, size = (int(random.integers(1, most)) for most in (60, 7, 25))
    edges = (n * random.random((2, random.integers(4 * n))) ** 2).astype(np.int64)
    graph = simple_adjacency(torch.from_numpy(edges), n)
    offsets, distances = nearest_nodes(graph, hops, size)
    expected = by_sorting(graph, hops, size)
    assert (offsets + torch.arange(n)[:, None]).tolist() == expected[..., 0].tolist()
    assert distances.tolist() == expected[..., 1].tolist()


def test_the_leaves_of_a_huge_star_spread_their_choices():
    n = 100_001
    edge_index = torch.stack([torch.zeros(n - 1, dtype=torch.int64), torch.arange(1, n)])
    offsets, distances = nearest_nodes(simple_adjacency(edge_index, n), 3, 16)
    assert (distances[1:] == torch.tensor([0, 1] + [2] * 14)).all()
    times_chosen = (offsets + torch.arange(n)[:, None]).flatten().bincount()
    assert times_chosen[1:].max() <= 2 * 16


def test_hop_counts_stop_before_int8_overflows():
    chain = torch.stack([torch.arange(299), torch.arange(1, 300)])
    distances = nearest_nodes(simple_adjacency(chain, 300), 200, 200)[1]
    assert distances[0].tolist() == list(range(128)) + [-1] * 72


@pytest.mark.parametrize("seed", range(20))
def test_rarest_nodes_are_the_nearest_of_lowest_degree_under_any_numbering(seed):
    random = np.random.default_rng(seed)
    n, size = int(random.integers(2, 60)), int(random.integers(1, 20))
    edges, new = (n * random.random((2, 2 * n)) ** 2).astype(np.int64), random.permutation(n)

    def rows(graph):
        offsets, hops = (table.numpy() for table in rarest_nodes(graph, 4, size))
        return [(i + offsets[i])[hops[i] >= 0] for i in range(n)]

    graph = simple_adjacency(torch.from_numpy(edges), n)
    moved = rows(simple_adjacency(torch.from_numpy(new[edges]), n))
    distance = shortest_path(graph.to_scipy().toarray(), unweighted=True)
    for i, members in enumerate(rows(graph)):
        assert set(new[members]) == set(moved[new[i]])
        wanted = sorted((d, graph.degree[j]) for j, d in enumerate(distance[i]) if d < 4)
        kept = len(members)
        assert [(distance[i, j], graph.degree[j]) for j in members] == wanted[:kept]
        assert kept == min(size, len(wanted)) or wanted[kept] == wanted[size]
