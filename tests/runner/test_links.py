"""Missing links and labelled edges, from the user's files to the table of answers."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from graphgps_dgtat import InputError
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data.pairs import keys_of
from graphgps_dgtat.runner import pipeline, training
from graphgps_dgtat.runner.config import load_config
from graphgps_dgtat.runner.dry_run import dry_run, synthetic_data

LINKS, OWN, NODES = "configs/dgtat/links.yaml", "configs/dgtat/own.yaml", 90
QUICK = ["dgtat.train.alternatives", [], "num_threads", 1]
NAMES = (f"data{number}" for number in itertools.count())


def tables(seed=0):
    """Six communities. An edge is bad if its amount is high or one of its ends is a crook."""
    random = np.random.default_rng(seed)
    i, j = np.triu_indices(NODES, 1)
    linked = random.random(len(i)) < np.where(i % 6 == j % 6, 0.6, 0.01)
    i, j, amount = i[linked], j[linked], random.normal(size=linked.sum()).round(2)
    nodes = pd.DataFrame({"id": [f"n{at}" for at in range(NODES)], "age": random.random(NODES)})
    edges = pd.DataFrame({"source": nodes.id[i].array, "target": nodes.id[j].array})
    edges["amount"] = amount
    edges["split"] = random.permutation(np.resize(["train"] * 4 + ["val", "test"], len(i)))
    return nodes, edges, np.where((amount > 1) | (i % 7 == 0) | (j % 7 == 0), "bad", "good")


def write(nodes, edges):
    (folder := Path(next(NAMES))).mkdir()
    for name, table in ("nodes", nodes), ("edges", edges):
        if table is not None:
            table.to_csv(folder / f"{name}.csv", index=False)
    return folder.resolve()


def rearranged(table):
    table = table.sample(frac=1, random_state=0)
    if "source" in table:
        table.iloc[::2, :2] = table.iloc[::2, 1::-1].to_numpy()
    return table


def train(config, path, *overrides, epochs=2):
    overrides = ["dataset.name", path, "optim.max_epoch", epochs, *QUICK, *overrides]
    return pipeline.train_from_file(config, overrides).resolve()


def weights(run):
    state = torch.load(run / "0/ckpt/best.ckpt", weights_only=True)["model_state"]
    return torch.cat([value.flatten().double() for value in state.values()])


def record(run):
    return json.loads((run / "0/record.json").read_text())


def predict(run, *options):
    assert main(["predict", str(run), "--out", "out.csv", "--overwrite", *map(str, options)]) == 0
    return pd.read_csv("out.csv")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    nodes, edges, labels = tables()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("links"))
        return {
            "links": train(LINKS, write(nodes, edges)),
            "edges": train(OWN, write(nodes, edges.assign(label=labels)), epochs=40),
        }


def test_links_are_learned_and_scored_beside_a_heuristic(runs):
    found = record(runs["links"])
    assert found["scores"]["test"].keys() >= {"auc", "ap", "mrr", "hits@100"}
    assert min(found["scores"]["test"]["auc"], found["baseline"]["scores"]["test"]["auc"]) > 0.8
    assert found["split"]["unit"] == "links, against as many random non-links"
    assert found["split"]["sizes"] == tables()[1].split.value_counts().to_dict()


def test_moved_test_links_and_the_order_of_rows_change_no_weight_and_no_answer(runs):
    nodes, edges, _ = tables()
    other = tables(1)[1].assign(split="test", amount=1e6)  # some repeat a training link
    run = train(
        LINKS, write(*map(rearranged, (nodes, pd.concat([edges[edges.split != "test"], other]))))
    )
    assert weights(run).equal(weights(runs["links"]))
    assert predict(run).equals(predict(runs["links"]))
    before, after = record(runs["links"])["scores"], record(run)["scores"]
    assert [part for part in before if before[part]["loss"] != after[part]["loss"]] == ["test"]


def batches(config, path, *overrides):
    cfg = load_config(config, ["dataset.name", path, *overrides])
    dataset = pipeline.load_dataset(cfg)
    split = pipeline.plan_run(cfg, dataset, 0).split
    dataset = pipeline.model_inputs(cfg, dataset.fitted(split))
    sources = training.make_sources(cfg, dataset, split, 0)
    keys = keys_of(dataset.graphs[0].edge_index_labeled)
    return sources, {part: set(keys[rows].tolist()) for part, rows in split.parts.items()}


def asked(batch, label):
    return set(keys_of(batch.data.edge_index_labeled[:, batch.data.y == label]).tolist())


@pytest.mark.parametrize("directed", [False, True])
def test_a_step_is_shown_the_training_links_but_for_its_own(directed):
    edges = tables()[1].drop(columns="split")
    path = write(None, pd.concat([edges, rearranged(edges)[:50]]))
    sources, parts = batches(LINKS, path, "dgtat.table.directed", directed)
    steps = list(sources["train"](0))
    assert len(steps) == 10 and set().union(*(asked(step, 1) for step in steps)) == parts["train"]
    for part, source in sources.items():
        for batch in source(0):
            shown = set(keys_of(batch.data.edge_index).tolist())
            assert shown == parts["train"] - asked(batch, 1)
            assert len(batch.data.dgtat_rrwp) == batch.data.num_edges
            assert len(asked(batch, 0)) == len(asked(batch, 1))
            assert not asked(batch, 0) & (parts["train"] | parts[part])


@pytest.mark.parametrize("key", [None, "resample_disjoint", "resample_negative"])
def test_graphgyms_keys_decide_the_shares_and_what_is_drawn_anew(key):
    values = {"edge_train_mode": "disjoint", "edge_message_ratio": 0.7}
    values |= {name: name == key for name in ("resample_disjoint", "resample_negative")}
    values["edge_negative_sampling_ratio"] = 3
    overrides = [word for name, value in values.items() for word in (f"dataset.{name}", value)]
    sources, parts = batches(LINKS, write(*tables()[:2]), *overrides)
    (first,), (second,) = (sources["train"](epoch) for epoch in (0, 1))
    assert len(asked(first, 0)) == 3 * len(asked(first, 1)) == 3 * round(0.3 * len(parts["train"]))
    assert (asked(first, 1) != asked(second, 1)) == (key == "resample_disjoint")
    assert (asked(first, 0) != asked(second, 0)) == (key == "resample_negative")


def test_links_are_split_by_their_first_time():
    nodes, edges, _ = tables()
    edges = edges.drop(columns="split").assign(year=np.arange(len(edges)))
    path = write(nodes, pd.concat([edges, edges[:20].assign(year=9999)]))
    _, parts = batches(LINKS, path, "dgtat.table.time", "year")
    ends = edges[["source", "target"]].map(lambda name: int(name[1:])).to_numpy()
    assert parts["test"] == set(keys_of(torch.tensor(ends.T))[-len(parts["test"]) :].tolist())


def test_top_lists_the_best_of_all_unlinked_pairs_as_pairs_scores_them(runs):
    nodes, edges, _ = tables()
    asked = nodes[["id"]].merge(nodes[["id"]], how="cross").sample(frac=1, random_state=0)
    asked.set_axis(["source", "target"], axis=1).to_csv("pairs.csv", index=False)
    scored = predict(runs["links"], "--pairs", "pairs.csv")
    assert scored[["source", "target"]].to_numpy().tolist() == asked.to_numpy().tolist()
    p = scored.pivot(index="source", columns="target", values="p")
    np.testing.assert_allclose(p, p.T, atol=1e-6)
    known = edges[edges.split == "train"]
    assert np.mean([p.loc[pair] for pair in zip(known.source, known.target, strict=True)]) > 0.6
    for one, other in zip(known.source, known.target, strict=True):
        p.loc[one, other] = p.loc[other, one] = 0
    for node, rows in predict(runs["links"], "--top", 3).groupby("source"):
        assert rows["rank"].tolist() == [1, 2, 3]
        np.testing.assert_allclose(rows.p, p.loc[node].nlargest(3), atol=1e-6)
        np.testing.assert_allclose(rows.p, p.loc[node, rows.target], atol=1e-6)


def test_edge_labels_need_no_key_and_are_learned_from_features_and_known_labels(runs):
    _, edges, labels = tables()
    table = predict(runs["edges"])
    assert table[["source", "target", "split"]].equals(edges[["source", "target", "split"]])
    assert table.label.tolist() == labels.tolist()
    test = table[table.split == "test"]
    auc = roc_auc_score(test.label == "good", test.p_good)
    found = record(runs["edges"])
    assert auc == pytest.approx(found["scores"]["test"]["auc"], abs=1e-4)
    assert auc > 0.85 and auc > found["baseline"]["scores"]["test"]["auc"] > 0.6


def test_test_labels_and_the_order_of_edges_change_no_weight(runs):
    nodes, edges, labels = tables()
    edges["label"] = np.where(edges.split == "test", "bad", labels)
    run = train(OWN, write(rearranged(nodes), rearranged(edges)), epochs=40)
    assert weights(run).equal(weights(runs["edges"]))
    assert predict(run).p_good.tolist() == rearranged(predict(runs["edges"])).p_good.tolist()


def test_an_edge_sees_neither_its_own_label_nor_that_of_its_reverse(runs):
    nodes, edges, labels = tables()
    edges["label"] = labels
    row = edges[edges.split == "train"][:1]
    reverse = row.rename(columns={"source": "target", "target": "source"})
    answers = []
    for label in "good", "bad":
        edges.loc[row.index, "label"] = label
        path = write(nodes, pd.concat([edges, reverse.assign(label=label, split="")]))
        answers.append(predict(runs["edges"], "--data", path).p_good)
    changed = answers[0] != answers[1]
    assert changed.any() and not changed.iloc[[row.index[0], -1]].any()


@pytest.mark.parametrize("kind", ["classes", "amounts", "flags"])
def test_other_kinds_of_labels_on_directed_edges_of_a_lone_file(kind):
    edges = tables()[1].drop(columns="split")
    edges = pd.concat([edges, rearranged(edges)[:40]])
    labels = {
        "classes": {"label": np.array(list("abc"))[np.arange(len(edges)) % 3]},
        "amounts": {"label": 100 + edges.amount**2},
        "flags": {"label_a": 1 * (edges.amount > 0), "label_b": 1 * (edges.amount > 1)},
    }
    path = write(None, edges.assign(**labels[kind])) / "edges.csv"
    table = predict(train(LINKS, path, "dataset.task", "edge", "dgtat.table.directed", True))
    assert len(table) == len(edges) and table.filter(like="prediction").notna().all(axis=None)
    pairs = [frozenset(ends) for ends in zip(table.source, table.target, strict=True)]
    assert (table.split.groupby(pd.factorize(pd.Series(pairs))[0]).nunique() == 1).all()


def test_links_of_an_npz_file_without_labels():
    ends = tables()[1][["source", "target"]].map(lambda name: int(name[1:])).to_numpy()
    np.savez("graph.npz", edges=ends)
    _, parts = batches(LINKS, "graph.npz")
    assert set().union(*parts.values()) == set(keys_of(torch.tensor(ends.T)).tolist())


@pytest.mark.parametrize(
    ("overrides", "head"),
    [
        ("model.type dgtat_gcn", "PairHead"),
        ("model.type GPSModel gt.layer_type GCN+DGTAT gnn.layers_pre_mp 1", "PairHead"),
        ("model.edge_decoding cosine_similarity", "BatchPairHead"),
        ("model.type gnn", "BatchPairHead"),
        ("model.type gnn model.edge_decoding concat", "BatchPairHead"),
        ("model.type gnn gnn.head pair", "PairHead"),
    ],
)
def test_any_model_takes_a_step_on_a_node_benchmark_with_either_head(overrides, head):
    data = "dataset.format PyG-Airports dataset.name usa"
    cfg = load_config(LINKS, f"{data} {overrides}".split())
    sample = synthetic_data(cfg)
    assert dry_run(cfg, sample) and type(pipeline.build_model(cfg, sample).head).__name__ == head


@pytest.mark.parametrize(
    ("ends", "overrides", "message"),
    [
        (list(itertools.combinations(range(6), 2)), [], "Every two nodes"),
        ([(0, 1), (1, 2), (2, 1), (3, 3)], [], "only 2 link"),
        ([(0, at) for at in range(30)], ["dataset.task", "edge"], "has no column 'label'"),
        ([(0, at) for at in range(30)], ["model.edge_decoding", "sum"], "use dot, cosine"),
    ],
)
def test_what_cannot_be_learned_is_refused_before_a_folder_is_made(ends, overrides, message):
    with pytest.raises(InputError, match=message):
        train(LINKS, write(None, pd.DataFrame(ends, columns=["source", "target"])), *overrides)
    assert not Path("results").exists()


@pytest.mark.parametrize("values", [(0, 1), (False, True), ("no", "yes")])
def test_rows_that_may_be_marked_as_non_links_are_not_taken_for_links(values):
    edges = pd.DataFrame({"source": range(40), "target": range(1, 41), "label": values * 20})
    path = write(None, edges)
    with pytest.raises(InputError, match=r"says yes or no.*dgtat.table.ignore label"):
        train(LINKS, path)
    assert record(train(LINKS, path, "dgtat.table.ignore", "label"))["data"]["task"] == "link_pred"


@pytest.mark.parametrize(
    ("run", "command", "message"),
    [
        ("links", "predict --pairs pairs.csv", "line 3: target 'n900' is not among the 90 ids"),
        ("links", "predict --pairs absent.csv", "not a file"),
        ("links", "predict --top 0", "at least 1"),
        ("links", "explain --node n1", "links or edges"),
        ("edges", "predict --top 3", "need a model of links"),
    ],
)
def test_bad_questions_are_refused(runs, capsys, run, command, message):
    Path("pairs.csv").write_text("source,target\nn1,n2\nn3,n900\n")
    name, *options = command.split()
    assert main([name, str(runs[run]), *options]) and message in capsys.readouterr().err
