import pytest
import torch

from graphgps_dgtat.ops.attention.grit import fused_attention, plain_attention
from graphgps_dgtat.ops.graph.relative_walks import relative_walks
from graphgps_dgtat.ops.kernels import threads

BATCH = torch.tensor([0] * 7 + [1] + [2] * 4)


def random_edges():
    """Directed, with loops, repeats, sinks and a lone node."""
    return torch.cat([torch.randint(7, (2, 9)), 8 + torch.randint(4, (2, 6))], dim=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("full", [True, False])
def test_walks_are_the_entries_of_dense_powers(full, seed):
    torch.manual_seed(seed)
    edges = random_edges()
    adjacency = torch.zeros(12, 12).index_put_(tuple(edges), torch.tensor(1.0), accumulate=True)
    step = adjacency / adjacency.sum(1, keepdim=True).clamp(min=1)
    powers = torch.stack([step.matrix_power(t) for t in range(3)], dim=2)
    wanted = BATCH[:, None] == BATCH if full else powers.sum(2) + adjacency.T > 0

    pairs = relative_walks(edges, BATCH, 12, 3, full=full)
    assert torch.equal(torch.stack([pairs.target, pairs.source], 1), wanted.nonzero())
    torch.testing.assert_close(pairs.walks, powers[wanted])
    assert torch.equal(pairs.ptr.diff(), wanted.sum(1))
    assert pairs.source[pairs.own].tolist() == pairs.target[pairs.own].tolist() == list(range(12))
    assert torch.equal(torch.stack([pairs.source, pairs.target])[:, pairs.edges], edges)


@pytest.mark.parametrize(("dropping", "workers"), [(False, 1), (True, 3)])
def test_fused_attention_matches_the_plain_form_with_its_gradients(dropping, workers, monkeypatch):
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: workers)
    pairs = relative_walks(random_edges(), BATCH, 12, 2)
    count = len(pairs.source)
    q, k, v, wb, u = inputs = [*torch.randn(3, 12, 6), torch.randn(count, 12), torch.randn(2, 3)]
    wb[::5, :6] = 0  # where the root's slope would be infinite
    for tensor in inputs:
        tensor.requires_grad_()
    keep = 2.0 * torch.randint(2, (count, 2)) if dropping else None
    upstream = [torch.randn(count, 6), torch.randn(12, 6), torch.randn(12, 6)]

    plain = plain_attention((q, k, v), wb, u, keep, pairs, 1.5, torch.relu)
    fused = fused_attention((q, k, v), wb, u, keep, pairs, 1.5)
    torch.testing.assert_close(fused, plain)
    wanted, got = (torch.autograd.grad(result, inputs, upstream) for result in (plain, fused))
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-4)
