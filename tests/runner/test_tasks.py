import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym.loaders.datasets import synthetic
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.runner import pipeline
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.predict import predict
from graphgps_dgtat.runner.saved import open_run


def config(out_dir, keys):
    words = f"dataset.task graph num_threads 1 optim.scheduler none {keys}".split()
    return load_config(None, [*words, "out_dir", str(out_dir)])


CONTACT = (
    "dataset.format OGB dataset.name PCQM4Mv2Contact-shuffle dataset.task_type classification "
    "dataset.node_encoder True dataset.edge_encoder True "
    "dataset.resample_negative True optim.max_epoch 2"
)


def test_dgtat_predicts_links_and_a_table_of_them_is_refused(tmp_path):
    cfg = config(tmp_path, f"{CONTACT} metric_best mrr_filt")
    folder = pipeline.train(cfg, dataset := synthetic(cfg), name="links")
    (record,) = read_records(folder)
    test = record["scores"]["test"]
    assert record["metric"] == "mrr_filt"
    assert 0 < test["mrr"] <= test["mrr_filt"] <= test["mrr_filt_self"] <= 1
    with pytest.raises(InputError, match="link task, for which there is no table"):
        predict(open_run(folder), dataset)


@pytest.mark.parametrize("wrong", ["model.edge_decoding concat", "dgtat.train.consistency 1.0"])
def test_what_does_not_fit_links_is_refused_by_key(tmp_path, wrong):
    with pytest.raises(InputError, match=wrong.split()[0]):
        cfg = config(tmp_path, f"{CONTACT} {wrong}")
        pipeline.train(cfg, synthetic(cfg), name="links")


def test_pcqm4mv2_inference_scores_one_part_and_writes_the_other_two(tmp_path):
    data = "dataset.format OGB dataset.name PCQM4Mv2-inference dataset.node_encoder True"
    with pytest.raises(InputError, match=r"both train\.mode and dataset\.name"):
        config(tmp_path, data)
    cfg = config(tmp_path, f"{data} train.mode PCQM4Mv2-inference model.type dgtat_mlp")
    dataset = synthetic(cfg)
    for graph in dataset.graphs[4:]:
        graph.y.fill_(torch.nan)
    folder = pipeline.train(cfg, dataset, name="lsc")
    answers = predict(open_run(folder), dataset).output[:, 0]
    for part, rows in ("test-dev", [4, 5]), ("test-challenge", [6, 7]):
        written = np.load(folder / f"0/y_pred_pcqm4m-v2_{part}.npz")["y_pred"]
        torch.testing.assert_close(torch.from_numpy(written), answers[rows])
    errors = [abs(graph.y.item() - answers[at]) for at, graph in enumerate(dataset.graphs[:4])]
    assert read_records(folder)[0]["scores"]["val"]["mae"] == pytest.approx(np.mean(errors), 1e-3)


@pytest.mark.parametrize(
    ("keys", "scores"),
    [
        (f"{CONTACT} gnn.head inductive_edge", {"mrr", "hits@10_filt_self"}),
        (
            "dataset.format OGB dataset.name ogbg-code2 dataset.task_type subtoken_prediction "
            "dataset.node_encoder True dataset.node_encoder_name ASTNode dataset.edge_encoder True "
            "dataset.edge_encoder_name ASTEdge gnn.head ogb_code_graph optim.max_epoch 2",
            {"f1", "precision", "recall"},
        ),
    ],
    ids=["links", "sequences"],
)
def test_graphgps_heads_are_trained_and_scored(tmp_path, keys, scores):
    model = "model.type GPSModel gt.layer_type GINE+Transformer gt.layers 1 gt.dim_hidden 16"
    cfg = config(tmp_path, f"{keys} {model} train.eval_smoothing_metrics True")
    (record,) = read_records(pipeline.train(cfg, synthetic(cfg), name="gps"))
    assert all(record["scores"]["test"][name] >= 0 for name in {*scores, "dirichlet", "mad"})


def test_the_weighted_loss_learns_from_one_graph_at_a_time(tmp_path):
    y, edges = (torch.arange(100) % 10 == 0).long(), torch.tensor([[0, 1], [1, 0]])
    graphs = [Data(torch.randn(2, 3) / 4 + label, edges, y=label[None]) for label in y]
    split = Split(*torch.arange(100).split([60, 20, 20]))
    keys = "model.loss_fun weighted_cross_entropy train.batch_size 1 optim.max_epoch 2"
    cfg = config(
        tmp_path, f"{keys} model.type dgtat_mlp dataset.format Generated dataset.name demo"
    )
    folder = pipeline.train(
        cfg, Dataset("easy", graphs, "graph", "binary", 1, [split]), name="easy"
    )
    scores = read_records(folder)[0]["scores"]
    assert scores["train"]["loss"] > 0 and scores["test"]["auc"] == 1
