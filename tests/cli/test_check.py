import os
from pathlib import Path

import pytest
import torch

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data.generated import demo
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.dry_run import dry_run

ZINC = "configs/gps/zinc.yaml"
DEMO = "configs/dgtat/demo.yaml"
CORA = "dataset: {format: PyG-Planetoid, name: Cora}\n"


@pytest.fixture(autouse=True)
def without_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DGTAT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("DGTAT_CACHE", str(tmp_path / "cache"))


def check(capsys, path, settings=""):
    code = main(["check", "--cfg", path, *settings.split()])
    return code, capsys.readouterr().out.splitlines()


def test_a_folder_gets_one_line_for_each_file_and_nothing_is_written(capsys):
    Path("mine/deeper").mkdir(parents=True)
    Path("mine/a.yaml").write_text(f"{CORA}model: {{type: dgtat_mlp}}\ngt: {{layers: 1}}")
    Path("mine/b.yaml").write_text("gt: [")
    Path("mine/deeper/c.yml").write_text(f"{CORA}model: {{type: GPSModel}}")
    code, (first, second, third) = check(capsys, "mine", "gt.dim_hidden 8")
    count = (1433 + 1) * 8 + (8 + 1) * 8 + (8 + 1) * 7
    assert (code, first) == (1, f"mine/a.yaml: ok, {count:,} parameters; its data is absent")
    assert second.startswith("mine/b.yaml: ") and "not valid YAML" in second
    assert third.startswith("mine/deeper/c.yml: Cora has 1433 node features")
    assert os.listdir() == ["mine"]


@pytest.mark.parametrize(
    ("path", "settings", "line"),
    [
        (DEMO, "", "ok, 9,876 parameters"),
        (
            "configs/dgtat/own.yaml",
            "dataset.name nowhere",
            "ok, model not built; its data is absent",
        ),
        (
            ZINC,
            "pretrained.dir gone gt.layers 1",
            "parameters; its data is absent; pretrained.dir gone is absent",
        ),
        (
            ZINC,
            "pretrained.dir gone posenc_RWSE.enable false",
            "ok, model not built; its data is absent; pretrained.dir gone is absent",
        ),
    ],
)
def test_what_is_absent_is_noted_and_does_not_fail(capsys, path, settings, line):
    code, lines = check(capsys, path, settings)
    assert code == 0
    assert lines[-1].endswith(line)


@pytest.mark.parametrize(
    "settings",
    ["dataset.node_encoder_num_types 5", "dataset.edge_encoder false", "metric_best accuracy"],
)
def test_training_refuses_the_same_before_it_loads_data(capsys, monkeypatch, settings):
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: pytest.fail("data was loaded"))
    code, [line] = check(capsys, ZINC, settings)
    assert code == main(["--cfg", ZINC, *settings.split()]) == 1
    assert capsys.readouterr().err.strip() == line.replace(f"{ZINC}:", "error:")


def test_a_dry_run_leaves_the_generators_alone():
    before = torch.get_rng_state()
    dry_run(load_config(DEMO, ["model.type", "dgtat_gcn"]), demo())
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("settings", "unread"),
    [
        ("dgtat.block.norm layer dgtat.offset 1 gt.attn_dropout 0.1 optim.base_lr 1", None),
        (
            "gt.layer_type GCN+DGTAT gnn.layers_mp 5 gnn.act gelu",
            "gnn.act, gnn.layers_mp, gt.layer_type",
        ),
        ("gnn.head san_graph dgtat.gcnii.alpha 0.5", "dgtat.gcnii.alpha, gnn.head"),
        ("model.type dgtat_gcnii dgtat.gcnii.alpha 0.5 dgtat.k 5", "dgtat.k, gt.n_heads"),
        ("model.type gnn gnn.layers_mp 1", None),
    ],
)
def test_a_key_that_the_model_ignores_gets_a_warning(caplog, settings, unread):
    cfg = load_config(DEMO, [*settings.split(), "optim.max_epoch", 1])
    pipeline.train(cfg, demo(), name="demo")
    warnings = [text for text in caplog.messages if "does not read" in text]
    assert warnings == [f"model.type {cfg.model.type} does not read {unread}."] * bool(unread)


@pytest.mark.parametrize(
    "data",
    [
        "PyG dataset.name Cora gnn.layers_pre_mp 0 gnn.layer_type gcnconv",
        "PyG dataset.name TU_IMDB dataset.task graph gnn.layer_type ginconv",
        "OGB dataset.name ogbg-molhiv dataset.task graph gnn.layer_type generalconv "
        "dataset.node_encoder true dataset.edge_encoder true",
    ],
)
def test_configs_like_graphgyms_examples_pass(tmp_path, data):
    (tmp_path / "gnn.yaml").write_text(
        "dataset: {task_type: classification, node_encoder_name: Atom, edge_encoder_name: Bond}\n"
        "model: {type: gnn, edge_decoding: dot, graph_pooling: add}\n"
        "gnn: {layers_pre_mp: 1, dim_inner: 8, act: prelu, agg: mean}\n"
    )
    assert (
        main(["check", "--cfg", str(tmp_path / "gnn.yaml"), "dataset.format", *data.split()]) == 0
    )
