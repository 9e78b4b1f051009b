"""Under the defaults, neither the numbering of nodes nor batch mates change a prediction."""

from functools import partial
from pathlib import Path

import networkx as nx
import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat import (
    DGTAT,
    AddDGTATEncodings,
    AttentionOptions,
    DGTATConv,
    Sizes,
    register_sampler,
)
from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.ops.topk.samplers import auto, tensor
from graphgps_dgtat.ops.topk.ties import TiesTogether
from graphgps_dgtat.runner.config import load_config

DEMO = Path(__file__).parents[2] / "configs/dgtat/demo.yaml"


def molecule(seed):
    """A six-ring with a random tree on it."""
    graph = nx.disjoint_union(nx.cycle_graph(6), nx.random_labeled_tree(14, seed=seed))
    graph.add_edge(0, 6)
    return graph


def hub(leaves, seed):
    """More tied neighbours than a Jaccard vector holds, beside some that do not tie."""
    graph = nx.disjoint_union(nx.star_graph(leaves), nx.gnm_random_graph(30, 45, seed=seed))
    graph.add_edges_from([(0, leaves + 1), (1, leaves + 2)])
    return graph


FAMILIES = {
    "rings": lambda: [nx.cycle_graph(nodes) for nodes in (5, 8, 13, 70)],
    "grids": lambda: [nx.grid_2d_graph(4, 4), nx.grid_2d_graph(9, 11), nx.hypercube_graph(6)],
    "hubs": lambda: [nx.star_graph(40), hub(20, 0), hub(90, 1), nx.windmill_graph(25, 3)],
    "two classes": lambda: [
        nx.complete_bipartite_graph(20, 35),
        nx.corona_product(nx.cycle_graph(30), nx.empty_graph(1)),
    ],
    "trees": lambda: [nx.balanced_tree(4, 3), nx.barabasi_albert_graph(150, 1, seed=0)],
    "random": lambda: [nx.gnm_random_graph(90, edges, seed=edges) for edges in (50, 300)],
    "molecules": lambda: [molecule(seed) for seed in range(6)],
}


def as_data(graph):
    edges = torch.tensor(list(nx.convert_node_labels_to_integers(graph).to_directed().edges)).T
    return Data(torch.randn(len(graph), 4), edges)


def shaken(module):
    for weight in module.parameters():
        weight.data += 0.2 * torch.randn_like(weight)  # many start at zero
    return module.eval()


def network(encode=None, dtype=torch.float32, **options):
    """From a list of graphs to the outputs of all their nodes."""
    model = shaken(DGTAT(4, 8, 3, 2, Sizes(0, 3, 3, 3, 3), attention=AttentionOptions(**options)))
    model, encode = model.to(dtype), encode or AddDGTATEncodings(eigenvectors=0)
    return lambda graphs: model(Batch.from_data_list([encode(graph) for graph in graphs]))


def layer():
    conv = shaken(DGTATConv(4, 8))

    def predict(graphs):
        batch = Batch.from_data_list(graphs)
        return conv(batch.x, batch.edge_index, batch=batch.batch)

    return predict


def configured(*settings):
    cfg = load_config(DEMO, ["dgtat.eigenvectors", "0", *settings])
    return network(*dgtat.encodings(cfg), sampler=dgtat.attention_options(cfg).sampler)


@torch.no_grad()
def largest_change(predict, graphs):
    """Between the graphs in one batch, and each of them alone and renumbered."""
    alone = []
    for graph in graphs:
        old = torch.randperm(graph.num_nodes)
        edges = old.argsort()[graph.edge_index[:, torch.randperm(graph.num_edges)]]
        alone.append(predict([Data(graph.x[old], edges)])[old.argsort()])
    return (predict(graphs) - torch.cat(alone)).abs().max()


MODELS = {
    "DGTAT": network,
    "DGTATConv": layer,
    "config": configured,
    "small budget": partial(configured, "dgtat.sampler", "indexed", "dgtat.sampler_budget", "40"),
    "gated": partial(network, channels="gated", structure_score="distance"),
    "tensor": partial(configured, "dgtat.sampler", "tensor"),
    "tensor, distance": partial(network, sampler=TiesTogether(tensor), structure_score="distance"),
    # Its scores on a hypercube differ by about the tolerance, so float32 can round across it.
    "tensor, no structure": partial(
        network, dtype=torch.float64, sampler=TiesTogether(tensor), structure=False
    ),
}


@pytest.mark.parametrize("model", MODELS)
def test_neither_ids_nor_batch_mates_matter(model):
    for seed, (name, family) in enumerate(FAMILIES.items()):
        torch.manual_seed(seed)
        assert largest_change(MODELS[model](), [*map(as_data, family())]) < 1e-4, name


BY_ID = "dgtat.sampler indexed dgtat.sampler_budget 40 dgtat.budget_by_id true"


@pytest.mark.parametrize("setting", ["dgtat.ties id", "dgtat.rare_first false", BY_ID])
def test_ties_broken_by_id_do(setting):
    assert largest_change(configured(*setting.split()), [as_data(hub(90, 0))]) > 1e-3


def test_a_hub_in_a_graph_too_large_for_the_exact_search():
    assert largest_change(network(), [as_data(hub(5100, 0))]) < 1e-4


def test_candidates_are_the_same_for_a_graph_that_is_encoded_with_others():
    graphs = [as_data(hub(20, seed)) for seed in range(3)]
    encode, joined = AddDGTATEncodings(eigenvectors=0), Batch.from_data_list(graphs)
    apart = torch.cat([encode(graph).dgtat_candidates for graph in graphs])
    together = encode(Data(joined.x, joined.edge_index)).dgtat_candidates
    assert apart.any() and torch.equal(together, apart)


def test_a_sampler_of_ones_own_is_left_as_it_is(registries):
    mine = register_sampler("mine")(lambda *args: auto(*args).flip(1))
    assert dgtat.attention_options(load_config(DEMO, ["dgtat.sampler", "mine"])).sampler is mine


def test_a_hundred_real_molecules(real_data):
    graphs = find("OGB", "ogbg-molbace").load(real_data).graphs
    graphs = [
        Data(torch.randn(graphs[at].num_nodes, 4), graphs[at].edge_index) for at in range(100)
    ]
    assert largest_change(network(), graphs) < 1e-3
