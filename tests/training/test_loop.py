import copy
import json
import math
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.batches import Batch, graph_batches, whole_graph
from graphgps_dgtat.training.evaluation import evaluate
from graphgps_dgtat.training.history import rounded
from graphgps_dgtat.training.loop import fit
from graphgps_dgtat.training.norms import single_rows_allowed
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.optimizers import OptimSettings
from graphgps_dgtat.training.settings import Settings
from graphgps_dgtat.training.views import ViewSettings

CLASSES, FAST = Objective("multiclass"), OptimSettings(lr=0.1)


class Linear(nn.Linear):
    def forward(self, data):
        return super().forward(data.x)


def column(outcome, split, key):
    return [row[key] for row in outcome.history[split]]


@pytest.mark.parametrize(
    ("select_by", "key", "pick"), [("metric", "accuracy", max), ("loss", "loss", min)]
)
def test_test_is_scored_at_the_first_best_validation_epoch(
    make_model, sources, select_by, key, pick
):
    model = make_model()
    outcome = fit(model, sources, Settings(CLASSES, epochs=40, optim=FAST, select_by=select_by))
    curve = column(outcome, "val", key)
    assert outcome.best_epoch == curve.index(pick(curve)) < 39
    assert outcome.best["test"] == outcome.history["test"][outcome.best_epoch]
    again = rounded(evaluate(model, sources, CLASSES)["test"], 5)
    assert again.items() <= outcome.best["test"].items()


def test_errors_are_minimised(graph, sources):
    graph.y = graph.x[:, :1]
    settings = Settings(Objective("regression"), epochs=10)
    outcome = fit(Linear(6, 1), sources, settings)
    curve = column(outcome, "val", "mae")
    assert outcome.best["val"]["mae"] == min(curve) < curve[0]


def test_patience_ends_the_run(make_model, sources):
    outcome = fit(make_model(), sources, Settings(CLASSES, epochs=500, optim=FAST, patience=7))
    assert outcome.stopped_early and outcome.epochs == outcome.best_epoch + 8


def test_files_have_one_row_for_each_evaluated_epoch(make_model, sources, tmp_path):
    fit(make_model(), sources, Settings(CLASSES, epochs=8, eval_period=3), folder=tmp_path)
    rows = {
        split: list(map(json.loads, (tmp_path / split / "stats.json").read_text().splitlines()))
        for split in sources
    }
    assert [row["epoch"] for row in rows["train"]] == list(range(8))
    assert [row["epoch"] for row in rows["test"]] == [0, 2, 5, 7]
    keys = {"epoch", "time_epoch", "time_iter", "loss", "lr", "params", "accuracy", "f1", "auc"}
    assert rows["val"][0].keys() == keys
    assert rows["train"][0].keys() == keys | {"eta", "eta_hours"}


def test_the_seed_alone_decides_the_result(make_model, sources):
    def losses(seed, disturbance):
        model = make_model()
        torch.rand(disturbance)
        settings = Settings(CLASSES, epochs=3, views=ViewSettings(node_dropout=0.5))
        return column(fit(model, sources, settings, seed=seed), "train", "loss")

    assert losses(0, 1) == losses(0, 2) != losses(1, 1)


def test_the_callers_random_numbers_go_on_as_before(make_model, sources):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    model = make_model()
    before = states()
    fit(model, sources, Settings(CLASSES, epochs=1), seed=77)
    assert states() == before


def test_validation_and_test_share_a_pass_and_each_view_differs(sources, graph):
    model, seen, x = Linear(6, 3), [], graph.x.clone()
    model.register_forward_pre_hook(lambda m, args: seen.append((m.training, args[0].x)))
    views = ViewSettings(count=2, node_dropout=0.5, consistency=1.0)
    outcome = fit(model, sources, Settings(CLASSES, epochs=1, views=views))
    assert [training for training, _ in seen] == [True, True, False]
    assert not seen[0][1].equal(seen[1][1])
    assert seen[2][1].equal(x) and outcome.best["train"]["consistency"] > 0


def test_a_step_adds_the_weighted_consistency_of_all_rows(graph, sources):
    model = Linear(6, 3)
    plain = copy.deepcopy(model)
    output = plain(graph)
    loss = F.cross_entropy(output[:30], graph.y[:30])
    (loss + 3 * CLASSES.disagreement(output[None], 0.5).mean()).backward()
    optim, views = OptimSettings(name="sgd", lr=1.0), ViewSettings(count=2, consistency=3.0)
    fit(model, sources, Settings(CLASSES, epochs=1, optim=optim, views=views))
    assert_close(model.weight, plain.weight - plain.weight.grad)


def test_gradients_are_summed_then_clipped_and_unlabelled_batches_skipped(graph, sources):
    graph.y[80:] = -1
    first, second, third = torch.arange(30).chunk(3)
    order = [first, torch.arange(80, 90), second, third]
    sources["train"] = lambda epoch: [Batch(graph, rows) for rows in order]
    model = Linear(6, 3)
    plain = copy.deepcopy(model)
    optimizer = torch.optim.SGD(plain.parameters(), lr=1.0, momentum=0.9)
    for group in [first, second], [third]:
        optimizer.zero_grad()
        sum(F.cross_entropy(plain(graph)[rows], graph.y[rows]) for rows in group).backward()
        assert nn.utils.clip_grad_norm_(plain.parameters(), 0.1) > 0.1
        optimizer.step()
    optim = OptimSettings(name="sgd", lr=1.0, accumulation=2, clip_norm=0.1)
    fit(model, sources, Settings(CLASSES, epochs=1, optim=optim))
    assert_close(model.state_dict(), plain.state_dict())


def test_an_undefined_auc_leaves_the_choice_to_the_loss(graph, sources):
    graph.y = torch.ones(90, dtype=torch.long)
    outcome = fit(Linear(6, 1), sources, Settings(Objective("binary"), epochs=6, optim=FAST))
    curve = column(outcome, "val", "loss")
    assert outcome.best["val"]["auc"] is None
    assert outcome.best_epoch == curve.index(min(curve)) > 0


def test_the_test_part_is_optional_and_validation_is_not(make_model, graph, sources):
    settings = Settings(CLASSES, epochs=1)
    del sources["test"]
    assert fit(make_model(), sources, settings).best.keys() == {"train", "val"}
    graph.y[30:] = -1
    with pytest.raises(InputError, match="validation part has no labels"):
        fit(make_model(), sources, settings)
    del sources["val"]
    with pytest.raises(InputError, match="needs a 'val' part"):
        fit(make_model(), sources, settings)


def test_diagnostics_and_listeners_get_the_validation_row(make_model, sources):
    model, heard = make_model(), {}
    seen = []
    model.register_forward_pre_hook(lambda module, args: seen.append(args[0].num_nodes))
    model.net[0].diagnostics = lambda: {"nodes": seen[-1]}
    sources["test"] = whole_graph(Data(x=torch.ones(2, 6), y=torch.arange(2)), torch.arange(2))
    fit(model, sources, Settings(CLASSES, epochs=1), listeners=[heard.__setitem__])
    assert heard["val"]["net.0.nodes"] == 90 and "net.0.nodes" not in heard["test"]


def test_a_batch_of_one_row_trains(make_model, graph, sources):
    sources["train"] = whole_graph(Data(x=graph.x[:1], y=graph.y[:1]), torch.tensor([0]))
    model = make_model()
    outcome = fit(model, sources, Settings(CLASSES, epochs=2))
    assert math.isfinite(outcome.best["train"]["loss"])
    assert model.net[1].running_var.eq(1).all() and not model.net[1]._forward_hooks


def test_a_norm_without_statistics_gives_its_bias_for_one_row():
    norm = nn.BatchNorm1d(3, track_running_stats=False)
    nn.init.constant_(norm.bias, 2.0)
    with single_rows_allowed(norm):
        assert_close(norm(torch.randn(1, 3)), torch.full((1, 3), 2.0), atol=1e-4, rtol=0)
        assert norm.training and norm(torch.randn(4, 3)).std() > 0.5


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_graphs_are_shuffled_by_seed_and_epoch_alone(workers):
    graphs = [Data(x=torch.zeros(2, 1), y=torch.tensor([i])) for i in range(20)]

    def order(seed, epoch):
        source = graph_batches(graphs, torch.arange(3, 13), 4, seed=seed, workers=workers)
        return [batch.data.y.tolist() for batch in source(epoch)]

    state = torch.get_rng_state()
    assert order(None, 5) == [[3, 4, 5, 6], [7, 8, 9, 10], [11, 12]]
    first = order(0, 1)
    assert sorted(i for batch in first for i in batch) == list(range(3, 13))
    assert first == order(0, 1) and first not in (order(0, 2), order(1, 1))
    assert torch.get_rng_state().equal(state)


def test_small_errors_are_not_rounded_to_zero():
    values = {"mae": 1.2345e-7, "r2": 0.1234567, "loss": 0.123456789, "auc": None}
    assert rounded(values, 5) == {"mae": 1.23e-7, "r2": 0.12346, "loss": 0.12345679, "auc": None}
