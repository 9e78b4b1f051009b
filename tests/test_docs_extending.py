"""The examples of docs/extending.md, beyond the commands that test_docs_commands.py runs."""

import re
import sys
from importlib import import_module

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat import DGTAT, AddDGTATEncodings, AttentionOptions, InputError
from graphgps_dgtat.data.own.pyg import from_pyg
from graphgps_dgtat.files import cache_root
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.graphgym.networks.stacked import with_stacked
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run
from graphgps_dgtat.runner.training import make_sources

pytestmark = pytest.mark.usefixtures("example_modules")

DEMO = "configs/dgtat/demo.yaml"


def star(leaves, **fields):
    out = torch.stack([torch.zeros(leaves, dtype=torch.long), torch.arange(1, leaves + 1)])
    return Data(x=torch.ones(leaves + 1, 1), edge_index=torch.cat([out, out.flip(0)], 1), **fields)


def test_the_encoding_solves_pageranks_equation():
    rank = import_module("pagerank").AddPageRank(0.5)(star(4)).pagerank
    # hub = 0.5 + 0.5 · 4 · leaf, and leaf = 0.5 + 0.5 · hub / 4
    torch.testing.assert_close(rank, torch.tensor([[2.0], *[[0.75]] * 4]))


def test_the_model_learns_what_only_its_cached_encoding_shows():
    import_module("ranked")
    sizes = [1, 8] * 15
    dataset = from_pyg([star(leaves, y=torch.tensor([leaves // 8])) for leaves in sizes])
    settings = ["model.type", "ranked", "optim.max_epoch", 8, "dgtat.train.select_by", "loss"]
    folder = pipeline.train(load_config(DEMO, settings), dataset, name="stars")
    answers = predict(open_run(folder), dataset).output[:, 0] > 0
    assert answers.tolist() == [leaves == 8 for leaves in sizes]
    assert list(cache_root().glob("encodings/*/AddPageRank-*.pt"))


def test_the_model_takes_stacked_encodings_once_wrapped_and_no_batches_of_nodes():
    import_module("ranked")
    schema.MODELS["ranked"] = with_stacked(schema.MODELS["ranked"])
    settings = ["model.type", "ranked", "optim.max_epoch", 1]
    plain, stacked = (
        read_records(pipeline.train_from_file(DEMO, [*settings, *more]))[0]["parameters"]
        for more in ([], ["dgtat.stack.encodings", "rwse"])
    )
    assert stacked > plain
    with pytest.raises(InputError, match=r"not model\.type ranked"):
        load_config(DEMO, [*settings, "train.sampler", "neighbor"])


def test_the_sampler_is_asked_in_each_layer_and_stays_within_each_graph():
    anywhere, tables = import_module("anywhere").anywhere, []

    def watched(affinity, topology, count):
        tables.append(anywhere(affinity, topology, count))
        return tables[-1]

    batch = Batch.from_data_list([AddDGTATEncodings(k=3)(star(leaves)) for leaves in (3, 9)])
    DGTAT(1, 8, 2, 2, k=3, attention=AttentionOptions(sampler=watched))(batch)
    homes = batch.batch[:, None].expand(-1, 3)
    assert [batch.batch[table].equal(homes) for table in tables] == [True, True]


def test_the_model_inside_the_package(monkeypatch, pytestconfig):
    for folder, name in (("encodings", "pagerank"), ("models", "ranked")):
        monkeypatch.setitem(sys.modules, f"graphgps_dgtat.{folder}.{name}", import_module(name))
    page, family = (pytestconfig.rootpath / "docs/extending.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"# graphgym/networks/ranked.py\n.*?(?=```)", page, re.DOTALL)[0], family)
    # What schema.py does with each of its families, on import.
    monkeypatch.setattr(schema, "KEYS", schema.KEYS | family["KEYS"])
    monkeypatch.setattr(schema, "IMPLEMENTED", schema.IMPLEMENTED | family["KEYS"])
    schema.MODELS.update(family["MODELS"])

    settings = ["model.type", "dgtat_ranked", "optim.max_epoch", 1, "dgtat.ranked.damping"]
    run = open_run(pipeline.train_from_file(DEMO, [*settings, 0]))
    assert pipeline.model_inputs(run.cfg, run.dataset()).graphs[0].pagerank.unique().tolist() == [1]
    with pytest.raises(InputError, match=r"at most 0\.99"):
        load_config(DEMO, [*settings, 1])


@pytest.mark.parametrize(
    "path",
    [
        "",
        "train.sampler neighbor",
        "model.type GPSModel gt.layer_type GCN+DGTAT gnn.layers_pre_mp 1",
        "model.type GPSModel gt.layer_type DGTAT+None gnn.layers_pre_mp 1",
        "model.type gnn gnn.layer_type dgtat",
    ],
)
def test_the_score_term_changes_the_outputs_of_every_path(path):
    kind = import_module("dot_product").DotProduct
    cfg = load_config(DEMO, ["dgtat.score_terms", "dot_product", *path.split()])
    dataset = datasets.load_dataset(cfg)
    model, split = pipeline.build_model(cfg, dataset).eval(), dataset.splits[0]
    (batch, *_) = make_sources(cfg, pipeline.model_inputs(cfg, dataset), split, 0)["val"](0)
    terms = [module for module in model.modules() if isinstance(module, kind)]
    with_term = model(batch.data)
    with_term.square().sum().backward()
    assert terms and all(term.query_and_key.weight.grad.any() for term in terms)
    for term in terms:
        term.per_pair = lambda nodes, pairs: torch.zeros(len(pairs.source))
    assert not torch.allclose(model(batch.data), with_term, atol=1e-6)


def test_a_term_that_is_not_registered_is_refused():
    with pytest.raises(InputError, match="names dot_product, which is not registered"):
        load_config(DEMO, ["dgtat.score_terms", "dot_product"])
