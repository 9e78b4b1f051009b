"""Neighbour draws, GraphSAINT's subgraphs and GRAND+'s push, against dense matrices."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.utils import to_undirected

from graphgps_dgtat.ops.minibatch.incoming import Incoming
from graphgps_dgtat.ops.minibatch.plans import sampled_plan
from graphgps_dgtat.ops.minibatch.push import pagerank_weights, propagate, pushed_rows
from graphgps_dgtat.ops.minibatch.saint import WalkSubgraphs

N = 30


@pytest.fixture
def edges():
    """Directed, with loops and repeats; the last node is alone."""
    return torch.randint(N - 1, (2, 5 * N))


def dense(source, target, weights):
    return torch.zeros(N, N).double().index_put((target, source), weights, accumulate=True)


def test_draws_are_distinct_uniform_and_the_same_in_any_company(edges):
    incoming, nodes, rounds = Incoming.of(edges, N), np.arange(N), 2000
    seen = np.zeros(edges.size(1))
    for key in range(rounds):
        entries, counts = incoming.draw(nodes, 3, key)
        seen[entries] += 1
    assert seen.sum() == rounds * counts.sum()
    degree = incoming.degree(edges[1].numpy()[incoming.columns])
    assert np.abs(seen / rounds - np.minimum(3 / degree, 1)).max() < 0.05
    alone = [incoming.draw(nodes[i : i + 1], 3, key)[0] for i in nodes]
    assert np.array_equal(np.concatenate(alone), entries)


def test_a_plan_names_real_edges_and_scales_them_to_the_degree(edges):
    seeds, degree = torch.tensor([7, 2, N - 1]), edges[1].bincount(minlength=N)
    plan = sampled_plan(Incoming.of(edges, N), seeds, [2, 1], key=5)
    assert torch.equal(plan.nodes[:3], seeds)
    assert len(plan.nodes.unique()) == len(plan.nodes)
    for depth, size in enumerate([1, 2]):
        (part,) = plan.parts(depth)
        assert torch.equal(plan.nodes[torch.stack(part.edges)], edges[:, part.columns])
        assert part.edges.target.bincount().max() == size
        total = part.edges.target.bincount(part.scale, minlength=part.targets.stop)
        assert_close(total, degree[plan.nodes[part.targets]].double())


@pytest.mark.parametrize("symmetric", [False, True])
def test_the_topology_lists_neighbours_both_ways_and_shares_what_it_can(edges, symmetric):
    both = to_undirected(edges)
    given = both if symmetric else edges
    incoming = Incoming.of(given, N)
    ptr, ids = incoming.topology(given).neighbours
    listed = torch.stack([torch.repeat_interleave(ptr.diff()), ids])
    assert torch.equal(listed[:, listed[0] != listed[1]].unique(dim=1), both[:, both[0] != both[1]])
    assert np.shares_memory(ids.numpy(), incoming.sources) == symmetric


def test_edges_out_of_range_are_refused():
    with pytest.raises(ValueError, match="outside"):
        Incoming.of(torch.tensor([[0], [5]]), 3)


def test_graphsaint_estimates_have_no_bias_over_its_subgraphs(edges):
    drawn = WalkSubgraphs(Incoming.of(edges, N), roots=3, length=2, coverage=50, seed=0)
    loss, messages, appearances = torch.zeros(N).double(), 0, torch.zeros(N, 1)
    for number in range(drawn.count):
        plan, stands_for = drawn.subgraph(number)
        (part,) = plan.parts(0)
        inside = torch.isin(edges, plan.nodes).all(0).nonzero().flatten()
        assert torch.equal(part.columns.sort().values, inside)
        assert len(plan.nodes) <= 9
        loss[plan.nodes] += stands_for / drawn.count
        appearances[plan.nodes] += 1
        messages += dense(*plan.nodes[torch.stack(part.edges)], part.scale)
    assert appearances.mean() >= 50
    assert_close(loss, torch.ones(N).double())
    assert_close(messages / appearances, dense(*edges, torch.ones(edges.size(1)).double()))


def test_pushed_rows_are_the_largest_entries_of_the_exact_propagation(edges):
    walk = dense(*edges, (edges[0] != edges[1]).double()) + torch.eye(N)
    walk /= walk.sum(1, keepdim=True)
    exact = sum(0.2 * 0.8**n * walk.matrix_power(n) for n in range(6))
    exact /= exact.sum(1, keepdim=True)
    incoming, weights = Incoming.of(edges, N), pagerank_weights(0.2, 5)
    assert_close(propagate(incoming, weights, torch.eye(N)), exact.float())

    def pushed(r_max):
        return map(torch.from_numpy, pushed_rows(incoming, weights, np.arange(N), 4, r_max))

    ids, values = pushed(0.0)
    assert_close(values, exact.topk(4).values)
    assert_close(values[:-1], exact.gather(1, ids)[:-1])
    ids, values = pushed(0.01)
    lost = (exact.gather(1, ids) - values)[:-1]
    assert lost.min() > -1e-12
    assert 1e-4 < lost.max() < 0.1
