"""The baselines, TokenGT and the stacked encodings, as the harness builds them."""

from copy import copy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.utils import to_undirected

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.nn.concatenated import Concatenated, FirstColumns, append_columns
from graphgps_dgtat.runner import machine, pipeline
from graphgps_dgtat.runner.building import checked_model
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.memory import TooLarge, check_memory

CONFIGS = Path(__file__).parents[2] / "configs"
EDGE_BLIND = ["mlp", "gcn", "gcnii", "nagphormer"]
READ_EDGES = ["gat", "gatv2", "gt", "graphormer", "tokengt"]
GPS = {
    "model.type": "GPSModel",
    "gt.layer_type": "GINE+Transformer",
    "dataset.node_encoder": True,
    "dataset.node_encoder_name": "LinearNode",
}
RRWP = {"dgtat.stack.encodings": ["rrwp"]}
TYPED = {
    "dataset.task": "graph",
    "dataset.node_encoder": True,
    "dataset.node_encoder_name": "TypeDictNode",
    "dataset.node_encoder_num_types": 4,
    "dataset.edge_encoder": True,
    "dataset.edge_encoder_name": "TypeDictEdge",
    "dataset.edge_encoder_num_types": 3,
}


def config(model, **groups):
    values = {"model.type": f"dgtat_{model}", "gt.layers": 2, "gt.dim_hidden": 32, "gt.n_heads": 2}
    values |= {"dataset.format": "Generated", "dataset.name": "demo", "num_threads": 1} | groups
    return load_config(None, [part for pair in values.items() for part in pair])


def thirds(count):
    return [Split(*torch.arange(count).chunk(3))]


def one_graph(n=30, edges=60):
    """Its features are a bag of words, which models receive as sparse CSR."""
    index = to_undirected(torch.randint(n, (2, edges)), num_nodes=n)
    x = (torch.rand(n, 128) < 0.05).float()
    data = Data(x=x, edge_index=index, y=torch.arange(n) % 3, num_nodes=n)
    return Dataset("words", [data], "node", "multiclass", 3, thirds(n))


def molecules():
    graphs = []
    for n in (5, 1, 8, 3, 6, 4):
        index = to_undirected(torch.stack([torch.arange(n - 1), torch.arange(1, n)]), num_nodes=n)
        x, bonds = torch.randint(4, (n, 1)), torch.randint(3, (index.size(1),))
        graphs.append(Data(x, index, bonds, torch.randn(1, 1), num_nodes=n))
    return Dataset("molecules", graphs, "graph", "regression", 1, thirds(6))


def prepared(cfg, dataset):
    graphs = list(pipeline.model_inputs(cfg, dataset).graphs)
    data = copy(graphs[0]) if dataset.transductive else Batch.from_data_list(graphs)
    return pipeline.build_model(cfg, dataset), data


@pytest.mark.parametrize("model", EDGE_BLIND + READ_EDGES)
def test_each_config_of_a_model_loads(model):
    files = sorted((CONFIGS / model).glob("*.yaml"))
    assert {"cora", "citeseer", "texas", "cornell", "actor"} <= {file.stem for file in files}
    types = {load_config(file).model.type for file in files}
    assert types - {"Graphormer"} == {f"dgtat_{model}"}  # GraphGPS's form shares a folder


@pytest.mark.parametrize("model", EDGE_BLIND + READ_EDGES)
def test_it_trains_with_node_dropping_and_consistency(model, tmp_path):
    options = {"node_dropout": 0.3, "views": 2, "consistency": 1.0}
    options = {f"dgtat.train.{name}": value for name, value in options.items()}
    cfg = config(model, out_dir=str(tmp_path), **options, **{"optim.max_epoch": 2})
    folder = pipeline.train(cfg, one_graph(), name=model)
    assert (folder / "agg" / "test" / "best.json").is_file()


@pytest.mark.parametrize(
    ("model", "settings", "dataset"),
    [
        *((model, {}, one_graph) for model in EDGE_BLIND + READ_EDGES),
        *((model, TYPED, molecules) for model in ["gcn", *READ_EDGES]),
        ("gps", GPS, one_graph),
        ("gps", GPS | TYPED, molecules),
        ("gps", GPS | {"gt.layer_type": "GAT+Transformer"}, one_graph),
        ("grit", TYPED | {"model.type": "GritTransformer"}, molecules),
        ("dgtat", {"model.type": "dgtat"}, one_graph),
    ],
)
def test_every_stacked_column_reaches_the_output(model, settings, dataset):
    if model == "grit":
        settings = settings | {"gt.layer_type": "GritTransformer", "posenc_RRWP.enable": True}
    chosen = ["laplacian", "rwse"] if model in EDGE_BLIND else ["laplacian", "rwse", "rrwp"]
    cfg = config(model, **settings, **{"dgtat.stack.encodings": chosen, "dgtat.stack.size": 4})
    network, data = prepared(cfg, dataset())
    for weight in network.parameters():  # some start at zero
        torch.nn.init.normal_(weight, std=0.3)
    with torch.no_grad():
        before = network.eval()(data)
        for field in ["node_encodings"] + ["edge_encodings"] * ("rrwp" in chosen):
            assert data[field].size(1) == (8 if field == "node_encodings" else 4)
            for column in range(data[field].size(1)):
                changed = copy(data)
                changed[field] = data[field].clone()
                changed[field][:, column] = torch.randn(len(data[field]))
                assert not torch.allclose(network(changed), before, atol=1e-6), (field, column)


def test_the_stacked_columns_are_dgtats():
    cfg = config("gatv2", **{"dgtat.k": 5, "dgtat.stack.encodings": ["rrwp", "rwse", "laplacian"]})
    dataset = one_graph()
    (_, data), own = prepared(cfg, dataset), AddDGTATEncodings(5)(dataset.graphs[0])
    assert data.node_encodings.equal(torch.cat([own.dgtat_lap, own.dgtat_rwse], dim=1))
    assert data.edge_encodings.equal(own.dgtat_rrwp)


def test_a_model_that_reads_labels_takes_a_step_in_which_none_is_shown():
    network = Concatenated(lambda data: data.x, FirstColumns(2), None, classes=3, hidden_share=0.5)
    network.unused = torch.nn.Linear(1, 1)
    data = Data(torch.rand(4, 2), known_labels=torch.full((4,), -1))
    assert torch.equal(network(data), torch.cat([data.x, torch.zeros(4, 3)], dim=1))


def test_graphormer_does_not_depend_on_how_a_ring_is_numbered():
    ring = to_undirected(torch.stack([torch.arange(6), torch.arange(6).roll(1)]))
    x, edges, order = torch.randn(6, 4), torch.randn(12, 2), torch.tensor([3, 5, 0, 4, 1, 2])
    graphs = [Data(x, ring, edges), Data(x[order], order.argsort()[ring], edges)]
    keys = "dataset.edge_encoder true dataset.edge_encoder_name LinearEdge"
    changes = []
    for more in ("", "dgtat.graphormer.paths one"):
        cfg = load_config(None, f"model.type dgtat_graphormer {keys} {more}".split())
        dataset = Dataset("ring", graphs, "node", "regression", 1)
        model = model_spec(cfg).make(cfg, dataset).eval()
        for weight in model.parameters():
            torch.nn.init.normal_(weight, std=0.3)
        [encode] = model_spec(cfg).encodings(cfg)
        first, second = (model(encode(graph)) for graph in graphs)
        changes.append((first[order] - second).abs().max())
    assert changes[0] < 1e-4 < 1e-3 < changes[1]


def test_standardized_columns_keep_the_statistics_of_training():
    stack = {"dgtat.stack.encodings": ["laplacian", "rwse"], "dgtat.stack.standardize": True}
    network, data = prepared(config("gatv2", **stack), one_graph())
    network.network.forward = lambda widened: widened
    data.x, columns = data.x.to_dense(), data.node_encodings
    mean, variance = columns.mean(0), columns.var(0, correction=0)
    wanted = torch.cat([data.x, (columns - mean) / (variance + 1e-5).sqrt()], dim=1)
    torch.testing.assert_close(network.train()(data).x, wanted, atol=1e-4, rtol=1e-4)

    data.node_encodings = other = torch.rand_like(columns)
    wanted = torch.cat([data.x, (other - mean) / (columns.var(0) + 1e-5).sqrt()], dim=1)
    torch.testing.assert_close(network.eval()(data).x, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "read"),
    [
        ({}, False),
        ({"dataset.edge_encoder": True, "dataset.edge_encoder_name": "LinearEdge"}, True),
        ({"model.type": "dgtat"}, True),
    ],
)
def test_rrwp_neither_hides_nor_reveals_the_edges_own_features(settings, read):
    dataset = one_graph()
    dataset.graphs[0].edge_attr = torch.rand(dataset.graphs[0].num_edges)
    network, data = prepared(config("gatv2", **settings, **RRWP), dataset)
    network.network = torch.nn.Identity()
    columns = [data.edge_attr[:, None]] * read + [data.edge_encodings]
    assert network(data).edge_attr.equal(torch.cat(columns, dim=1))


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_sparse_features_stay_sparse_under_stacking():
    x, columns = torch.randn(20, 3).relu() * (torch.arange(20) % 3 > 0)[:, None], torch.randn(20, 2)
    out = append_columns(x.to_sparse_csr(), columns)
    assert out.layout == torch.sparse_csr
    assert out.to_dense().equal(torch.cat([x, columns], dim=1))


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        *((model, RRWP, "Leave rrwp out") for model in EDGE_BLIND),
        ("gps", GPS | RRWP | {"gt.layer_type": "GCN+Transformer"}, "read none.*GINE"),
        ("gps", RRWP | {"model.type": "GPSModel"}, "read none.*GINE"),  # gt.layer_type is not set
        *((model, {"gt.n_heads": 3}, "3 must divide") for model in [*READ_EDGES, "nagphormer"]),
        ("tokengt", {"dgtat.tokengt.attention": "performer", "gt.attn_dropout": 0.1}, "Performer"),
    ],
)
def test_what_cannot_work_is_refused_without_data(model, settings, message):
    with pytest.raises(InputError, match=message):
        config(model, **settings)


@pytest.mark.parametrize("model", ["gcnii", "nagphormer"])
def test_node_models_refuse_graph_labels_and_categories(model):
    with pytest.raises(InputError, match="labels graphs"):
        pipeline.build_model(config(model), molecules())
    with pytest.raises(InputError, match="are categories"):
        pipeline.build_model(config(model), replace(molecules(), level="node"))


def test_dense_models_are_refused_on_a_large_graph(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda device: 8e9)
    large = one_graph(20_000, 40_000)
    for cfg in (config("graphormer"), config("tokengt", **{"gt.attn_dropout": 0.1})):
        with pytest.raises(TooLarge, match="GB of memory"):
            check_memory(cfg, large)
    for model in {*EDGE_BLIND, *READ_EDGES} - {"graphormer"}:
        check_memory(config(model), large)


def test_performer_starts_from_a_softmax_checkpoint(tmp_path):
    dataset, cfg = molecules(), config("tokengt", out_dir=str(tmp_path), **TYPED)
    cfg.optim.max_epoch = 1
    path = pipeline.train(cfg, dataset, name="softmax") / "0" / "ckpt" / "best.ckpt"
    cfg.dgtat.tokengt.update(attention="performer", start_from=str(path))
    weights = pipeline.build_model(cfg, dataset).state_dict()
    saved = torch.load(path, weights_only=True)["model_state"]
    assert saved.keys() < weights.keys()
    assert all(weights[name].equal(value) for name, value in saved.items())

    cfg.gt.layers = 3
    with pytest.raises(InputError, match="does not fit"):
        pipeline.build_model(cfg, dataset)
    cfg.dgtat.tokengt.start_from = str(tmp_path / "none.ckpt")
    with pytest.raises(InputError, match="not a file"):
        pipeline.build_model(cfg, dataset)


HARDER_GRAPHS = ["airports-usa", "airports-brazil", "squirrel-filtered", "minesweeper", "tolokers"]


@pytest.mark.parametrize("model", ["gcn", "sage", "gat", "sgformer", "polynormer", "exphormer"])
def test_a_rival_has_configs_for_the_harder_graphs_and_trains(model, tmp_path):
    files = [CONFIGS / model / f"{name}.yaml" for name in HARDER_GRAPHS]
    assert {load_config(file).model.type for file in files} == {f"dgtat_{model}"}
    brief = ["model.type", f"dgtat_{model}", "optim.max_epoch", 2, "num_threads", 1]
    cfg = load_config("configs/dgtat/own.yaml", [*brief, "out_dir", tmp_path])
    assert (pipeline.train(cfg, one_graph(), name=model) / "agg/test/best.json").is_file()


def test_attention_over_one_graph_refuses_a_collection():
    dataset = replace(one_graph(), graphs=[one_graph().graphs[0]] * 2)
    with pytest.raises(InputError, match="attends over one graph, but words has 2"):
        pipeline.build_model(config("exphormer"), dataset)


@pytest.mark.parametrize("model", ["graphormer", "nagphormer"])
def test_input_dropout_hides_the_features_in_training_alone(model):
    dataset, key = one_graph(), f"dgtat.{model}.input_dropout"
    plain, data = prepared(config(model, **{"gt.dropout": 0}), dataset)
    dropping, _ = prepared(config(model, **{"gt.dropout": 0, key: 1}), dataset)
    dropping.load_state_dict(plain.state_dict())
    blank = copy(data)
    blank.x = torch.zeros(data.x.shape)

    assert not torch.allclose(plain.train()(data), plain(blank))
    torch.testing.assert_close(dropping.train()(data), plain(blank))
    torch.testing.assert_close(dropping.eval()(data), plain.eval()(data))


@pytest.mark.parametrize("model", ["dgtat", "dgtat_gcn"])
@pytest.mark.parametrize("named", [False, True])
def test_the_block_drops_features_whether_or_not_their_linear_map_is_named(model, named):
    settings = {"model.type": model, "gt.dropout": 0, "dgtat.block.input_dropout": 1}
    settings |= {"dataset.node_encoder": named, "dataset.node_encoder_name": "LinearNode"}
    network, data = prepared(config("gcn", **settings), one_graph())
    blank = copy(data)
    blank.x = torch.zeros(data.x.shape)

    torch.testing.assert_close(network.train()(data), network(blank))
    assert not torch.allclose(network.eval()(data), network(blank))


@pytest.mark.parametrize(
    ("model", "key"),
    [
        ("dgtat", "dgtat.block.input_dropout"),
        ("dgtat_gcn", "dgtat.block.input_dropout"),
        ("dgtat_graphormer", "dgtat.graphormer.input_dropout"),
    ],
)
@pytest.mark.parametrize("stacked", [[], ["rwse"]])
def test_dropout_of_category_ids_gets_a_warning_unless_they_become_numbers(
    caplog, model, key, stacked
):
    settings = TYPED | {"model.type": model, key: 0.5, "dgtat.stack.encodings": stacked}
    checked_model(config("gcn", **settings), molecules())
    assert (key in caplog.text) == (not stacked)


@pytest.mark.parametrize("model", ["dgtat", "dgtat_gcn", "dgtat_tokengt", "dgtat_sat"])
def test_a_composed_encoder_is_refused_with_the_way_to_stack_its_encodings(model):
    with pytest.raises(InputError, match=r"TypeDictNode\+RWSE\. .* dgtat\.stack\.encodings"):
        model_spec(cfg := load_config(CONFIGS / "gps/zinc.yaml", ["model.type", model])).check(cfg)
