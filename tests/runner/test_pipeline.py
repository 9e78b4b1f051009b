import json
from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner import building, machine, memory, pipeline, smoke
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.saved import open_run

DEMO = "configs/dgtat/demo.yaml"
QUICK = ["optim.max_epoch", 3, "train.eval_period", 1, "num_threads", 1]


def ring(nodes=30, width=4):
    """Three splits, told apart by their first training node."""
    ids = torch.arange(nodes)
    edges = torch.stack([ids, ids.roll(1)])
    edges = torch.cat([edges, edges.flip(0)], dim=1)
    x = torch.nn.functional.one_hot(ids % 3, width).float()
    splits = [Split(*ids.roll(-shift).chunk(3)) for shift in range(3)]
    graph = Data(x=x, edge_index=edges, y=ids % 3, num_nodes=nodes)
    return Dataset("ring", [graph], "node", "multiclass", 3, splits)


def config(*overrides):
    return load_config(
        None, [*QUICK, "dataset.format", "Generated", "dataset.name", "demo", *overrides]
    )


def scores(folder):
    return [
        (record["seed"], split, row["loss"], row["accuracy"])
        for record in read_records(folder)
        for split, row in record["scores"].items()
    ]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    overrides = [*QUICK, "out_dir", out, "name_tag", "t", "dataset.split_mode", "random"]
    return pipeline.train_from_file(DEMO, overrides, repeat=2)


def test_results_are_laid_out_as_in_graphgps(trained):
    assert trained.name == "demo-t"
    for split in ("train", "val", "test"):
        lines = (trained / "1" / split / "stats.json").read_text().splitlines()
        assert [json.loads(line)["epoch"] for line in lines] == [0, 1, 2]
        best = json.loads((trained / "agg" / split / "best.json").read_text())
        assert best["runs"] == 2
        assert 0 <= best["accuracy_std"] <= best["accuracy"] <= 1


def test_the_saved_config_reruns_the_experiment_and_replaces_nothing(trained):
    before = {path: path.read_bytes() for path in trained.rglob("*") if path.is_file()}
    again = pipeline.train_from_file(trained / "config.yaml", repeat=2)
    assert again == trained.with_name("demo-t-2")
    assert scores(again) == scores(trained)
    assert before == {path: path.read_bytes() for path in before}


def test_configs_of_one_name_do_not_collide(tmp_path):
    folders = []
    for seed in (1, 2):
        path = tmp_path / str(seed) / "x.yaml"
        path.parent.mkdir()
        path.write_text(f"seed: {seed}\ndataset: {{format: Generated, name: demo}}")
        overrides = [*QUICK, "model.type", "dgtat_mlp", "out_dir", tmp_path / "out"]
        folders.append(pipeline.train_from_file(path, overrides))
    assert [[run["seed"] for run in read_records(folder)] for folder in folders] == [[1], [2]]


@pytest.mark.parametrize(("where", "seed"), [("", 0), ("1", 1)])
def test_a_reopened_run_gives_its_recorded_score(trained, where, seed):
    run = open_run(trained / where)
    dataset = run.dataset()
    rows = run.split(dataset).test
    graph = pipeline.model_inputs(run.cfg, dataset).graphs[0]
    loss = torch.nn.functional.cross_entropy(run.model(dataset)(graph)[rows], graph.y[rows])
    assert run.record()["seed"] == seed
    assert loss.item() == pytest.approx(run.record()["scores"]["test"]["loss"], abs=1e-6)


def test_a_reopened_run_refuses_what_does_not_fit(trained):
    with pytest.raises(InputError, match="cannot tell which rows"):
        open_run(trained).split(ring())
    other = open_run(trained, ["dataset.split", [0.5, 0.25, 0.25]])
    with pytest.raises(InputError, match="no longer the one"):
        other.split(other.dataset())
    wider = open_run(trained, ["gt.dim_hidden", 96])
    with pytest.raises(InputError, match="does not fit"):
        wider.model(wider.dataset())
    with pytest.raises(InputError, match="no saved model"):
        open_run(trained / "agg")


@pytest.mark.parametrize(
    ("overrides", "repeat", "expected"),
    [
        (["seed", 5, "dataset.split_index", 1], 2, [("5", 5, 1), ("6", 6, 1)]),
        (
            ["seed", 5, "dataset.split_index", 2, "dgtat.rotate_splits", True],
            2,
            [("5", 5, 2), ("6", 6, 0)],
        ),
        (["seed", 5, "run_multiple_splits", [2, 0]], 1, [("2", 5, 2), ("0", 5, 0)]),
    ],
)
def test_seeds_and_splits(overrides, repeat, expected):
    runs = pipeline.plan_runs(config(*overrides), ring(), repeat)
    assert [(run.name, run.seed, run.split.train[0].item()) for run in runs] == expected


@pytest.mark.parametrize(
    ("overrides", "repeat", "message"),
    [
        (["run_multiple_splits", [0, 1]], 2, "exclude each other"),
        (["run_multiple_splits", [0, 3]], 1, "Split 3"),
        ([], 0, "--repeat"),
        (["gt.dim_hidden", 65536, "gt.layers", 64], 1, r"GB of memory.*with gt.dim_hidden \d+"),
    ],
)
def test_refusals_come_before_any_encoding(tmp_path, monkeypatch, overrides, repeat, message):
    monkeypatch.setattr(building, "encode", None)
    with pytest.raises(InputError, match=message):
        pipeline.train(config("out_dir", tmp_path, *overrides), ring(), name="x", repeat=repeat)
    assert list(tmp_path.iterdir()) == []


def test_the_setting_that_is_advised_does_fit(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda device: 1e9)
    with pytest.raises(memory.TooLarge, match=r"1\.0 GB are available.*gt.dim_hidden 2048\."):
        memory.check_memory(config("gt.dim_hidden", 8192), ring())
    memory.check_memory(config("gt.dim_hidden", 2048), ring())


def test_features_made_dense_count_towards_the_memory(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda device: 1e8)
    wide = ring(1000)
    wide.graphs[0].x = torch.zeros(1000, 10_000)
    memory.check_memory(config(), wide)
    with pytest.raises(memory.TooLarge, match=r"fit with dgtat\.block\.input_norm false"):
        memory.check_memory(config("dgtat.block.input_norm", True), wide)


def test_only_a_bag_of_words_becomes_sparse():
    def layout(dataset, model):
        return pipeline.model_inputs(config("model.type", model), dataset).graphs[0].x.layout

    words = ring(width=200)
    dense = replace(words, graphs=[words.graphs[0].clone().update({"x": torch.rand(30, 200)})])
    assert layout(words, "dgtat_gcn") == torch.sparse_csr
    assert words.graphs[0].x.layout == torch.strided
    assert layout(words, "gnn") == layout(dense, "dgtat_gcn") == torch.strided


def test_graphgyms_own_network_trains_on_data_in_memory(tmp_path):
    cfg = config(
        *("model.type", "gnn", "gnn.layer_type", "sageconv", "gnn.dim_inner", 8),
        *("optim.max_epoch", 40, "out_dir", tmp_path),
    )
    [record] = read_records(pipeline.train(cfg, ring(), name="ring"))
    assert record["scores"]["test"]["accuracy"] == 1


def test_the_parts_come_from_the_split_and_not_from_names_of_fields(tmp_path):
    data = ring()
    data.graphs[0].update({"eigvals": torch.rand(30), "latest": torch.rand(30)})
    data = replace(data, splits=[replace(data.splits[0], test=torch.arange(0))])
    folder = pipeline.train(config("model.type", "dgtat_mlp", "out_dir", tmp_path), data, name="x")
    assert sorted(path.name for path in (folder / "agg").iterdir()) == ["train", "val"]


def test_smoke_tells_success_from_missing_data_and_failure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DGTAT_DATA", str(tmp_path))
    (tmp_path / "bad.yaml").write_text("sed: 1")
    verdicts = smoke.smoke([tmp_path / "bad.yaml", "configs/gcnii/cora.yaml", DEMO])
    assert [verdict.outcome for verdict in verdicts] == ["failed", "skipped", "ok"]
    assert [path.name for path in tmp_path.iterdir()] == ["bad.yaml"]
