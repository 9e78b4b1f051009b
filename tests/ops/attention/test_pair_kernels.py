"""Each fused kernel against its plain torch form, values and gradients, on one and two threads."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from graphgps_dgtat.ops.attention.aggregate import aggregate, normalize
from graphgps_dgtat.ops.attention.edges import EdgeWeights, edge_update
from graphgps_dgtat.ops.attention.grit import fused_attention, plain_attention
from graphgps_dgtat.ops.attention.jaccard import jaccard
from graphgps_dgtat.ops.attention.position import attention_to_members
from graphgps_dgtat.ops.attention.root import signed_root
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.graph.propagate import Propagation
from graphgps_dgtat.ops.graph.relative_walks import relative_walks
from graphgps_dgtat.ops.kernels import threads
from graphgps_dgtat.ops.pairs import Pairs, fusable, plain_torch

N, P = 20, 150


def rand(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def jaccard_case(pairs):
    members = torch.stack([torch.randperm(N)[:11] for _ in range(N)]).int()
    members[::2, 4:] = -1
    weights = (torch.randint(1, 4, (N, 11)) * (members >= 0)).double().requires_grad_()  # with ties
    return lambda w: jaccard(members, w, pairs), [weights]


def member_case(pairs):
    members = torch.stack([torch.randperm(N)[:11] for _ in range(N)]).int()
    hops = torch.randint(3, (N, 11))
    members[::2, 4:] = hops[::2, 4:] = -1
    return lambda a, w: attention_to_members(a, w, members, hops, pairs), [rand(P + 5, 3), rand(3)]


CASES = {
    "members": member_case,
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


def grit_case(pairs):
    walks = relative_walks(torch.stack(pairs), None, N, 1, full=False)

    def attend(q, k, v, wb, u):
        arguments = (q, k, v), wb, u, None, walks, 5.0
        out = fused_attention(*arguments) if fusable(q) else plain_attention(*arguments, torch.relu)
        return torch.cat(out)

    return attend, [rand(N, 4), rand(N, 4), rand(N, 4), rand(len(walks.source), 8), rand(2, 2)]


def smooth_jaccard_case(pairs):
    members = torch.stack([torch.randperm(N)[:6] for _ in range(N)]).int()
    return lambda w: jaccard(members, w.exp(), pairs), [rand(N, 6)]


def related_inputs_case(pairs):
    return lambda x: additive_score(x, x.sin(), x[:3], pairs) ** 2, [rand(N, 8)]


SMOOTH = CASES | {
    "jaccard": smooth_jaccard_case,
    "grit": grit_case,
    "related inputs": related_inputs_case,
    "sparse product": lambda p: (Propagation(p, torch.rand(P), N), [rand(N, 3)]),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_every_kind_of_derivative_matches_finite_differences(name):
    function, inputs = SMOOTH[name](Pairs(*torch.randint(N - 1, (2, P))))
    options = {"fast_mode": True, "check_batched_grad": True, "eps": 1e-8}
    assert gradcheck(function, inputs, check_forward_ad=True, **options)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True, **options)
    loss = function(*inputs).sin().sum()
    again = torch.autograd.grad(loss, inputs, create_graph=True)
    torch.testing.assert_close(again, torch.autograd.grad(loss, inputs))


def test_a_target_whose_pairs_all_count_as_zero_gets_zeros():
    scores, scale = rand(4, 1), torch.tensor([0.0, 0, 0, 2]).double().requires_grad_()
    weights = normalize(scores, torch.tensor([0, 0, 1, 1]), 2, "softmax", scale)
    assert weights.flatten().tolist() == [0, 0, 0, 1]
    assert not any(grad.any() for grad in torch.autograd.grad(weights.sum(), (scores, scale)))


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
