"""Each fused kernel against its plain torch form, values and gradients, on one and two threads."""

import pytest
import torch

from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.attention.edges import EdgeWeights, edge_update
from graphgps_dgtat.ops.attention.jaccard import jaccard
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.kernels import threads
from graphgps_dgtat.ops.pairs import Pairs, plain_torch

N, P = 20, 150


def rand(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def jaccard_case(pairs):
    members = torch.stack([torch.randperm(N)[:6] for _ in range(N)]).int()
    members[::2, 4:] = -1
    weights = (torch.randint(1, 4, (N, 6)) * (members >= 0)).double().requires_grad_()  # with ties
    return lambda w: jaccard(members, w, pairs), [weights]


CASES = {
    "score": lambda p: (lambda *t: additive_score(*t, p), [rand(N, 9), rand(N, 9), rand(3, 9)]),
    "edge": lambda p: (
        lambda *t: torch.cat(edge_update(*t[:4], EdgeWeights(*t[4:]), p), dim=1),
        [rand(N, 9), rand(N, 9), rand(P, 5), rand(P), rand(2, 9, 5), rand(2, 9), rand(3, 9)],
    ),
    "softmax": lambda p: (lambda a: normalize(a, p.target, N, "softmax"), [rand(P, 3)]),
    "linear": lambda p: (lambda a: normalize(a, p.target, N, "linear"), [rand(P, 3)]),
    "aggregate": lambda p: (lambda w, v: aggregate(w, v, p, N), [rand(P, 3), rand(N, 12)]),
    "root": lambda p: (signed_root, [rand(P)]),
    "jaccard": jaccard_case,
}


@pytest.fixture(params=[1, 2], ids=["one thread", "two threads"])
def thread_count(request, monkeypatch):
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: request.param)


def uses_a_kernel(step):
    """Whether any step of this backward pass is written by hand, as only the fused forms are."""
    earlier = (uses_a_kernel(other) for other, _ in step.next_functions if other is not None)
    return isinstance(step, torch.autograd.function.BackwardCFunction) or any(earlier)


@pytest.mark.parametrize("name", CASES)
def test_fused_form_equals_plain_form(name, thread_count):
    function, inputs = CASES[name](Pairs(*torch.randint(N - 1, (2, P))))
    fused = function(*inputs)
    with plain_torch():
        plain = function(*inputs)
    assert uses_a_kernel(fused.grad_fn) and not uses_a_kernel(plain.grad_fn)
    torch.testing.assert_close(fused, plain)
    direction = torch.randn_like(plain)
    torch.testing.assert_close(
        torch.autograd.grad(fused, inputs, direction), torch.autograd.grad(plain, inputs, direction)
    )


@pytest.mark.parametrize("how", ["softmax", "linear"])
def test_extreme_scores_still_sum_to_one(how):
    scores = torch.tensor([[1e4], [-1e4], [-1e4], [-1e4]], requires_grad=True)
    weights = normalize(scores, torch.tensor([0, 0, 2, 2]), 3, how)
    torch.testing.assert_close(weights[:, 0], torch.tensor([1, 0, 0.5, 0.5]))
    assert torch.autograd.grad(weights[2, 0], scores)[0].isfinite().all()


def test_signed_root_is_a_root_away_from_zero_and_smooth_at_it():
    z = torch.tensor([-4, -0.1, 0, 0.1, 9], requires_grad=True)
    out = signed_root(z)
    torch.testing.assert_close(out, z.sign() * z.abs().sqrt(), rtol=0.0025, atol=0)
    assert torch.autograd.grad(out[2], z)[0][2].item() == pytest.approx(10)


def test_jaccard_of_known_vectors():
    members = torch.tensor([[0, 1, 2], [1, 3, -1], [4, -1, -1], [4, -1, -1]])
    weights = torch.tensor([[1, 0.5, 0.5], [1, 0.25, 0], [0, 0, 0], [0, 0, 0]])
    pairs = Pairs(torch.tensor([1, 0, 2, 3]), torch.tensor([0, 0, 0, 2]))
    assert jaccard(members, weights, pairs).tolist() == pytest.approx([0.5 / 2.75, 1, 0, 0])
