"""A step that searches seldom, skips the rows that nothing reads, or is compiled."""

from copy import copy, deepcopy
from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data

from graphgps_dgtat import DGTAT, AddDGTATEncodings, AttentionOptions, BlockOptions
from graphgps_dgtat.data.generated import demo
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.graphgym.samplers import register_sampler
from graphgps_dgtat.graphgym.training_settings import loop_settings
from graphgps_dgtat.nn.dgtat.breakdown import record_breakdowns
from graphgps_dgtat.ops.topk.samplers import exact
from graphgps_dgtat.runner.config import read_config
from graphgps_dgtat.training.batches import whole_graph
from graphgps_dgtat.training.loop import fit

N, ROWS = 70, torch.tensor([41, 3, 17, 3, 60])


def graph():
    data = Data(torch.randn(N, 5), torch.randint(N, (2, 2 * N)), y=torch.randint(4, (N,)))
    return AddDGTATEncodings(candidates=0)(data)


def network(attention=None, block=None, layers=2):
    options = {
        "attention": AttentionOptions(heads=2, **attention or {}),
        "block": BlockOptions(**block or {}),
    }
    model = DGTAT(5, 8, layers, 4, only_read_rows=True, **options)
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model


def with_rows(data):
    return copy(data).update({"dgtat_rows": ROWS})


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("attention", "block"),
    [
        ({}, {"dropout": 0.3, "readout": "gated"}),
        ({"channels": "gated", "edge_values": True}, {"scaling": "symmetric", "norm": "layer"}),
        ({"sampler": lambda *args: exact(*args), "learnable": False}, {}),
        ({}, {"norm": "batch", "feed_forward": True}),
        ({}, {"output_norm": True}),
    ],
)
def test_the_rows_that_are_read_and_all_gradients_stay_exact(attention, block, training):
    data, model = graph(), network(attention, block).double().train(training)

    def step(model, data):
        torch.manual_seed(1)
        out = model(data)
        grads = torch.autograd.grad(out[ROWS].sin().sum(), [*model.parameters()])
        return out, [out[ROWS], *grads, *model.buffers()]

    (_, wanted), (out, found) = step(deepcopy(model), data), step(model, with_rows(data))
    assert_close(found, wanted)
    mixes = training and (block.get("norm") == "batch" or "output_norm" in block)
    assert out.any(1).sum() == (N if mixes else 4)
    if not training:
        first, last = (layer.attention.trace.pairs.target.unique() for layer in model.layers)
        assert len(first) == N and last.equal(ROWS.unique())


def test_a_breakdown_covers_all_nodes():
    data, model = graph(), network().eval()
    found = record_breakdowns(model)
    assert_close(model(with_rows(data)), model(data))
    assert [len(pairs.target.unique()) for pairs in found.values()] == [N, N]


def test_a_model_inside_another_gives_every_row():
    data, model = graph(), DGTAT(5, 8, 1, 4).eval()
    assert_close(model(with_rows(data)), model(data))


def test_a_search_serves_one_period_of_training_on_one_graph():
    calls = []
    sampler = lambda *args: calls.append(1) or exact(*args)  # noqa: E731
    model = network({"sampler": sampler, "search_period": 3}, layers=1)

    def searches(*graphs):
        found = []
        for data in graphs:
            calls.clear()
            model(data)
            found.append(len(calls))
        return found

    one, other = graph(), graph()
    assert searches(one, one, one.clone(), one, one) == [1, 0, 0, 1, 0]
    assert searches(other, one, with_rows(one), with_rows(one), one) == [1, 1, 1, 0, 1]
    one.edge_index[0, :9] = one.edge_index[0, :9].flip(0)
    both = Batch.from_data_list([one, other])
    assert searches(one, one, both, both) == [1, 0, 1, 1]
    model.eval()
    assert searches(one, one) == [1, 1]


def test_kept_nodes_are_scored_anew_and_evaluation_ignores_them():
    data, model = graph(), network({"search_period": 5})
    every_pass = network()
    model(data)
    for layer in model.layers:
        layer.attention.affinity.structure.weight.data.neg_()
    every_pass.load_state_dict(model.state_dict())
    kept = model(data)
    assert not torch.allclose(kept, every_pass(data))
    assert torch.autograd.grad(kept.sum(), model.layers[1].attention.affinity.raw_beta)[0]
    assert_close(model.eval()(data), every_pass.eval()(data))


def test_only_a_built_in_sampler_on_one_whole_graph_has_a_period(registries):
    register_sampler("mine")(lambda *args: exact(*args))
    others = [["dgtat.sampler", "mine"], ["dataset.task", "graph"], ["train.sampler", "neighbor"]]
    periods = [dgtat.search_period(read_config(None, words)) for words in [[], *others]]
    assert periods == [20, 1, 1, 1]


def trained(model, data, *overrides, folder=None, **changes):
    cfg = read_config(None, ["optim.scheduler", "none", "optim.base_lr", 0.1, *overrides])
    sources = {name: whole_graph(with_rows(data), ROWS) for name in ("train", "val")}
    model, settings = deepcopy(model), replace(loop_settings(cfg, demo()), **changes)
    rows = fit(model, sources, settings, folder=folder).history
    return [row["loss"] for row in rows["train"] + rows["val"]]


def test_a_run_that_resumes_within_a_period_equals_an_unbroken_one(tmp_path):
    data, model = graph(), network({"search_period": 4}, {"dropout": 0.2})
    trained(model, data, folder=tmp_path, epochs=2)
    assert trained(model, data, folder=tmp_path, epochs=6) == trained(model, data, epochs=6)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="tested with the pinned torch only")
def test_compiled_steps_equal_eager_ones(monkeypatch):
    programs = []

    def backend(program, inputs):  # the default one would spend minutes in a C++ compiler
        programs.append(program)
        return program

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    data, model = graph(), network(layers=1)
    found = trained(model, data, "dgtat.train.compile", True, epochs=3)
    assert found == pytest.approx(trained(model, data, epochs=3), rel=1e-3)
    assert len(programs) == 1
