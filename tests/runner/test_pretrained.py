"""Fine-tuning, scoring and exporting trained models."""

import shutil
from pathlib import Path

import pytest
import torch
import yaml

from graphgps_dgtat import InputError
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import WEIGHTS, open_run
from graphgps_dgtat.training.checkpoints import read_checkpoint

DEMO = "configs/dgtat/demo.yaml"
GPS = (
    "model.type GPSModel gt.layer_type GCN+None gt.dim_hidden 12 gnn.act gelu "
    "dataset.node_encoder true dataset.node_encoder_name LinearNode"
)
MODELS = {"dgtat": "dgtat.k 2 dgtat.block.norm batch gt.dim_hidden 12", "gps": GPS}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    shared = ["optim.max_epoch", 3, "out_dir", out, "num_threads", 1]
    return {
        name: pipeline.train_from_file(DEMO, [*shared, *settings.split(), "name_tag", name])
        for name, settings in MODELS.items()
    }


@pytest.fixture(autouse=True)
def bare_config(tmp_path, monkeypatch):
    """A config that says nothing of the model."""
    monkeypatch.chdir(tmp_path)
    Path("new.yaml").write_text("dataset: {format: Generated, name: demo}\noptim: {max_epoch: 2}")


def start(folder, settings=""):
    overrides = ["pretrained.dir", folder, *settings.split()]
    return open_run(pipeline.train_from_file("new.yaml", overrides))


def weights(folder):
    return read_checkpoint(folder / WEIGHTS)["model_state"]


def changed(before, after):
    return {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}


@pytest.mark.parametrize(("model", "head"), [("dgtat", "head"), ("gps", "post_mp")])
def test_a_frozen_body_stays_bit_equal_under_a_new_head(trained, model, head):
    before = weights(trained[model] / "0")
    assert any("running_mean" in name for name in before)
    frozen = start(trained[model], "pretrained.freeze_main true")
    assert changed(before, weights(frozen.folder)) == {head}
    assert "layers" in changed(before, weights(start(trained[model]).folder))


def test_the_head_is_new_unless_it_is_kept(trained):
    still = "optim.base_lr 0 pretrained.freeze_main true pretrained.reset_prediction_head"
    before = weights(trained["gps"] / "0")
    assert changed(before, weights(start(trained["gps"], f"{still} true").folder)) == {"post_mp"}
    assert changed(before, weights(start(trained["gps"], f"{still} false").folder)) == set()


@pytest.mark.parametrize("model", MODELS)
def test_inference_only_gives_the_trained_runs_scores(trained, model):
    run = start(trained[model], "train.mode inference-only pretrained.reset_prediction_head false")
    now, then = run.record(), open_run(trained[model]).record()
    assert now["epochs"] == 0
    for part in ("val", "test"):
        assert now["scores"][part]["loss"] == then["scores"][part]["loss"]


def test_the_trained_settings_replace_the_files_but_no_override(trained):
    cfg = load_config(DEMO, ["pretrained.dir", trained["dgtat"] / "0", "gt.dropout", 0.1])
    assert (cfg.gt.dim_hidden, cfg.dgtat.k, cfg.gt.dropout) == (12, 2, 0.1)
    assert cfg.optim.max_epoch == 100


def test_a_fine_tuned_run_opens_without_the_folder_that_it_started_from(trained):
    shutil.copytree(trained["gps"], "source")
    folder = start("source").folder
    shutil.rmtree("source")
    assert predict(open_run(folder)).output.isfinite().all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("model.type dgtat_gcn", "model.type is dgtat_gcn, but .* trained with GPSModel"),
        ("gt.layers 1", "does not fit this model"),
        ("pretrained.dir nowhere", "nowhere does not exist"),
        ("pretrained.dir .", "has no config.yaml"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(trained, settings, message):
    with pytest.raises(InputError, match=message):
        start(trained["gps"], settings)
    assert not Path("results").exists()


def test_a_run_travels_to_graphgps_layout_and_back(trained, capsys):
    assert main(["export", str(trained["gps"]), "theirs"]) == 0
    [file] = Path("theirs/0/ckpt").iterdir()
    config = yaml.safe_load(Path("theirs/config.yaml").read_text())
    assert file.stem == str(open_run(trained["gps"]).record()["best_epoch"])
    assert config["gnn"]["dim_inner"] == config["gt"]["dim_hidden"] == 12

    # As GraphGPS would have written it: prefixed names, an earlier epoch, and keys of its own.
    state = {f"model.{name}": value for name, value in torch.load(file)["model_state"].items()}
    torch.save({"model_state": state}, file.with_stem("10"))
    torch.save({"model_state": {}}, file)
    del config["dgtat"]
    Path("theirs/config.yaml").write_text(yaml.safe_dump(config | {"run_dir": "x", "odd": 1}))
    run = start("theirs", "pretrained.freeze_main true seed 5")
    assert changed(weights(trained["gps"] / "0"), weights(run.folder)) == {"post_mp"}

    assert main(["export", str(trained["gps"]), "theirs"]) == 1
    assert "theirs exists" in capsys.readouterr().err


def test_from_one_set_of_molecules_to_another(real_data):
    Path("bace.yaml").write_text(
        "dataset: {format: OGB, name: ogbg-molbace, task: graph, split_mode: random,\n"
        "  node_encoder: true, edge_encoder: true}\n"
        "model: {type: GPSModel}\ngt: {layer_type: GINE+DGTAT, layers: 1, dim_hidden: 8}\n"
        "optim: {max_epoch: 1}\ndgtat: {subset: 40}"
    )
    bace = pipeline.train_from_file("bace.yaml", ["dataset.dir", real_data])
    esol = "dataset.name ogbg-molesol pretrained.freeze_main true pretrained.dir"
    settings = ["dataset.dir", real_data, *esol.split(), bace]
    run = open_run(pipeline.train_from_file("bace.yaml", settings))
    assert run.data["task"] == "regression"
    assert changed(weights(bace / "0"), weights(run.folder)) == {"post_mp"}
