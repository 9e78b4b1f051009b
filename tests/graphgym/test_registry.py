"""Each kind of registered part, as a user writes it for GraphGym, through the command line."""

import json
from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym import cfg, compute_loss, register
from torch_geometric.graphgym.models.layer import SAGEConv
from torch_geometric.nn import GCNConv, global_mean_pool

from graphgps_dgtat import InputError, register_sampler
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data import generated
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.graphgym.schema import MODELS
from graphgps_dgtat.models.minibatch.batch import LargeGraph, NodeBatch
from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.ops.topk.samplers import exact
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run

DEMO = "configs/dgtat/demo.yaml"
GRAPHS = "dataset.name cube-or-wagner dataset.task graph train.batch_size 40"
GPS = "model.type GPSModel dataset.node_encoder true dataset.node_encoder_name LinearNode"
NODES = "dataset.node_encoder true dataset.node_encoder_name"
EDGES = "dataset.edge_encoder true dataset.edge_encoder_name"


@pytest.fixture(autouse=True)
def calls(registries, tmp_path, monkeypatch):
    """Registers a part of each kind as ``spy``, and counts the calls that use it."""
    monkeypatch.chdir(tmp_path)
    seen = Counter()

    @register.register_node_encoder("spy")
    class NodeEncoder(nn.Linear):
        def __init__(self, dim_emb):
            super().__init__(cfg.share.dim_in, dim_emb)

        def forward(self, batch):
            seen["node_encoder"] += 1
            batch.x, batch.left_by_encoder = super().forward(batch.x), True
            return batch

    @register.register_edge_encoder("spy")
    class EdgeEncoder(nn.Linear):
        def __init__(self, dim_emb):
            super().__init__(1, dim_emb)

        def forward(self, batch):
            seen["edge_encoder"] += 1
            batch.edge_attr = super().forward(torch.ones(batch.num_edges, 1))
            return batch

    @register.register_layer("spy")
    class Layer(nn.Module):
        def __init__(self, layer_config, **kwargs):
            super().__init__()
            self.conv = GCNConv(layer_config.dim_in, layer_config.dim_out)

        def forward(self, batch):
            seen["layer"] += 1
            batch.x = self.conv(batch.x, batch.edge_index)
            return batch

    @register.register_head("spy")
    class Head(nn.Linear):
        def __init__(self, dim_in, dim_out):
            super().__init__(dim_in, dim_out)

        def forward(self, batch):
            seen.update(head=1, shared_batch="left_by_encoder" in batch)
            rows = batch[f"{batch.split}_mask"]
            return super().forward(batch.x)[rows], batch.y[rows]

    @register.register_network("spy")
    class Network(nn.Module):
        def __init__(self, dim_in, dim_out):
            super().__init__()
            self.act = register.act_dict["gelu"]()  # ours, as a GraphGPS checkout has it
            self.head = register.head_dict["inductive_node"](dim_in, dim_out)

        def forward(self, batch):
            seen["network"] += 1
            batch.x = self.act(batch.x)
            return self.head(batch)

    @register.register_act("spy")
    class Act(nn.Tanh):
        def forward(self, x):
            seen["act"] += 1
            return super().forward(x)

    @register.register_pooling("spy")
    def pooling(x, batch, size=None):
        seen["pooling"] += 1
        return global_mean_pool(x, batch, size)

    @register.register_loss("spy_losses")
    def loss(pred, true):
        if cfg.model.loss_fun == "spy":
            seen["loss"] += 1
            return 10 * F.cross_entropy(pred, true), pred.log_softmax(-1)
        return None

    @register.register_optimizer("spy")
    def optimizer(params, base_lr, momentum):
        made = torch.optim.RMSprop([p for p in params if p.ndim], base_lr / 2, momentum=momentum)
        made.register_step_post_hook(lambda *_: seen.update(["optimizer"]))
        return made

    @register.register_scheduler("spy")
    def scheduler(optimizer, lr_decay, eval_period):
        seen["scheduler"] += 1
        return torch.optim.lr_scheduler.ExponentialLR(optimizer, np.float64(lr_decay))

    @register.register_loader("spy")
    def loader(format, name, dataset_dir):
        seen["loader"] += format == "spy"
        return generated.demo().graphs if format == "spy" else None

    @register.register_train("spy")
    def train(loggers, loaders, model, optimizer, scheduler):
        for epoch in range(cfg.optim.max_epoch):
            for split, logger, loader in zip(
                ("train", "val", "test"), loggers, loaders, strict=True
            ):
                model.train(split == "train")
                for batch in loader:
                    seen["train"] += 1
                    batch.split = split
                    pred, true = model(batch)
                    value, scores = compute_loss(pred, true)
                    if split == "train":
                        optimizer.zero_grad()
                        value.backward()
                        optimizer.step()
                    rate = scheduler.get_last_lr()[0]
                    logger.update_stats(true, scores, value.item(), rate, 0.1, cfg.params)
                logger.write_epoch(epoch)
            scheduler.step()

    @register_sampler("spy")
    def sampler(affinity, topology, count):
        seen["sampler"] += 1
        return exact(affinity, topology, count)

    return seen


def train(settings, epochs=1):
    arguments = ["--cfg", DEMO, "optim.max_epoch", str(epochs), *settings.split()]
    assert main(arguments) == 0
    return open_run("results/demo")


def rows(run, split):
    return [
        json.loads(line) for line in (run.folder / split / "stats.json").read_text().splitlines()
    ]


@pytest.mark.parametrize(
    ("kinds", "settings"),
    [
        ("node_encoder edge_encoder head shared_batch", f"{NODES} spy {EDGES} spy gnn.head spy"),
        ("layer act", "gnn.layer_type spy gnn.act spy"),
        ("act sampler loader", "dgtat.block.act spy dgtat.sampler spy dataset.format spy"),
        ("pooling", f"{GRAPHS} model.graph_pooling spy"),
        ("network", "model.type spy"),
        ("loss optimizer scheduler", "model.loss_fun spy optim.optimizer spy optim.scheduler spy"),
        ("train", f"{GRAPHS} train.mode spy"),
        ("node_encoder edge_encoder", f"{GPS} {NODES} spy {EDGES} spy gt.layer_type GINE+DGTAT"),
        ("layer head act", f"{GPS} gt.layer_type spy+DGTAT gnn.head spy gnn.act spy"),
        ("layer", f"{GPS} model.type custom_gnn gnn.layer_type spy"),
        ("pooling", f"{GPS} {GRAPHS} gnn.head san_graph model.graph_pooling spy"),
        (
            "node_encoder edge_encoder act",
            f"model.type dgtat_gt {NODES} spy {EDGES} spy gnn.act spy",
        ),
        ("pooling", f"model.type dgtat_gcn {GRAPHS} model.graph_pooling spy"),
    ],
)
def test_a_users_part_is_used(calls, kinds, settings):
    run = train(settings)
    assert [kind for kind in kinds.split() if not calls[kind]] == []
    scores = predict(run).scores("val")
    assert scores["accuracy"] == pytest.approx(run.record()["scores"]["val"]["accuracy"], abs=1e-5)


def test_dgtat_is_made_of_its_registered_parts(calls):
    """Each entry is replaced by one that calls it, and no config key is touched."""

    def watched(kind, entry):
        if isinstance(entry, type):
            hook = {"forward": lambda self, x: (calls.update([kind]), entry.forward(self, x))[1]}
            return type("Spy", (entry,), hook)
        return lambda *args: (calls.update([kind]), entry(*args))[1]

    names = {"node_encoder": "dgtat", "layer": "dgtat", "head": "dgtat", "loader": "dgtat"}
    names |= {"sampler": "dgtat_auto", "loss": "dgtat_cross_entropy", "train": "dgtat_custom"}
    names |= {"act": "dgtat_relu"}
    plain = train("", epochs=3).record()
    for kind, name in names.items():
        registry.table(kind)[name] = watched(kind, registry.table(kind)[name])
    train("", epochs=3)
    assert [kind for kind in names if not calls[kind]] == []
    assert open_run("results/demo-2").record()["parameters"] == plain["parameters"]


def test_a_users_entry_comes_before_ours_and_a_checkouts_after(calls):
    theirs = type("GELU", (nn.Tanh,), {"__module__": "graphgps.act.example"})
    register.act_dict.update(gelu=partial(theirs), only_theirs=theirs)
    assert registry.lookup("act", "gelu") is nn.GELU
    assert registry.lookup("act", "only_theirs") is theirs
    register.act_dict["gelu"] = nn.Sigmoid
    assert registry.lookup("act", "gelu") is nn.Sigmoid


@pytest.mark.parametrize(
    "settings", ["gnn.head san_graph", "gnn.layer_type gcnconv", "gnn.act gelu"]
)
def test_graphgyms_and_graphgps_names_leave_dgtat_as_it_is(settings):
    def built(settings):
        return str(pipeline.build_model(load_config(DEMO, settings.split()), generated.demo()))

    assert built(settings) == built("")


@pytest.mark.parametrize("model", ["model.type dgtat", GPS, "model.type gnn"])
@pytest.mark.parametrize(
    ("key", "choice"),
    [
        (NODES, "Atom"),
        (EDGES, "Bond"),
        ("gnn.head", "san_graph"),
        ("gnn.act", "gelu"),
        ("model.graph_pooling", "mean"),
        ("model.loss_fun", "l1"),
        ("optim.optimizer", "adamW"),
        ("optim.scheduler", "cos"),
        ("train.mode", "custom"),
        ("model.type", "GPSModel"),
    ],
)
def test_an_unknown_name_is_refused_with_the_choices_by_the_config_alone(model, key, choice):
    with pytest.raises(InputError, match=f"{key.split()[-1]} nothing is not supported.*{choice}"):
        load_config(DEMO, [*model.split(), *key.split(), "nothing"])


def test_a_users_optimiser_and_scheduler_resume_exactly():
    settings = "optim.optimizer spy optim.scheduler spy optim.lr_decay 0.5 train.auto_resume true"
    whole = rows(train(f"{settings} model.type dgtat_gcn", 4), "train")
    train(f"{settings} model.type dgtat_gcn name_tag cut", 2)
    train(f"{settings} model.type dgtat_gcn name_tag cut", 4)
    resumed = rows(open_run("results/demo-cut"), "train")
    assert [row["lr"] for row in resumed] == [0.01, 0.005, 0.0025, 0.00125]
    assert [row["loss"] for row in resumed] == [row["loss"] for row in whole]


def test_a_users_loss_is_the_one_that_is_logged():
    ours = train("model.type dgtat_mlp")
    train("model.type dgtat_mlp model.loss_fun spy")
    theirs = rows(open_run("results/demo-2"), "train")[0]["loss"]
    assert theirs == pytest.approx(10 * rows(ours, "train")[0]["loss"])


def test_a_users_loop_is_recorded_at_its_best_epoch():
    run = train("model.type dgtat_gcn train.mode spy model.loss_fun weighted_cross_entropy", 8)
    logged = [row["accuracy"] for row in rows(run, "val")]
    assert run.record()["best_epoch"] == logged.index(max(logged))
    assert run.record()["scores"]["val"]["accuracy"] == max(logged) > logged[0]


def test_graphgyms_own_model_learns_with_our_layer_and_passes_its_state_on():
    run = train("model.type gnn gnn.layer_type dgtat", epochs=30)
    assert run.record()["scores"]["val"]["accuracy"] > 0.6
    dataset, states = run.dataset(), []
    model = run.model(dataset)
    first, second = (module for module in model.modules() if isinstance(module, TripleAttention))
    first.register_forward_hook(lambda _, given, result: states.append(result[1]))
    second.register_forward_hook(lambda _, given, result: states.append(given[1]))
    model(pipeline.model_inputs(run.cfg, dataset).graphs[0])
    assert (first.depth, second.depth) == (1, 2)
    assert states[0] is states[1]


def test_graphgyms_own_model_takes_our_encoders_and_head():
    rwse = "posenc_RWSE.enable true posenc_RWSE.model Linear posenc_RWSE.kernel.times [1,4]"
    settings = f"model.type gnn {GRAPHS} {NODES} LinearNode+RWSE {rwse} gnn.head san_graph"
    config, dataset = load_config(DEMO, settings.split()), generated.cube_or_wagner()
    batch = Batch.from_data_list(pipeline.model_inputs(config, dataset).graphs[:3])
    assert pipeline.build_model(config, dataset)(batch).shape == (3, 2)
    assert "san_graph" not in register.head_dict


def test_models_is_a_view_of_graphgyms_networks():
    MODELS["mine"] = MODELS["dgtat_gcn"]
    assert register.network_dict["mine"] is register.network_dict["dgtat_gcn"]
    assert {"mine", "dgtat", "GPSModel"} <= set(MODELS)
    assert not {"gnn", "gcn", "dgtat_GPSModel"} & set(MODELS)


@pytest.mark.parametrize(
    ("kinds", "settings"),
    [
        ("node_encoder edge_encoder head shared_batch", f"{NODES} spy {EDGES} spy gnn.head spy"),
        ("layer", "gnn.layer_type spy dgtat.stack.profile true"),
    ],
)
def test_mini_batches_train_a_users_parts(calls, kinds, settings):
    run = train(f"train.sampler neighbor train.batch_size 64 {settings}", epochs=4)
    assert all(calls[kind] for kind in kinds.split())
    assert run.record()["scores"]["test"]["accuracy"] > 0.5


@pytest.mark.parametrize("layer", ["dgtat", "sage", "around"])
def test_with_all_edges_a_users_parts_give_in_mini_batches_what_they_give_whole(layer):
    @register.register_layer("around")
    class Around(register.layer_dict["dgtat"]):
        def forward(self, batch):
            before = batch.x.tanh()
            batch.x = super().forward(batch).x + before
            return batch

    @register.register_layer("sage")
    class Sage(SAGEConv):
        pass

    parts = f"{NODES} spy {EDGES} spy gnn.head spy gnn.layer_type {layer} dgtat.virtual_nodes false"
    whole, batched = (
        load_config(DEMO, f"{parts} train.sampler {name}".split())
        for name in ("full_batch", "neighbor")
    )
    dataset, seeds = generated.demo(), torch.tensor([41, 3, 79])
    graph = pipeline.model_inputs(whole, dataset).graphs[0]
    full, mini = (pipeline.build_model(one, dataset).eval() for one in (whole, batched))
    full.load_state_dict(mini.model.state_dict())
    request = NodeBatch(LargeGraph(graph), seeds, [-1] * whole.gt.layers)
    wanted = full(graph)
    torch.testing.assert_close(mini(Data(node_batch=request)), wanted[seeds])
    torch.testing.assert_close(mini(graph), wanted)
