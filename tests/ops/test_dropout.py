import pytest
import torch

from graphgps_dgtat.ops.dropout import dropout, relu_dropout


@pytest.mark.parametrize("rate", [0.1, 0.6])
def test_it_drops_its_share_and_keeps_the_mean(rate):
    x = torch.ones(1001, 99, requires_grad=True)
    out = dropout(x, rate, training=True)
    assert (out == 0).float().mean() == pytest.approx(rate, abs=0.01)
    assert out.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-4)
    assert torch.autograd.grad(out.sum(), x)[0].equal(out)


def test_torchs_seed_decides_the_masks():
    x = torch.ones(100, 100)
    first, second = dropout(x, 0.5, True), dropout(x, 0.5, True)
    torch.manual_seed(0)
    assert dropout(x, 0.5, True).equal(first)
    assert not second.equal(first)


def test_the_extremes():
    x = torch.ones(100, 100)
    assert dropout(x, 0.5, training=False) is x
    assert not dropout(x, 1.0, training=True).any()


@pytest.mark.parametrize("rows", [3, 300])
def test_the_fused_form_has_the_same_values_and_gradients(rows):
    x, probe, results = torch.randn(rows, 16, requires_grad=True), torch.randn(rows, 16), []
    for form in (lambda: relu_dropout(x, 0.6, True), lambda: dropout(x.relu(), 0.6, True)):
        torch.manual_seed(1)
        out = form()
        results.append((out, torch.autograd.grad(out, x, probe)))
    torch.testing.assert_close(*results)
