"""Renumbering a graph's nodes, and encoding it again, changes no prediction."""

import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.utils import grid, to_undirected

from graphgps_dgtat import DGTAT, AddDGTATEncodings, AttentionOptions, Sizes
from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.ops.topk.samplers import auto


def ring(nodes):
    ids = torch.arange(nodes)
    return to_undirected(torch.stack([ids, ids.roll(1)]))


def lattice(side):
    ids = torch.arange(side * side).view(side, side)
    steps = [(ids[:-1], ids[1:]), (ids[:, :-1], ids[:, 1:])]
    return to_undirected(torch.cat([torch.stack(step).flatten(1) for step in steps], dim=1))


def molecule(atoms=20):
    """A six-ring with a random tree on it."""
    parents = torch.tensor([int(torch.randint(max(0, i - 6), i, ())) for i in range(6, atoms)])
    return to_undirected(torch.cat([ring(6), torch.stack([parents, torch.arange(6, atoms)])], 1))


def changes(edge_lists, rare_first=True, **options):
    """For each graph, the largest change of a node's output."""
    encode, before, after, rows = (
        AddDGTATEncodings(3, eigenvectors=0, rare_first=rare_first),
        [],
        [],
        [],
    )
    for edges in edge_lists:
        x = torch.randn(int(edges.max()) + 1, 4)
        old = torch.randperm(len(x))
        rows.append(old + sum(map(len, rows)))
        before.append(encode(Data(x, edges)))
        after.append(encode(Data(x[old], old.argsort()[edges[:, torch.randperm(edges.size(1))]])))
    model = DGTAT(
        4, 8, 3, 2, Sizes(0, 3, 3, 3, 3), attention=AttentionOptions(offset=0.0, **options)
    )
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    first, second = (model(Batch.from_data_list(graphs)) for graphs in (before, after))
    apart = (first[torch.cat(rows)] - second).abs().amax(1)
    return torch.stack([part.max() for part in apart.split(list(map(len, rows)))])


FAMILIES = {
    "rings": lambda: [ring(nodes) for nodes in (5, 8, 13)],
    "grids": lambda: [lattice(4), lattice(7)],
    "grids with diagonals": lambda: [grid(6, 7)[0]],  # 25 nodes within two hops: more than fit
    "molecules": lambda: [molecule() for _ in range(10)],
}


@pytest.mark.parametrize(
    "options", [{}, {"channels": "gated", "structure_score": "distance"}], ids=str
)
@pytest.mark.parametrize("family", FAMILIES)
def test_ties_taken_together_do_not_depend_on_ids(family, options):
    assert changes(FAMILIES[family](), **options).max() < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_ties_broken_by_id_do(family):
    assert changes(FAMILIES[family](), sampler=auto).max() > 1e-3


def test_three_hundred_real_molecules_with_the_default_encodings(real_data):
    graphs = find("OGB", "ogbg-molbace").load(real_data).graphs
    assert changes([graphs[at].edge_index for at in range(300)], rare_first=False).max() < 1e-3
