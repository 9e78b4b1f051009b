from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.topk import samplers, small_graphs, table
from graphgps_dgtat.ops.topk.ranking import ranking
from graphgps_dgtat.ops.topk.search import Search
from graphgps_dgtat.ops.topk.ties import TiesTogether

K = 4


def scored(graphs, distinct=True, **options):
    """One layer's affinity on a batch; ``distinct`` moves the encodings so that nothing ties."""
    data = Batch.from_data_list([AddDGTATEncodings(K)(graph) for graph in graphs])
    layer = TripleAttention(8, K, attention=AttentionOptions(**options)).double()
    state = layer.start(data)
    if distinct:
        state.structure.add_(0.3 * torch.randn_like(state.structure))
        state.position.mul_(torch.rand_like(state.position))
    with torch.no_grad():
        return layer.affinity(None, state), state.graph.topology


def brute_force(affinity, topology, count):
    """The definition: every pair within a graph is scored, in the order of the tie rule."""
    ptr, batch = topology.ptr, topology.batch
    steps, i = torch.arange(1, max(ptr.diff().max(), count) + 1), torch.arange(len(batch))[:, None]
    first, size = ptr[batch, None], ptr.diff()[batch, None]
    j = (first + (i - first + steps) % size).where(steps < size, i)
    j = j.masked_fill((j == i) | topology.joins(i, j), -1)
    best = samplers.scores_of(j, affinity).argsort(dim=1, descending=True, stable=True)
    return j.gather(1, best[:, :count])


def random_graph(nodes, edges):
    return Data(edge_index=torch.randint(nodes, (2, edges)), num_nodes=nodes)


def scores_of(top, affinity):
    nodes = torch.arange(len(top)).repeat_interleave(top.size(1))
    scores = affinity.between(Pairs(top.flatten().clamp(min=0), nodes)).view_as(top)
    return scores.masked_fill(top < 0, -torch.inf)


@pytest.fixture(params=[0, 1000], ids=["index", "all pairs"])
def either_search(request, monkeypatch):
    monkeypatch.setattr(small_graphs, "_BREAK_EVEN", request.param)


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize(
    "options",
    [{}, {"structure_score": "distance"}, {"structure": False}, {"position": False}],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_exact_sampler_equals_brute_force(options, seed):
    torch.manual_seed(seed)
    graphs = [random_graph(150, 250), random_graph(1, 0), random_graph(4, 3), random_graph(40, 20)]
    if not options.get("position", True):
        options = options | {"position": True, "coupling": "se_pe"}  # a score without p_ij
    affinity, topology = scored(graphs, **options)
    top = samplers.exact(affinity, topology, K)
    assert torch.equal(top, brute_force(affinity, topology, K))


@pytest.mark.parametrize("options", [{}, {"structure_score": "distance"}], ids=str)
@pytest.mark.parametrize(("hubs", "spokes"), [(4, 300), (70, 4000)], ids=["few", "sharing bits"])
def test_exact_sampler_equals_brute_force_around_hubs(options, hubs, spokes):
    graph = random_graph(400, 100)
    to_hubs = torch.stack([torch.arange(2 * spokes) % hubs, torch.randint(400, (2 * spokes,))])
    graph.edge_index = torch.cat([graph.edge_index, to_hubs], dim=1)
    affinity, topology = scored([graph], **options)
    members = affinity.position.members
    assert (members[members >= 0].bincount() > 64).sum() >= 4  # long lists
    top = samplers.exact(affinity, topology, K)
    assert torch.equal(top, brute_force(affinity, topology, K))


@pytest.mark.usefixtures("either_search")
def test_sampled_nodes_are_distinct_non_neighbours_of_the_same_graph():
    graphs = [random_graph(30, 60), random_graph(3, 1), random_graph(30, 10)]
    affinity, topology = scored(graphs, distinct=False)
    edges = set(zip(*(end.tolist() for end in topology.edges), strict=True))
    batch = topology.batch.tolist()
    for sampler in (
        samplers.exact,
        brute_force,
        samplers.Indexed(budget=1),
        samplers.tensor,
    ):
        for i, row in enumerate(sampler(affinity, topology, K).tolist()):
            allowed = {j for j, g in enumerate(batch) if g == batch[i] and j != i}
            allowed -= {j for j in allowed if (i, j) in edges or (j, i) in edges}
            top = [j for j in row if j >= 0]
            assert set(top) <= allowed
            assert len(set(top)) == len(top) == min(K, len(allowed))


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize("sampler", [samplers.exact, brute_force, samplers.tensor])
def test_ties_go_to_the_ids_that_follow(sampler):
    top = sampler(*scored([random_graph(40, 0)], distinct=False), K)
    assert torch.equal(top, (torch.arange(40)[:, None] + torch.arange(1, K + 1)) % 40)


def test_tied_real_encodings_reach_the_brute_force_scores():
    affinity, topology = scored([random_graph(400, 500)], distinct=False)
    found, best = (s(affinity, topology, K) for s in (samplers.exact, brute_force))
    torch.testing.assert_close(scores_of(found, affinity), scores_of(best, affinity))


def test_indexed_sampler_nears_the_exact_one_as_its_budget_grows():
    hubs = torch.stack([torch.arange(600) % 3, torch.arange(600)])
    graph = Data(edge_index=torch.cat([hubs, torch.randint(600, (2, 500))], 1), num_nodes=600)
    affinity, topology = scored([graph], distinct=False, structure_score="distance")
    least = scores_of(samplers.exact(affinity, topology, K), affinity)[:, -1:]
    recall = [
        (scores_of(samplers.Indexed(budget)(affinity, topology, K), affinity) >= least - 1e-9)
        .double()
        .mean()
        for budget in (4, 256, 10**5)
    ]
    assert recall[0] < recall[1]
    assert recall[1] > 0.95
    assert recall[2] == 1


@pytest.mark.parametrize(
    "options", [{}, {"structure_score": "distance"}, {"structure": False}], ids=str
)
def test_tensor_sampler_is_exact_on_small_graphs_and_nearly_so_on_large_ones(options, monkeypatch):
    monkeypatch.setattr(table, "BLOCK", 5000)
    small = scored([random_graph(48, 90), random_graph(1, 0), random_graph(4, 3)], **options)
    assert torch.equal(samplers.tensor(*small, K), samplers.exact(*small, K))
    affinity, topology = scored([random_graph(9, 9), random_graph(700, 1500)], False, **options)
    least = scores_of(samplers.exact(affinity, topology, K), affinity)[:, -1:] - 1e-9

    def recall(topology):
        return (
            (scores_of(samplers.tensor(affinity, topology, K), affinity) >= least).double().mean()
        )

    assert recall(topology) > 0.95 > recall(replace(topology, offsets=0 * topology.offsets))
    with pytest.raises(InputError, match="encoded with candidates"):
        recall(replace(topology, offsets=None))


def test_an_index_answers_for_chosen_nodes():
    search, nodes = Search(*scored([random_graph(100, 200)])), torch.tensor([7, 99, 7, 0])
    assert torch.equal(search.top(K, nodes=nodes), search.top(K)[nodes])


@pytest.mark.parametrize(
    ("top", "message"),
    [(torch.zeros(5, 2), "int64 ids of shape"), (torch.full((5, 2), 5), "chose node 5")],
)
def test_a_bad_table_is_refused(top, message):
    with pytest.raises(InputError, match=message):
        samplers.as_pairs(top, scored([random_graph(5, 3)])[1])


def test_a_node_of_another_graph_is_refused():
    topology = scored([random_graph(3, 1), random_graph(2, 1)])[1]
    with pytest.raises(InputError, match="another graph"):
        samplers.as_pairs(torch.zeros(5, 1, dtype=torch.int64), topology)


def test_a_large_batch_mate_puts_no_budget_on_a_small_graph():
    affinity, topology = scored([random_graph(90, 200), random_graph(120, 300)])
    found = samplers.Indexed(budget=1, exact_nodes=100)(affinity, topology, K)
    best = brute_force(affinity, topology, K)
    assert torch.equal(found[:90], best[:90]) and not torch.equal(found[90:], best[90:])


@pytest.mark.parametrize("options", [{}, {"structure_score": "distance"}], ids=str)
def test_with_ties_together_a_budget_nears_the_exact_choice_and_then_equals_it(options):
    hubs = torch.stack([torch.arange(600) % 3, torch.arange(600)])
    graph = Data(edge_index=torch.cat([hubs, torch.randint(600, (2, 900))], 1), num_nodes=600)
    affinity, topology = scored([graph], distinct=False, **options)
    best = TiesTogether(brute_force)(affinity, topology, K).sort().values

    def agreement(budget):
        sampler = TiesTogether(samplers.Indexed(budget))
        found = sampler(affinity, topology, K)
        assert torch.equal(ranking(sampler, affinity, topology, K)(torch.arange(600)), found)
        return (found.sort().values == best).all(1).double().mean()

    assert agreement(8) < agreement(256) <= agreement(10**5) == 1
