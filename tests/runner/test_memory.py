"""The memory guard: what it counts on which device, and that its advice works as pasted."""

import re
import shlex

import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.generated_large import by_name
from graphgps_dgtat.graphgym import dgtat
from graphgps_dgtat.runner import machine, memory, pipeline
from graphgps_dgtat.runner.building import build_model
from graphgps_dgtat.runner.config import load_config, recipes
from graphgps_dgtat.runner.memory import TooLarge, check_memory

OWN = "configs/dgtat/own.yaml"
LINEAR = "dataset.node_encoder true dataset.node_encoder_name LinearNode"


def outline(nodes, features=16, degree=20):
    """A graph that has sizes, and takes no memory."""
    x, edges = torch.zeros(()).expand(nodes, features), torch.tensor(0).expand(2, degree * nodes)
    return Dataset("outline", [Data(x, edges)], "node", "multiclass", 4)


@pytest.fixture
def have(monkeypatch):
    """Sets the gigabytes of main memory, and those of a GPU if there is to be one."""

    def have(cpu, gpu=None):
        monkeypatch.setattr(machine, "memory", lambda d: 1e9 * (cpu if d.type == "cpu" else gpu))
        monkeypatch.setattr(machine, "choose_device", lambda c: torch.device(kind))
        kind = "cuda" if gpu else "cpu"
        for module in (dgtat, memory):
            monkeypatch.setattr(module, "on_gpu", lambda cfg: bool(gpu))

    return have


def advice(path, words, dataset):
    """Each piece of advice as a shell would split it; the last is that of dgtat.memory_gb."""
    with pytest.raises(TooLarge) as refusal:
        check_memory(load_config(path, words), dataset)
    found = re.search(r"should fit with (.*?)\. .*as it is, set (.*)\.$", str(refusal.value))
    return [shlex.split(each) for each in (*found[1].split(", or "), found[2])]


@pytest.mark.parametrize(
    ("path", "settings", "nodes", "gigabytes", "expected"),
    [
        (OWN, "", 1_000_000, 8, r"neighbor_sizes \[10,10,10\] train.batch_size 1024"),
        (OWN, "", 1_000_000, 2.7, r"gt.dim_hidden \d+ train.sampler neighbor"),
        (None, "gt.dim_hidden 8192", 10, 1, "gt.dim_hidden"),
        (None, f"{LINEAR} model.type GPSModel gt.dim_hidden 8192", 10, 1, "gt.dim_hidden"),
        (None, "dgtat.block.input_norm true gt.dim_hidden 8", 100_000, 4, "input_norm false"),
        (
            None,
            f"{LINEAR} model.type GritTransformer posenc_RRWP.enable true",
            3000,
            2,
            "full_attn false",
        ),
        (None, "model.type dgtat_graphormer", 200_000, 8, "model.type dgtat"),
    ],
)
def test_all_advice_passes_every_later_check(have, path, settings, nodes, gigabytes, expected):
    have(gigabytes)
    dataset = outline(nodes, features=2000 if "input_norm" in settings else 16)
    found = advice(path, settings.split(), dataset)
    assert re.search(expected, " ".join(map(" ".join, found)))
    for words in found:
        for cfg in recipes(load_config(path, [*settings.split(), *words])):
            with torch.device("meta"):
                model = build_model(cfg, dataset)
            check_memory(cfg, dataset, sum(weight.numel() for weight in model.parameters()))


def test_own_yaml_trains_with_the_mini_batches_that_are_advised(have, tmp_path):
    have(8)
    words = advice(OWN, [], outline(1_000_000))[0]
    cfg = load_config(OWN, [*words, "optim.max_epoch", 1, "out_dir", tmp_path])
    assert cfg.train.sampler == "neighbor" and len(recipes(cfg)) > 1
    assert (pipeline.train(cfg, by_name("hubs-500"), name="run") / "0/record.json").is_file()


def test_no_advice_is_given_where_none_would_work(have):
    have(1e-3)
    with pytest.raises(TooLarge, match="do not fit either"):
        check_memory(load_config(None), outline(1_000_000))


def test_tables_count_against_main_memory_and_the_batch_against_the_gpu(have):
    tokens = load_config("configs/nagphormer/amazon2m.yaml", ["train.batch_size", 100])
    dataset = outline(5_000_000, features=100)  # whose table of tokens takes over 10 GB
    have(cpu=64, gpu=2)
    check_memory(tokens, dataset)
    have(cpu=8, gpu=80)
    with pytest.raises(TooLarge, match=r"GB of memory, and 8\.0 GB"):
        check_memory(tokens, dataset)
    have(cpu=64, gpu=2)
    tokens.train.batch_size = 100_000
    with pytest.raises(TooLarge, match=r"GB of GPU memory, and 2\.0 GB.*train\.batch_size"):
        check_memory(tokens, dataset)


def test_a_whole_graph_s_features_count_on_a_gpu(have):
    cfg, dataset = load_config(None, ["model.type", "dgtat_mlp"]), outline(100_000, features=10_000)
    have(cpu=2)
    check_memory(cfg, dataset)
    have(cpu=64, gpu=2)
    with pytest.raises(TooLarge, match="GPU memory"):
        check_memory(cfg, dataset)


def test_ranks_share_the_memory(monkeypatch):
    check_memory(load_config(None), outline(2000))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "1000000")
    with pytest.raises(TooLarge, match=r"start fewer.*set dgtat\.memory_gb 1\."):
        check_memory(load_config(None), outline(2000))


def test_tensor_code_on_a_gpu_needs_more_than_the_kernels(have):
    cfg, dataset = load_config(None, ["dgtat.memory_gb", 0.15]), by_name("hubs-2000")
    check_memory(cfg, dataset)
    have(cpu=64, gpu=64)
    with pytest.raises(TooLarge):
        check_memory(cfg, dataset)
