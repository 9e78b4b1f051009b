"""``dgtat.train.alternatives``."""

import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from graphgps_dgtat import InputError
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data.generated import demo
from graphgps_dgtat.graphgym import node_batches
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner import pipeline, trials
from graphgps_dgtat.runner.config import dump_config, load_config, recipes
from graphgps_dgtat.runner.pipeline import train_from_file
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run
from graphgps_dgtat.runner.training import make_sources
from graphgps_dgtat.training.checkpoints import read_checkpoint

CONFIG = """
dataset: {format: Generated, name: demo, split_mode: random}
model: {type: dgtat_gcn}
gt: {layers: 1, dim_hidden: 8}
optim: {base_lr: 0, max_epoch: 30}
dgtat:
  train:
    alternatives:
      - optim.base_lr: 1e30
      - optim: {base_lr: 0.05}
        gt: {dim_hidden: 16}
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three.yaml").write_text(CONFIG)
    return "three.yaml"


@pytest.fixture
def tried(monkeypatch):
    """The epochs, the parts and the validation rows of each trial that trains."""
    seen, fit = [], trials.fit

    def watched(model, sources, settings, **options):
        (batch,) = sources["val"](0)
        seen.append((settings.pause_at, set(sources), set(batch.rows.tolist())))
        return fit(model, sources, settings, **options)

    monkeypatch.setattr(trials, "fit", watched)
    return seen


def test_each_split_chooses_once_on_its_own_validation_rows(config, tried):
    folder = train_from_file(config)
    assert train_from_file(config, ["train.auto_resume", True], repeat=2) == folder
    assert len(tried) == 6
    for run, own in zip(open_run(folder).seeds(), (tried[:3], tried[3:]), strict=True):
        cfg, val = run.cfg, set(run.split(run.dataset()).val.tolist())
        assert (cfg.optim.base_lr, cfg.gt.dim_hidden) == (0.05, 16)
        assert own == [(4, {"train", "val"}, val)] * 3
    assert tried[0] != tried[3]


@pytest.mark.parametrize("checkpoints", [True, False])
def test_the_winner_goes_on_as_if_it_had_trained_alone(config, tried, checkpoints):
    raced = train_from_file(config, ["train.enable_ckpt", checkpoints])
    alone = train_from_file(raced / "0/config.yaml", ["out_dir", "alone"])
    (raced_record,), (alone_record,) = read_records(raced), read_records(alone)
    for part in ("train", "val", "test"):
        assert raced_record["scores"][part]["loss"] == alone_record["scores"][part]["loss"]
    assert len((raced / "0/train/stats.json").read_text().splitlines()) == 30
    assert not list(raced.glob("0/trials/*/ckpt"))


@pytest.mark.parametrize(
    ("curves", "winner", "epochs"),
    [
        ([[9], [1], [5], [math.inf]], 1, 40),  # all others are hopeless at once
        ([[10, 10, 10], [10.2, 10.2], [11], [10.4, 10.1, 9]], 3, 110),  # a slow starter
        ([[0, 0, 0]] * 4, 0, 110),
    ],
)
def test_a_race_drops_the_hopeless_and_waits_for_the_rest(curves, winner, epochs):
    trained = {}

    def loss(recipe, until):
        trained[recipe] = until
        return curves[recipe][[10, 20, 40].index(until)]

    assert trials.successive_halving(loss, 4, 150) == winner
    assert sum(trained.values()) == epochs


def test_a_large_graph_turns_to_short_epochs_of_mini_batches(config, monkeypatch):
    settings = [
        "dataset.format",
        "Generated",
        "dataset.name",
        "hubs-1500",
        "dataset.split_mode",
        "random",
    ]
    settings += ["optim.max_epoch", "2", "gt.dim_hidden", "8", "dgtat.minibatch.epoch_nodes", "100"]
    cfg = load_config("configs/dgtat/own.yaml", settings)
    assert pipeline.settled(cfg, pipeline.load_dataset(cfg)).train.sampler == "full_batch"
    monkeypatch.setattr(node_batches, "_LARGE", 1000)
    run = open_run(train_from_file("configs/dgtat/own.yaml", settings))
    assert (run.cfg.train.sampler, run.cfg.train.batch_size) == ("neighbor", 512)
    data = run.dataset()
    sources = make_sources(run.cfg, pipeline.model_inputs(run.cfg, data), run.split(data), 0)
    assert [sum(len(b.data.y) for b in sources[part](0)) for part in ("train", "val")] == [100, 100]
    for part in ("val", "test"):
        recorded = run.record()["scores"][part]["accuracy"]
        assert predict(run).scores(part)["accuracy"] == pytest.approx(recorded, abs=1e-5)


def stop(*_, **__):
    raise KeyboardInterrupt


def test_finished_trials_outlive_an_interrupt(config, tried, monkeypatch):
    watched, overrides = trials.fit, ["dgtat.train.alternatives", [{"optim.base_lr": 0.05}]]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trials, "fit", lambda *a, **k: (stop if tried else watched)(*a, **k))
        train_from_file(config, overrides)
    assert train_from_file(config, overrides).name == "three" and len(tried) == 2


def test_other_data_does_not_inherit_a_stopped_runs_recipe(config, tried, monkeypatch):
    cfg, data = load_config(config), demo()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pipeline, "new_model", stop)
        pipeline.train(cfg, data, name="run")
    assert Path("results/run/0/config.yaml").is_file()
    data.graphs[0].x += 1
    assert pipeline.train(cfg, data, name="run").name == "run-2" and len(tried) == 6


def test_a_recipe_that_ranks_a_rare_class_beats_one_that_is_as_accurate(config, monkeypatch):
    """Both say "common" for every node; only the second knows which are likelier to be rare."""
    (graph,) = (data := demo()).graphs
    graph.y = (torch.arange(600) % 20 == 0).long() + 2 * (torch.arange(600) % 20 == 1).long()
    graph.x = torch.nn.functional.one_hot(graph.y).float()

    class Fixed(torch.nn.Linear):
        def forward(self, data):
            return torch.tensor([3.0, 0, 0]) + self.gain * data.x + 0 * self.weight.sum()

    def new_model(cfg, *_):
        model = Fixed(1, 1)
        model.gain = 2.5 * (cfg.gt.layers - 1)
        return model

    monkeypatch.setattr(trials, "new_model", new_model)
    cfg = load_config(config, ["dgtat.train.alternatives", [{"gt.layers": 2}]])
    data = replace(data, outputs=3, label_names=None)
    run = pipeline.plan_run(cfg, data, 0)
    assert trials.best_recipe(cfg, trials.Encoded(data), run, Path("run")).gt.layers == 2
    homes = Path("run/trials/1"), Path("run/trials/2")
    first, second = (trials.run_trial(cfg, data, run, home, pause_at=4) for home in homes)
    assert first.score == second.score


def test_runs_that_chose_different_recipes_are_averaged_exported_and_fine_tuned(
    config, monkeypatch
):
    def by_seed(cfg, dataset, run, folder, **_):
        return trials.Validation(None, 0, float(folder.name != ("1", "3")[run.seed]))

    monkeypatch.setattr(trials, "run_trial", by_seed)
    folder = train_from_file(config, ["optim.max_epoch", 2], repeat=2)
    assert [run.cfg.gt.dim_hidden for run in open_run(folder).seeds()] == [8, 16]
    assert main(["predict", str(folder), "--average"]) == main(["compare", str(folder)]) == 0
    assert main(["export", str(folder / "1"), "out"]) == 0
    assert load_config("out/config.yaml").gt.dim_hidden == 16
    tuned = train_from_file(config, ["pretrained.dir", folder, "optim.max_epoch", 1], repeat=2)
    assert read_checkpoint(tuned / "1/ckpt/best.ckpt")["epoch"] == 0


def test_an_override_holds_in_every_recipe(config):
    found = recipes(load_config(config, ["optim.base_lr", 0.2]))
    assert [(cfg.optim.base_lr, cfg.gt.dim_hidden) for cfg in found] == [(0.2, 8), (0.2, 16)]


def test_recipes_are_saved_and_read_in_either_form(config):
    cfg = load_config(config)
    Path("saved.yaml").write_text(dump_config(cfg))
    assert load_config("saved.yaml") == cfg
    lines = ["optim.base_lr 1e30", "optim.base_lr 0.05 gt.dim_hidden 16"]
    assert load_config(config, ["dgtat.train.alternatives", lines]) == cfg


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("{gt.layer: 2}", "Did you mean gt.layers"),
        ("{gt: {layers: 0}}", "alternatives: gt.layers must be at least 1"),
        ("gt.layers", "Write 'key: value' pairs"),
        ("{dgtat.undirected: true}", "cannot differ"),
        ("{seed: 3}", "cannot differ"),
        ("{gt.n_heads: 5}", "must divide"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_config(recipe, message):
    with pytest.raises(InputError, match=message):
        load_config("configs/dgtat/demo.yaml", ["dgtat.train.alternatives", f"[{recipe}]"])
