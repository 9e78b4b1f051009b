import pytest
import torch
from torch.nn import functional as F
from torch_geometric.data import Data

from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.nn.dgtat.breakdown import SAMPLED, SELF, VIRTUAL, record_breakdowns
from graphgps_dgtat.nn.dgtat.options import AttentionOptions
from graphgps_dgtat.ops.topk.samplers import auto


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalization": "linear"},
        {"structure_score": "distance"},
        {"coupling": "se_pe_ae"},
        {"structure": False},
        {"position": False},
        {"sampling": False},
        {"virtual_nodes": False},
    ],
    ids=str,
)
def test_the_parts_reproduce_the_weights(options):
    graph = Data(x=torch.randn(20, 5), edge_index=torch.randint(20, (2, 50)))
    attention = AttentionOptions(heads=2, sampler=auto, **options)
    model = DGTAT(5, 8, 2, 3, attention=attention).eval()
    for weight in model.parameters():  # many start at zero, where a lost part would not show
        torch.nn.init.normal_(weight, std=0.5)
    found = record_breakdowns(model)
    model(AddDGTATEncodings()(graph))

    assert [layer.depth for layer in found] == [1, 2]
    for pairs in found.values():
        assert torch.equal(pairs.kind == SELF, pairs.source == pairs.target)
        assert torch.equal(pairs.kind == VIRTUAL, pairs.source >= 20)
        assert (pairs.kind == SAMPLED).sum() == 60 * attention.sampling
        assert torch.equal(pairs.parts[:, 0, 3] != 0, pairs.kind >= SAMPLED)
        assert pairs.parts[..., 0].any() == attention.structure
        assert pairs.parts[..., 1].any() == attention.jaccard
        for node in range(20):
            scores = pairs.parts[pairs.target == node].sum(2)
            mass = scores.softmax(0) if attention.normalization == "softmax" else F.softplus(scores)
            torch.testing.assert_close(mass / mass.sum(0), pairs.weights[pairs.target == node])


def test_each_gated_channel_adds_up_to_its_gate():
    graph = Data(x=torch.randn(20, 5), edge_index=torch.randint(20, (2, 50)))
    attention = AttentionOptions(channels="gated", offset=-1.0, sampler=auto)
    model = DGTAT(5, 8, 1, 3, attention=attention).eval()
    found = record_breakdowns(model)
    model(AddDGTATEncodings()(graph))
    (pairs,) = found.values()
    gate = torch.tensor(-1.0).sigmoid()
    for kind, share in (
        (pairs.kind < SAMPLED, 1),
        (pairs.kind == SAMPLED, gate),
        (pairs.kind == VIRTUAL, gate),
    ):
        own = kind & (pairs.target == 3)
        torch.testing.assert_close(share * pairs.parts[own].sum(2).softmax(0), pairs.weights[own])


def test_the_attribute_part_holds_nothing_of_the_others():
    graph = Data(x=torch.randn(20, 5), edge_index=torch.randint(20, (2, 50)))
    model = DGTAT(5, 8, 1, 3).eval()  # W_A and a_e start at zero
    found = record_breakdowns(model)
    model(AddDGTATEncodings()(graph))
    (pairs,) = found.values()
    largest = pairs.parts.abs().amax((0, 1))
    assert largest[2] < 1e-6 and (largest[[0, 1, 3]] > 1e-3).all()
