"""The path that a GPU takes gives what the CPU's kernels give."""

from copy import deepcopy

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat import DGTAT, AddDGTATEncodings, AttentionOptions, BlockOptions
from graphgps_dgtat.ops.topk import samplers

CASES = {
    "default": ({}, {}, None),
    "gated": (
        {"channels": "gated", "heads": 2, "structure_score": "distance", "sampler": samplers.auto},
        {"scaling": "symmetric", "diffusion": 2, "residual": "initial"},
        None,
    ),
    "graphs": (
        {"normalization": "linear", "edge_values": True, "walk_roots": True},
        {"self_loops": False, "norm": "batch", "feed_forward": True},
        "virtual",
    ),
}


def graphs(*sizes):
    """They have self-loops, lone nodes and too few non-neighbours; their scores do not tie."""
    parts = []
    for nodes in sizes:
        graph = Data(x=torch.randn(nodes, 5), edge_index=torch.randint(nodes, (2, 3 * nodes // 2)))
        graph = AddDGTATEncodings()(graph)
        graph.dgtat_rwse = graph.dgtat_rwse + 0.2 * torch.rand(nodes, 3)
        parts.append(graph)
    return Batch.from_data_list(parts)


def network(case):
    attention, block, pooling = CASES[case]
    options = {"attention": AttentionOptions(**attention), "block": BlockOptions(**block)}
    model = DGTAT(5, 8, 2, 3, pooling=pooling, **options).double()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight)  # many start at zero
    return model


def outputs_and_gradients(model, data):
    model.zero_grad()
    out = model(data)
    out.sin().sum().backward()
    return [out, *(weight.grad for weight in model.parameters())]


@pytest.mark.parametrize("case", CASES)
def test_it_equals_the_kernels_and_never_waits(case, fake_gpu):
    model, data = network(case), graphs(40, 1, 3, 17)
    expected = outputs_and_gradients(deepcopy(model), data)
    with fake_gpu:
        model, data = model.to(fake_gpu.device), data.to(fake_gpu.device)
        fake_gpu.reset()
        found = outputs_and_gradients(model, data)
        assert found[0].device == fake_gpu.device
    assert not fake_gpu.waits
    torch.testing.assert_close(found, expected)


def test_a_trace_leaves_the_padding_out(fake_gpu):
    model, data = network("default").eval(), graphs(9, 3)
    model(data)
    expected = model.layers[1].attention.trace
    with fake_gpu:
        model.to(fake_gpu.device)(data.to(fake_gpu.device))
        found = model.layers[1].attention.trace
    torch.testing.assert_close(vars(found), vars(expected))


def test_a_subgraph_and_sparse_features(fake_gpu):
    model, whole = network("default"), graphs(120)[0]
    data = whole.subgraph(torch.randperm(120)[:45])
    data.x = data.x.relu().to_sparse_csr()
    expected = outputs_and_gradients(deepcopy(model), data)
    with fake_gpu:
        found = outputs_and_gradients(model.to(fake_gpu.device), data.to(fake_gpu.device))
    torch.testing.assert_close(found, expected)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="tested with the pinned torch only")
def test_one_compiled_program_serves_batches_of_any_size():
    torch.compiler.reset()
    model = network("gated")
    compiled = torch.compile(deepcopy(model), fullgraph=True, dynamic=True, backend="aot_eager")
    for number, data in enumerate([graphs(40, 1, 3, 17, 6, 9), graphs(20, 30, 9)]):
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            found = outputs_and_gradients(compiled, data)
        torch.testing.assert_close(found, outputs_and_gradients(model, data))


@pytest.mark.cuda
@pytest.mark.parametrize("case", CASES)
def test_cuda_equals_the_kernels_and_never_waits(case):
    model, data = network(case), graphs(40, 1, 3, 17)
    expected = outputs_and_gradients(deepcopy(model), data)
    model, data = model.cuda(), data.cuda()
    torch.cuda.set_sync_debug_mode("error")
    try:
        found = outputs_and_gradients(model, data)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    torch.testing.assert_close(found, expected, check_device=False)


@pytest.mark.cuda
def test_cuda_compiled_equals_eager():
    model, data = network("graphs").cuda(), graphs(40, 1, 3, 17, 6, 9).cuda()
    compiled = torch.compile(deepcopy(model), fullgraph=True, dynamic=True)
    torch.testing.assert_close(
        outputs_and_gradients(compiled, data), outputs_and_gradients(model, data)
    )


@pytest.mark.parametrize("case", CASES)
def test_autocast_leaves_the_attention_in_float32(case):
    model, data = network(case).float().eval(), graphs(30, 20)
    expected = model(data)
    picks = model.layers[0].attention.trace.pairs
    with torch.autocast("cpu", torch.bfloat16):
        found = model(data)
    trace = model.layers[0].attention.trace
    assert (found.dtype, trace.weights.dtype) == (torch.bfloat16, torch.float32)
    assert torch.equal(trace.pairs.source, picks.source)
    assert (found - expected).norm() < 0.1 * expected.norm()
