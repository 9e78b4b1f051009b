import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import connected_components, shortest_path

from graphgps_dgtat.ops.graph.pair_quantities import STEPS, PairGraph, adamic_adar, pair_quantities
from graphgps_dgtat.ops.topk.links import candidate_links


def graph_and_pairs(seed, nodes=60, edges=70):
    """With a hub, lone nodes, repeats and self-loops; and every ordered pair of nodes."""
    ends = np.random.default_rng(seed).integers(nodes - 3, size=(2, edges))
    ends[0, :12] = 0
    dense = np.zeros((nodes, nodes))
    dense[ends[0], ends[1]] = dense[ends[1], ends[0]] = 1
    np.fill_diagonal(dense, 0)
    pairs = torch.cartesian_prod(torch.arange(nodes), torch.arange(nodes)).T
    return PairGraph.of(torch.from_numpy(ends), nodes), dense, pairs


@pytest.mark.parametrize("seed", range(3))
def test_they_equal_the_dense_formulas(seed):
    graph, a, pairs = graph_and_pairs(seed)
    degree, shared, hops = a.sum(1), a @ a, shortest_path(a, unweighted=True)
    s = a / np.sqrt(np.outer(degree, degree).clip(min=1))
    index = a / np.log(degree.clip(min=2)) @ a
    component = connected_components(a)[1]
    size = np.bincount(component)[component]
    expected = [
        *(np.log(np.linalg.matrix_power(s, t) + 1e-6) for t in range(2, STEPS + 1)),
        *np.log1p([shared, index]),
        np.log(0.01 + shared / (degree[:, None] + degree - shared).clip(min=1)),
        *np.log1p([np.maximum.outer(degree, degree), np.minimum.outer(degree, degree)]),
        np.log(np.minimum.outer(size, size)),
        np.log1p(np.where(np.isinf(hops), 0, hops)),
        np.isfinite(hops),
    ]
    values, common, starts = pair_quantities(graph, pairs)
    np.testing.assert_allclose(values.T, np.reshape(expected, (-1, len(values))), atol=1e-4)
    np.testing.assert_allclose(adamic_adar(graph, pairs), index.ravel(), atol=1e-5)
    assert common.tolist() == (a[:, None] * a).nonzero()[2].tolist()
    assert starts.diff().tolist() == shared.ravel().tolist()


def test_a_small_budget_keeps_the_short_walks_and_bounds_the_distance():
    graph, _, pairs = graph_and_pairs(0, edges=110)
    exact, cut = (pair_quantities(graph, pairs, budget).values for budget in (10**6, 30))
    assert cut[:, 0].equal(exact[:, 0]) and cut[:, STEPS - 1 : -2].equal(exact[:, STEPS - 1 : -2])
    for t in range(2, STEPS - 1):
        assert ((cut[:, t] == exact[:, t]) | (cut[:, t] == cut[:, t - 2])).all()
    assert (cut[:, -2] <= exact[:, -2]).all() and (cut[:, -2] < exact[:, -2]).any()
    assert cut.equal(pair_quantities(graph, pairs.flip(0), 30).values)
    assert cut[::7].equal(pair_quantities(graph, pairs[:, ::7], 30).values)


def test_the_search_proposes_unlinked_pairs_and_among_them_those_that_overlap_most():
    _, a, _ = graph_and_pairs(1, 120, 300)
    edges = torch.from_numpy(np.stack(a.nonzero()))
    found, everything = (candidate_links(edges, 120, 5, exact=exact) for exact in (0, 120))
    assert everything.T.tolist() == np.argwhere(np.triu(1 - a, 1)).tolist()
    proposed = set(map(tuple, found.T.tolist()))
    assert len(proposed) == found.size(1) < everything.size(1) / 3
    assert proposed <= set(map(tuple, everything.T.tolist()))
    best = np.argwhere(np.triu((a @ a >= 3) * (1 - a), 1)).tolist()
    assert len(best) > 5 and np.mean([tuple(pair) in proposed for pair in best]) > 0.9
