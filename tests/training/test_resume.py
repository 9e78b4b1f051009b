import json
import random
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Data

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.batches import graph_batches
from graphgps_dgtat.training.checkpoints import load_weights, read_checkpoint, write_checkpoint
from graphgps_dgtat.training.interrupts import Interrupted
from graphgps_dgtat.training.loop import Diverged, fit
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.optimizers import OptimSettings
from graphgps_dgtat.training.schedules import ScheduleSettings
from graphgps_dgtat.training.settings import CheckpointSettings, Settings
from graphgps_dgtat.training.views import ViewSettings

SETTINGS = Settings(
    Objective("multiclass"),
    epochs=12,
    optim=OptimSettings(lr=0.2),
    schedule=ScheduleSettings(name="reduce_on_plateau", plateau_patience=1, plateau_factor=0.7),
    views=ViewSettings(count=2, node_dropout=0.3, consistency=0.5, warmup=5),
    checkpoints=CheckpointSettings(period=3),
)


class Killed(BaseException):
    """Like SIGKILL, it gives the loop no chance to save."""


def kill():
    raise Killed


def on_call(model, number, action):
    calls = iter(range(10**6))

    def count(module, inputs):
        if next(calls) == number:
            action()

    model.register_forward_pre_hook(count)
    return model


def logged(folder):
    return {
        path.parent.name: [
            {key: value for key, value in json.loads(line).items() if key[:3] not in ("tim", "eta")}
            for line in path.read_text().splitlines()
        ]
        for path in folder.glob("*/stats.json")
    }


def assert_same_run(one, other):
    assert len(logged(one)["test"]) == SETTINGS.epochs and logged(one) == logged(other)
    for name in "best.ckpt", "last.ckpt":
        a, b = (read_checkpoint(folder / "ckpt" / name)["model_state"] for folder in (one, other))
        assert_close(a, b, atol=0, rtol=0)


def test_kills_at_random_moments_end_in_the_uninterrupted_result(make_model, graph, tmp_path):
    graphs = [Data(x=x, y=y) for x, y in zip(graph.x.split(3), graph.y.split(3), strict=True)]
    train, val, test = torch.arange(30).chunk(3)
    sources = {"train": graph_batches(graphs, train, 6, seed=0)}
    sources |= {"val": graph_batches(graphs, val, 10), "test": graph_batches(graphs, test, 10)}

    def noisy_model():
        model = make_model()
        model.register_forward_hook(
            lambda m, i, out: out * (1 + np.random.rand() * random.random())
        )
        return model

    fit(noisy_model(), sources, SETTINGS, folder=tmp_path / "whole")
    assert len({row["lr"] for row in logged(tmp_path / "whole")["train"]}) > 1
    moments, kills = random.Random(0), 0
    while True:
        model = on_call(noisy_model(), moments.randrange(25), kill)
        try:
            fit(model, sources, SETTINGS, folder=tmp_path / "cut")
            break
        except Killed:
            kills += 1
            with (tmp_path / "cut/val/stats.json").open("a") as file:
                file.write('{"epoch": 1, "lo')
    assert kills >= 5
    assert_same_run(tmp_path / "whole", tmp_path / "cut")


@pytest.mark.parametrize(
    ("number", "call", "saved"),
    [(signal.SIGINT, 13, 5), (signal.SIGTERM, 13, 5), (signal.SIGINT, 9, 3)],
    ids=["ctrl-c ends its epoch", "so does sigterm", "unless all before it is saved"],
)
def test_a_signal_saves(make_model, sources, tmp_path, number, call, saved):
    fit(make_model(), sources, SETTINGS, folder=tmp_path / "whole")
    handler = signal.getsignal(number)
    model = on_call(make_model(), call, lambda: signal.raise_signal(number))
    with pytest.raises(Interrupted, match=f"after {saved} epochs. They are saved") as caught:
        fit(model, sources, SETTINGS, folder=tmp_path / "cut")
    assert caught.value.exit_code == 128 + number and signal.getsignal(number) is handler
    assert read_checkpoint(tmp_path / "cut/ckpt/last.ckpt")["progress"]["epochs"] == saved
    fit(make_model(), sources, SETTINGS, folder=tmp_path / "cut")
    assert_same_run(tmp_path / "whole", tmp_path / "cut")


def test_a_second_ctrl_c_does_not_wait(make_model, sources):
    def twice():
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted, match="at once"):
        fit(on_call(make_model(), 4, twice), sources, SETTINGS)


def test_a_finished_run_takes_more_epochs(make_model, sources, tmp_path):
    fit(make_model(), sources, SETTINGS, folder=tmp_path / "whole")
    for epochs in 2, 12:
        fit(make_model(), sources, replace(SETTINGS, epochs=epochs), folder=tmp_path / "cut")
    assert_same_run(tmp_path / "whole", tmp_path / "cut")


@pytest.mark.parametrize(("call", "stage"), [(12, "training"), (14, "validation")])
def test_nan_stops_the_run_and_keeps_good_checkpoints(make_model, sources, tmp_path, call, stage):
    model = make_model()
    on_call(model, call, lambda: model.net[0].weight.data.fill_(torch.nan))
    with pytest.raises(Diverged, match=rf"{stage} loss became NaN .* epoch 4.*best.ckpt"):
        fit(model, sources, SETTINGS, folder=tmp_path)
    assert len(logged(tmp_path)["train"]) == 4
    for name in "best.ckpt", "last.ckpt":
        load_weights(model, tmp_path / "ckpt" / name)
        assert model.net[0].weight.isfinite().all()


@pytest.mark.parametrize(
    ("policy", "names"),
    [
        (CheckpointSettings(period=5), {"best", "last"}),
        (CheckpointSettings(period=5, keep_all=True), {"best", "last", "4", "9"}),
        (CheckpointSettings(enabled=False), set()),
    ],
)
def test_which_checkpoints_stay(make_model, sources, tmp_path, policy, names):
    fit(make_model(), sources, replace(SETTINGS, checkpoints=policy), folder=tmp_path)
    assert {path.stem for path in tmp_path.glob("ckpt/*")} == names


@pytest.mark.parametrize(("seconds", "saved"), [(0.0, True), (1e9, False)])
def test_checkpoints_wait_for_their_time(make_model, sources, tmp_path, seconds, saved):
    settings = replace(SETTINGS, checkpoints=CheckpointSettings(seconds=seconds))
    with pytest.raises(Killed):
        fit(on_call(make_model(), 7, kill), sources, settings, folder=tmp_path)
    assert (tmp_path / "ckpt/last.ckpt").exists() == saved


def test_a_damaged_checkpoint_is_reported_and_nothing_is_overwritten(make_model, sources, tmp_path):
    fit(make_model(), sources, replace(SETTINGS, epochs=2), folder=tmp_path)
    (tmp_path / "ckpt/last.ckpt").write_bytes(b"")
    with pytest.raises(InputError, match=r"last.ckpt is damaged.*remove that file"):
        fit(make_model(), sources, SETTINGS, folder=tmp_path)
    assert len(logged(tmp_path)["val"]) == 2


def test_a_graphgps_checkpoint_loads(tmp_path):
    theirs, ours = nn.ModuleDict({"model": nn.Linear(3, 2)}), nn.Linear(3, 2)
    optimizer = torch.optim.AdamW(theirs.parameters())
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 1.0)
    content = {"model_state": theirs.state_dict(), "optimizer_state": optimizer.state_dict()}
    torch.save(content | {"scheduler_state": scheduler.state_dict()}, tmp_path / "9.ckpt")
    load_weights(ours, tmp_path / "9.ckpt")
    assert ours.weight.equal(theirs["model"].weight)


def test_a_mismatch_is_named(tmp_path):
    write_checkpoint(tmp_path / "a.ckpt", {"model_state": nn.Linear(3, 2).state_dict()})
    message = r"weight is \[2, 3\] in the file and \[2, 4\] in the model; bias is not in the model"
    with pytest.raises(InputError, match=message):
        load_weights(nn.Linear(4, 2, bias=False), tmp_path / "a.ckpt")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "no checkpoint"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"PK\x03\x04 half of it"), "damaged"),
        (lambda path: torch.save({"model_state": random.Random()}, path), "more than tensors"),
        (lambda path: torch.save([1], path), "no 'model_state'"),
        (lambda path: torch.save({"format": 2, "model_state": {}}, path), "format 2"),
    ],
)
def test_other_files_are_refused(tmp_path, write, message):
    write(tmp_path / "a.ckpt")
    with pytest.raises(InputError, match=message):
        read_checkpoint(tmp_path / "a.ckpt")
