"""Mixing inside a small project that, like GraphGPS, owns ``cfg.gt``, the loader and the model."""

import pytest
import torch
from torch import nn
from torch_geometric.data import Batch, Data, InMemoryDataset
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg, set_cfg
from torch_geometric.graphgym.loader import load_dataset, set_dataset_attr
from yacs.config import CfgNode

from graphgps_dgtat import InputError
from graphgps_dgtat.nn.gps.layer import MixedLayer

pytestmark = pytest.mark.filterwarnings("ignore:It is not recommended to directly access")

SIZES = (5, 8, 3, 6)
MIXTURES = [
    ["gt.layer_type", "GINE+DGTAT"],
    ["gt.layer_type", "DGTAT+Transformer"],
    ["gt.layer_type", "DGTAT"],
    ["dgtat.layer_types", ["GINE+Transformer", "PNA+DGTAT"]],
]


def checkout_config(cfg):
    sizes = {"layer_type": "GINE+Transformer", "layers": 2, "n_heads": 2, "dim_hidden": 8}
    rest = {"dropout": 0.0, "attn_dropout": 0.0, "layer_norm": False, "batch_norm": True}
    cfg.gt = CfgNode(sizes | rest)
    cfg.model.type, cfg.dataset.edge_encoder = "GPSModel", True


def checkout_loader(format, name, directory):
    """Answers for every format, and stores the split as if there were one graph."""
    graphs = []
    for size in SIZES[:1] if name == "single" else SIZES:
        ring = torch.stack([torch.arange(size), torch.arange(size).roll(1)])
        graphs.append(Data(torch.randn(size, 3), ring, torch.randn(size, 1), torch.randn(1, 1)))
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate(graphs)
    set_dataset_attr(dataset, "train_graph_index", torch.tensor([0]), 1)
    return dataset


class CheckoutLayer(nn.Linear):
    def forward(self, batch):
        batch.x = super().forward(batch.x)
        return batch


class CheckoutModel(nn.Module):
    def __init__(self, dim_in, dim_out):
        super().__init__()
        _local, _global = cfg.gt.layer_type.split("+")
        dim = cfg.gt.dim_hidden
        self.encoder, self.edge_encoder = CheckoutLayer(dim_in, dim), nn.Linear(1, dim)
        self.layers = nn.Sequential(*(CheckoutLayer(dim, dim) for _ in range(cfg.gt.layers)))
        self.post_mp = CheckoutLayer(dim, dim_out)

    def forward(self, batch):
        batch.edge_attr = self.edge_encoder(batch.edge_attr)
        return self.post_mp(self.layers(self.encoder(batch))).x


@pytest.fixture(params=["checkout first", "plugin first"])
def checkout(request):
    """Registers it before or after this package, as the two import orders would."""
    tables = (register.config_dict, register.loader_dict, register.network_dict)
    added = (
        {"checkout": checkout_config},
        {"checkout": checkout_loader},
        {"GPSModel": CheckoutModel},
    )
    saved, settings = [dict(table) for table in tables], cfg.clone()
    for table, ours, theirs in zip(tables, saved, added, strict=True):
        table.clear()
        table.update(theirs | ours if request.param == "checkout first" else ours | theirs)
    yield
    for table, before in zip((*tables, cfg), (*saved, settings), strict=True):
        table.clear()
        table.update(before)


def run(*overrides):
    set_cfg(cfg)
    cfg.merge_from_list(list(overrides))
    torch.manual_seed(0)
    dataset = load_dataset()
    assert dataset._data.pop("train_graph_index").tolist() == [0]
    if dataset.slices is not None:
        del dataset.slices["train_graph_index"]
    model = register.network_dict["GPSModel"](dim_in=3, dim_out=1)
    return dataset, model, model(Batch.from_data_list(list(dataset)))


@pytest.mark.parametrize("mixture", MIXTURES)
def test_one_override_puts_dgtat_between_the_checkouts_encoder_and_head(checkout, mixture):
    dataset, model, output = run(*mixture)
    assert [len(graph.dgtat_rwse) for graph in dataset] == list(SIZES)
    assert isinstance(model, CheckoutModel)
    assert len(model.layers) == cfg.gt.layers == 2
    assert isinstance(model.layers[1], MixedLayer)
    assert cfg.gt.layer_type in (mixture[1], "GINE+Transformer")
    output.square().sum().backward()
    assert all(weight.grad is not None for weight in model.parameters())


def test_layers_read_the_positions_and_the_bias_that_the_checkouts_encoder_leaves(checkout):
    def config(cfg):
        checkout_config(cfg)
        cfg.posenc_EquivStableLapPE = CfgNode({"enable": True})

    register.config_dict["checkout"] = config
    set_cfg(cfg)
    cfg.dgtat.layer_types = ["CustomGatedGCN+DGTAT", "GINE+BiasedTransformer"]
    batch = Batch.from_data_list([load_dataset()[0]])
    batch.pe_EquivStableLapPE = torch.randn(5, 8, requires_grad=True)
    batch.attn_bias = torch.randn(2, 5, 5, requires_grad=True)
    register.network_dict["GPSModel"](dim_in=3, dim_out=1)(batch).square().sum().backward()
    assert batch.pe_EquivStableLapPE.grad.any() and batch.attn_bias.grad.any()


def test_a_single_graph_is_encoded_too(checkout):
    assert run("dataset.name", "single", "gt.layer_type", "DGTAT")[2].shape == (SIZES[0], 1)


def test_a_run_without_dgtat_is_the_checkouts_own(checkout):
    dataset, _, output = run()
    after = torch.get_rng_state()
    torch.manual_seed(0)
    plain = checkout_loader("", "", "")
    assert set(dataset[0].keys()) == set(plain._data.keys()) - {"train_graph_index"}
    del plain.slices["train_graph_index"]
    assert torch.equal(CheckoutModel(3, 1)(Batch.from_data_list(list(plain))), output)
    assert torch.equal(torch.get_rng_state(), after)


def test_installing_twice_wraps_once(checkout):
    set_cfg(cfg)
    set_cfg(cfg)
    assert register.network_dict["GPSModel"].original is CheckoutModel


def test_a_bad_mixture_is_refused_before_the_checkout_loads_data(checkout):
    register.loader_dict["checkout"] = lambda *_: pytest.fail("data was loaded")
    with pytest.raises(InputError, match="DummyEdge"):
        run("gt.layer_type", "GINE+DGTAT", "dataset.edge_encoder", False)
