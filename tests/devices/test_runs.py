"""Whole runs on the simulated GPU, and what a training step waits for."""

import pytest
import torch

from graphgps_dgtat.experiments.bench import setups
from graphgps_dgtat.experiments.bench.trainer import Trainer
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.explain import explain
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run
from graphgps_dgtat.training.evaluation import evaluate

CONFIGS = [
    *(f"{model}/cora" for model in ("dgtat", "gat", "gatv2", "gcn", "gcnii", "grandplus")),
    *(f"{model}/cora" for model in ("graphsaint", "gt", "mlp", "nagphormer", "textbook")),
    *(f"{model}/zinc" for model in ("dgtat", "bigbird", "gnnplus", "gps", "graphormer", "grit")),
    *(f"{model}/zinc" for model in ("san", "sat", "tokengt")),
    *(f"{model}/airports-usa" for model in ("exphormer", "polynormer", "sage", "sgformer")),
    *("dgtat/pubmed-minibatch", "graphormer/zinc-slim"),
]


def configured(name, *overrides):
    return load_config(
        f"configs/{name}.yaml", ["gt.layers", 2, "train.iter_per_epoch", 1, *overrides]
    )


def trainer_of(cfg):
    pipeline.activate(cfg)
    dataset = datasets.synthetic(cfg)
    return Trainer(cfg, dataset, dataset.splits[0])


def test_the_fake_gpu_keeps_a_gpus_rules(fake_gpu):
    with fake_gpu:
        there = torch.ones(3, device=fake_gpu.device, requires_grad=True)
        with pytest.raises(RuntimeError, match="on the device and on the CPU"):
            there + torch.ones(3)
        with pytest.raises(TypeError, match="NumPy"):
            there.detach().numpy()
        assert there.sum().item() == len(there[there > 0].cpu())
    assert (fake_gpu.waits.total(), fake_gpu.copies) == (3, 1)


def test_every_model_is_listed():
    assert {configured(name).model.type for name in CONFIGS} >= set(schema.MODELS)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_model_trains_and_is_scored(name, fake_gpu):
    with fake_gpu:
        trainer = trainer_of(configured(name))
        trainer.epoch()
        scores = evaluate(trainer.model, trainer.sources, trainer.settings.objective)
        assert next(trainer.model.parameters()).device == fake_gpu.device
    assert scores["test"]["loss"] > 0


@pytest.mark.cuda
@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("name", CONFIGS)
def test_cuda_trains_and_scores_a_model(name, bfloat16):
    trainer = trainer_of(configured(name, "accelerator", "cuda", "dgtat.train.bfloat16", bfloat16))
    trainer.epoch()
    scores = evaluate(trainer.model, trainer.sources, trainer.settings.objective)
    assert next(trainer.model.parameters()).is_cuda
    assert scores["test"]["loss"] > 0


@pytest.mark.parametrize("name", ["dgtat/zinc", "dgtat/cora", "gps/zinc", "gcn/cora"])
def test_bfloat16_changes_a_step(name):
    weights = []
    for bfloat16 in (False, True):
        trainer = trainer_of(configured(name, "dgtat.train.bfloat16", bfloat16))
        trainer.epoch()
        weights.append(torch.nn.utils.parameters_to_vector(trainer.model.parameters()))
    assert weights[1].dtype == torch.float32
    assert 0 < (weights[1] - weights[0]).norm() < 0.1 * weights[0].norm()


@pytest.mark.parametrize("data", ["zinc", "pubmed"])
def test_a_step_waits_no_more_than_one_of_gps_and_copies_nothing_back(data, fake_gpu):
    # Clipping asks C++ for its tensors' device, which the simulated GPU cannot answer.
    waits, overrides = {}, ["gt.layers", 2, "optim.clip_grad_norm", False]
    for model in ("gps", "dgtat"):
        with fake_gpu:
            trainer = trainer_of(setups.configure(data, model, overrides))
            trainer.epoch()
            fake_gpu.reset()
            trainer.epoch()
        waits[model] = fake_gpu.waits
    assert waits["dgtat"].total() <= waits["gps"].total()
    assert waits["dgtat"].total() <= 3  # all for the loss: its labels, its weight and its value
    assert fake_gpu.copies == 0


#: A run whose picks do not depend on the device.
DEMO = ["dgtat.sampler", "tensor", "dgtat.stack.labels", True, "dgtat.stack.profile", True]


def demo(*overrides):
    return pipeline.train_from_file("configs/dgtat/demo.yaml", [*DEMO, *overrides])


def answers(run):
    layers = explain(run).layers
    return predict(run).output, [(layer.shares, layer.node_shares) for layer in layers]


def test_predict_and_explain_give_what_they_give_on_the_cpu(fake_gpu, monkeypatch, tmp_path):
    with fake_gpu:
        run = open_run(demo("optim.max_epoch", 2, "out_dir", tmp_path))
        found = answers(run)
    monkeypatch.undo()
    torch.testing.assert_close(found, answers(run), atol=1e-4, rtol=1e-4)


@pytest.mark.cuda
def test_a_cuda_run_answers_alike_on_the_cpu(tmp_path):
    folder = demo("optim.max_epoch", 2, "out_dir", tmp_path, "accelerator", "cuda")
    assert open_run(folder).record()["peak_gpu_memory"] > 0
    found, expected = (answers(open_run(folder, ["accelerator", d])) for d in ("cuda", "cpu"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.cuda
@pytest.mark.parametrize("devices", [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")], ids=str)
def test_a_run_goes_on_from_or_on_cuda(devices, tmp_path, caplog):
    caplog.set_level("INFO")
    for epochs, device in zip((2, 4), devices, strict=True):
        keys = ["optim.scheduler", "none", "train.auto_resume", True, "out_dir", tmp_path]
        folder = demo(*keys, "optim.max_epoch", epochs, "accelerator", device)
    assert "Resuming after 2 epochs" in caplog.text
    assert open_run(folder).record()["epochs"] == 4
