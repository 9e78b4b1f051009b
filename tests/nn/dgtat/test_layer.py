"""``DGTATLayer`` in a stack of one's own, and on parts of an encoded graph."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data

from graphgps_dgtat import AddDGTATEncodings, DGTATLayer, InputError
from graphgps_dgtat.ops.pairs import Pairs

N = 30


def graph(k=3):
    return AddDGTATEncodings(k)(Data(torch.randn(N, 8), torch.randint(N, (2, 2 * N))))


def shaken(layer):
    for weight in layer.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return layer


def run(layers, data):
    x, state = data.x, layers[0].start(data)
    for layer in layers:
        x, state = layer(x, state)
    return x


@pytest.mark.parametrize("k", [3, 8])
def test_default_layers_stack_as_numbered_ones_do(k):
    data, default = graph(k), [shaken(DGTATLayer(8, k)) for _ in range(3)]
    numbered = [DGTATLayer(8, k, depth=depth, last=depth == 3) for depth in (1, 2, 3)]
    for depth, (source, layer) in enumerate(zip(default, numbered, strict=True)):
        weights = source.state_dict()
        if depth:
            weights |= {n.replace("later_", ""): w for n, w in weights.items() if "later_" in n}
        layer.load_state_dict({name: weights[name] for name in layer.state_dict()})
    assert_close(run(default, data), run(numbered, data))
    start = default[0].start(data)
    after = default[0](data.x, start)[1]
    assert not after.structure.equal(start.structure) and not after.position.equal(start.position)


def test_layers_that_are_numbered_wrongly_say_so():
    with pytest.raises(InputError, match="number the layers"):
        run([DGTATLayer(8, last=False), DGTATLayer(8, last=False)], graph())
    with pytest.warns(UserWarning, match="last=False"):
        run([DGTATLayer(8, depth=1), DGTATLayer(8, depth=2)], graph())


@torch.no_grad()
def test_the_block_gives_the_same_a_few_rows_at_a_time(monkeypatch):
    data, layers = graph(), [shaken(DGTATLayer(8)).eval()]
    whole = run(layers, data)
    monkeypatch.setattr("graphgps_dgtat.nn.rows.ROWS", 7)
    assert_close(run(layers, data), whole)


def test_a_subgraph_keeps_the_whole_graphs_structural_and_positional_scores():
    data, attention, kept = graph(), shaken(DGTATLayer(8)).attention, torch.randperm(N)[:12]
    pairs = torch.cartesian_prod(torch.arange(12), torch.arange(12)).T
    scores = [
        attention.affinity(one.x, attention.start(one)).between(Pairs(*ids))
        for one, ids in ((data.subgraph(kept), pairs), (data, kept[pairs]))
    ]
    assert_close(*scores)


def test_subgraphs_batch_and_a_renumbering_one_gives_the_same_rows():
    data, layers, old = graph(), [shaken(DGTATLayer(8)) for _ in range(2)], torch.randperm(N)
    close = {"atol": 1e-4, "rtol": 1e-4}
    assert_close(run(layers, data.subgraph(old)), run(layers, data)[old], **close)
    parts = [data.subgraph(old[:12]), data.subgraph(old[8:])]
    alone = torch.cat([run(layers, part) for part in parts])
    assert_close(run(layers, Batch.from_data_list(parts)), alone, **close)


def test_affinity_takes_a_samplers_padding_and_refuses_other_ids():
    data, attention = graph(), DGTATLayer(8).attention
    affinity = attention.affinity(data.x, attention.start(data))
    scores = affinity.between(Pairs(torch.tensor([-1, 4, 2]), torch.tensor([3, -1, 5])))
    assert scores[:2].isneginf().all()
    assert scores[2] == affinity.between(Pairs(torch.tensor([2]), torch.tensor([5])))
    with pytest.raises(InputError, match=f"names node {N}"):
        affinity.between(Pairs(torch.tensor([N]), torch.tensor([0])))
