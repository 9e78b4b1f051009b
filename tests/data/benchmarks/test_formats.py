"""Each reader, on small files in its publisher's format."""

import gzip
import pickle
import sys
import tarfile
from collections import defaultdict

import numpy as np
import pytest
import scipy.sparse
import torch

from graphgps_dgtat.data.benchmarks import open_graph
from graphgps_dgtat.data.benchmarks.catalog import CATALOG, find
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.objective import Objective

PARTS = ("train", "val", "test")


def write(folder, files):
    for name, value in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(value, str):
            path.write_bytes(gzip.compress(value.encode()) if ".gz" in name else value.encode())
        elif name.endswith(".pt"):
            torch.save(value, path)
        else:
            path.write_bytes(pickle.dumps(value))


def write_ogb(folder, split, tables):
    write(folder, {f"raw/{name}.csv.gz": text for name, text in tables.items()})
    parts = {"train": "0\n", "valid": "2\n", "test": "1\n"}
    write(folder, {f"split/{split}/{part}.csv.gz": text for part, text in parts.items()})


def load(root, format, name):
    check_dataset(dataset := find(format, name).load(root))
    return dataset


def parts(dataset):
    (split,) = dataset.splits
    return [ids.tolist() for ids in (split.train, split.val, split.test)]


@pytest.fixture
def ogb(monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # no version check
    import ogb.graphproppred
    import ogb.nodeproppred

    return ogb


@pytest.mark.parametrize(
    "folder", ["Planetoid/CiteSeer", "Planetoid/citeseer", "CiteSeer/CiteSeer"]
)
def test_planetoid_places_its_test_nodes_and_leaves_gaps_unlabelled(tmp_path, folder):
    sparse, classes = scipy.sparse.csr_matrix, np.eye(3)
    files = {
        "allx": sparse(np.ones((502, 1))),
        "ally": classes[[0] * 502],
        "tx": sparse([[4.0], [2.0]]),
        "ty": classes[[1, 2]],
        "y": classes[[0, 0]],
        "graph": defaultdict(list, {0: [504, 504, 0], 504: [0]}),
        "test.index": "504\n502\n",
    }
    write(tmp_path / folder / "raw", {f"ind.citeseer.{k}": value for k, value in files.items()})
    dataset = load(tmp_path, "PyG-Planetoid", "Citeseer")
    (graph,) = dataset.graphs
    assert graph.x[502:, 0].tolist() == [2, 0, 4] and graph.y[502:].tolist() == [2, -1, 1]
    assert graph.edge_index.tolist() == [[504, 0], [0, 504]]
    assert parts(dataset) == [[0, 1], list(range(2, 502)), [502, 504]]


def test_actor_lists_words_for_nodes_in_any_order(tmp_path, write_webkb):
    (tmp_path / "Actor").mkdir()
    raw = write_webkb(tmp_path, "film", labels=[0, 0, 0]).rename(tmp_path / "Actor/raw")
    write(raw, {"out1_node_feature_label.txt": "header\n2\t0,2\t1\n0\t1\t0\n1\t2,2\t2\n"})
    (graph,) = load(tmp_path, "PyG-Actor", "none").graphs
    assert graph.x.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 1]] and graph.y.tolist() == [0, 2, 1]


def test_zinc_takes_the_indexed_molecules_and_knows_a_partial_copy(tmp_path):
    def molecule(target):
        return {
            "atom_type": torch.tensor([3, 5], dtype=torch.int8),
            "bond_type": torch.tensor([[0, 2], [2, 0]], dtype=torch.int8),
            "logP_SA_cycle_normalized": torch.tensor([target]),
        }

    raw = tmp_path / "ZINC/raw"
    for at, part in enumerate(PARTS):
        molecules = [molecule(10.0 * at + i) for i in range(3)]
        write(raw, {f"{part}.pickle": molecules, f"{part}.index": "2,0\n"})
    subset = load(tmp_path, "PyG-ZINC", "subset")
    assert [graph.y.item() for graph in subset.graphs] == [2, 0, 12, 10, 22, 20]
    assert parts(subset) == [[0, 1], [2, 3], [4, 5]]
    assert subset.graphs[5].x.tolist() == [[3], [5]]
    assert subset.graphs[5].edge_attr.tolist() == [2, 2]
    assert len(load(tmp_path, "PyG-ZINC", "full").graphs) == 9
    write(raw, {"val.pickle": [molecule(0.0), None, molecule(2.0)]})
    with pytest.raises(InputError, match="only a part of ZINC"):
        load(tmp_path, "PyG-ZINC", "full")


def test_csl_has_no_features_and_five_stratified_folds(tmp_path):
    matrices = [scipy.sparse.coo_matrix([[1, 1, 0], [1, 0, 0], [0, 0, 0]])] * 10
    files = {
        "graphs_Kary_Deterministic_Graphs.pkl": matrices,
        "y_Kary_Deterministic_Graphs.pt": torch.arange(10) // 5,
    }
    write(tmp_path / "CSL/raw", files)  # GRIT's folder
    dataset = load(tmp_path, "PyG-GNNBenchmarkDataset", "CSL")
    assert dataset.graphs[9].x.shape == (3, 0)
    assert dataset.graphs[9].edge_index.tolist() == [[0, 1], [1, 0]]
    assert [(split.test // 5).tolist() for split in dataset.splits] == [[0, 1]] * 5


@pytest.mark.parametrize(
    ("name", "fields", "width", "outputs"),
    [
        ("MNIST", {"y": torch.tensor([9]), "pos": torch.ones(2, 2)}, 3, 10),
        ("CIFAR10", {"y": 9, "pos": torch.ones(2, 2), "edge_attr": torch.ones(1)}, 3, 10),
        ("PATTERN", {"y": torch.tensor([0, 1])}, 1, 1),
        ("CLUSTER", {"y": torch.tensor([5, 1])}, 1, 6),
    ],
)
def test_presplit_collections(tmp_path, name, fields, width, outputs):
    graph = {"x": torch.zeros(2, 1), "edge_index": torch.tensor([[0], [1]]), **fields}
    write(tmp_path, {f"GNNBenchmarkDataset/{name}/raw/{name}_v2.pt": [[graph] * 2, [graph], []]})
    dataset = load(tmp_path, "PyG-GNNBenchmarkDataset", name)
    assert dataset.graphs[2].x.tolist() == [[0, 1, 1][:width]] * 2
    assert dataset.outputs == outputs and parts(dataset) == [[0, 1], [2], []]


@pytest.mark.parametrize(("name", "folder"), [("functional", "func"), ("structural", "struct")])
def test_peptides_come_from_the_lrgb_folder(tmp_path, name, folder):
    x, bonds, edges = torch.ones(2, 9).long(), torch.ones(1, 3).long(), torch.tensor([[0], [1]])
    files = {f"{part}.pt": [(x, bonds, edges, torch.eye(3)[[i]])] for i, part in enumerate(PARTS)}
    write(tmp_path / f"LRGBDataset/peptides-{folder}/raw", files)
    dataset = load(tmp_path, "OGB", f"peptides-{name}")
    assert dataset.graphs[1].y.tolist() == [[0, 1, 0]] and parts(dataset) == [[0], [1], [2]]


def test_peptides_come_from_graphgps_smiles_too(tmp_path):
    pytest.importorskip("rdkit")
    table = 'smiles,labels\nC,"[1, 0]"\nCC,"[0, 1]"\nCCC,"[1, 1]"\n'
    files = {
        "raw/peptide_multi_class_dataset.csv.gz": table,
        "splits_random_stratified_peptide.pickle": dict(
            zip(PARTS, np.array([[2], [0], [1]]), strict=True)
        ),
    }
    write(tmp_path / "peptides-functional", files)
    dataset = load(tmp_path, "OGB", "peptides-functional")
    assert (dataset.graphs[1].num_nodes, dataset.graphs[1].y.tolist()) == (2, [[0, 1]])
    assert parts(dataset) == [[2], [0], [1]]


@pytest.fixture
def pcqm_root(tmp_path, monkeypatch):
    monkeypatch.setattr(open_graph, "_HELD_OUT", 6)
    rows = "".join(f"{i},{'C' * (i + 1)},{i if i < 29 else ''}\n" for i in range(30))
    split = {"train": np.arange(26), "valid": np.arange(26, 29), "test-dev": np.array([29])}
    split["test-challenge"] = np.array([29])
    files = {"raw/data.csv.gz": f"idx,smiles,homolumogap\n{rows}", "split_dict.pt": split}
    write(tmp_path / "pcqm4m-v2", files)
    return tmp_path


@pytest.mark.parametrize(("name", "train", "val"), [("full", 20, 6), ("subset", 2, 2)])
def test_pcqm4mv2_is_divided_as_in_graphgps(pcqm_root, name, train, val):
    pytest.importorskip("rdkit")
    dataset = load(pcqm_root, "OGB", f"PCQM4Mv2-{name}")
    order = np.random.default_rng(42).permutation(26).tolist()
    targets = [[dataset.graphs[i].y.item() for i in ids] for ids in parts(dataset)]
    assert targets == [order[6 : 6 + train], order[:val], [26, 27, 28]]
    assert all(graph.num_nodes == graph.y.item() + 1 for graph in dataset.graphs)


def test_pcqm4mv2_for_inference_has_the_official_parts(pcqm_root):
    pytest.importorskip("rdkit")
    dataset = load(pcqm_root, "OGB", "PCQM4Mv2-inference")
    assert parts(dataset) == [[0, 1, 2], [3], [4]]
    assert dataset.graphs.y[:, 0].nan_to_num(-1).tolist() == [26, 27, 28, -1, -1]


def test_without_rdkit_the_message_says_what_to_install(pcqm_root, cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    monkeypatch.delitem(sys.modules, "graphgps_dgtat.data.atoms", raising=False)
    monkeypatch.delattr("graphgps_dgtat.data.atoms", raising=False)
    with pytest.raises(InputError, match="pip install rdkit"):
        load(pcqm_root, "OGB", "PCQM4Mv2-full")


MOLECULES = {
    "edge": "0,1\n0,1\n1,2\n",
    "num-node-list": "2\n1\n3\n",
    "num-edge-list": "1\n0\n2\n",
    "node-feat": "".join(f"{i},0\n" for i in range(6)),
    "edge-feat": "7,0\n8,0\n9,0\n",
}


@pytest.mark.parametrize(
    ("name", "text", "y"),
    [
        ("hiv", "1\n\n0\n", [1, -1, 0]),
        ("tox21", "1,\n,\n0,1\n", [[1, np.nan], [np.nan, np.nan], [0, 1]]),
        ("lipo", "0.5\n-1\n2\n", [[0.5], [-1], [2]]),
    ],
)
def test_ogb_molecules_with_missing_labels(tmp_path, name, text, y):
    write_ogb(tmp_path / f"ogbg_mol{name}", "scaffold", {**MOLECULES, "graph-label": text})
    dataset = load(tmp_path, "OGB", f"ogbg-mol{name}")
    torch.testing.assert_close(dataset.graphs.y, torch.tensor(y), equal_nan=True)
    last = dataset.graphs[2]
    assert last.edge_index.tolist() == [[0, 1, 1, 2], [1, 0, 2, 1]]
    assert last.edge_attr[:, 0].tolist() == [8, 8, 9, 9] and last.x[:, 0].tolist() == [3, 4, 5]
    assert parts(dataset) == [[0], [2], [1]]


def test_ogb_files_that_disagree_are_refused(tmp_path):
    write_ogb(tmp_path / "ogbg_molhiv", "scaffold", {**MOLECULES, "graph-label": "1\n0\n"})
    with pytest.raises(InputError, match="disagree"):
        load(tmp_path, "OGB", "ogbg-molhiv")


@pytest.mark.parametrize(
    ("name", "folder", "split", "labels", "width", "edges"),
    [
        ("arxiv", "arxiv", "time", "0\n2\n1\n", 2, 4),
        ("arxiv-structure", "arxiv", "time", "0\n2\n1\n", 0, 4),
        ("products", "products", "sales_ranking", "0\n2\n1\n", 2, 4),
        ("proteins", "proteins", "species", "0,1,1\n1,0,0\n1,1,0\n", 0, 4),
    ],
)
def test_ogb_node_sets(tmp_path, name, folder, split, labels, width, edges):
    tables = {"edge": "0,1\n1,2\n", "num-node-list": "3\n", "num-edge-list": "2\n"}
    tables |= {"node-label": labels, "node-feat": "1,0\n" * 3, "edge-feat": "0.5\n" * 2}
    write_ogb(tmp_path / f"ogbn_{folder}", split, tables)
    dataset = load(tmp_path, "OGB", f"ogbn-{name}")
    (graph,) = dataset.graphs
    assert (graph.x.shape, graph.x.dtype, graph.num_edges) == ((3, width), torch.float32, edges)
    assert dataset.outputs == 3 and dataset.transductive and graph.is_undirected()


def test_arxiv_is_undirected_and_a_mutual_citation_counts_once(tmp_path):
    tables = {"edge": "3,0\n1,2\n2,1\n3,1\n", "num-node-list": "4\n", "num-edge-list": "4\n"}
    tables |= {"node-label": "0\n1\n" * 2, "node-feat": "1,0\n" * 4}
    write_ogb(tmp_path / "ogbn_arxiv", "time", tables)
    for _ in ("parsed", "cached"):
        (graph,) = load(tmp_path, "OGB", "ogbn-arxiv").graphs
        assert graph.edge_index.tolist() == [[0, 1, 1, 2, 3, 3], [3, 2, 3, 1, 0, 1]]


@pytest.mark.parametrize(
    "name",
    [
        n
        for n in CATALOG["OGB"]
        if n[:8] in ("ogbg-mol", "ogbg-ppa", "ogbn-pro") or n == "ogbn-arxiv"
    ],
)
def test_scores_equal_those_of_ogbs_evaluator(ogb, name):
    evaluator = (ogb.graphproppred if "ogbg" in name else ogb.nodeproppred).Evaluator(name)
    benchmark, shape = find("OGB", name), (60, evaluator.num_tasks)
    output = torch.randn(shape).round(decimals=1)  # with ties
    y = torch.randn(shape) if benchmark.task == "regression" else torch.randint(2, shape).float()
    guess = output
    if benchmark.task == "multiclass":
        output = torch.randn(60, 2)
        guess = output.argmax(1, keepdim=True)
    if benchmark.task == "multilabel":
        y[:, 3:] = 0  # one class only, and so left out
        y[torch.rand(shape) < 0.2] = torch.nan
    (theirs,) = evaluator.eval({"y_true": y, "y_pred": guess}).values()
    target = y[:, 0].long() if benchmark.task in ("multiclass", "binary") else y
    ours = Objective(benchmark.task, metric=benchmark.metric).scores(output, target)
    assert ours[benchmark.metric] == pytest.approx(theirs, abs=1e-6)
    assert (evaluator.num_tasks > 1) == (benchmark.task == "multilabel")
    assert benchmark.task == "multiclass" or benchmark.form.outputs == evaluator.num_tasks


def test_ppa_has_one_kind_of_node_and_real_edge_features(tmp_path):
    tables = {**MOLECULES, "edge-feat": "0.5,1\n" * 3, "graph-label": "36\n0\n1\n"}
    write_ogb(tmp_path / "ogbg_ppa", "species", tables)
    dataset = load(tmp_path, "OGB", "ogbg-ppa")
    assert dataset.graphs[0].x.tolist() == [[0], [0]] and not dataset.graphs.x.is_floating_point()
    assert dataset.graphs[0].edge_attr.tolist() == [[0.5, 1]] * 2 and dataset.outputs == 37


def test_code2_gets_token_edges_and_a_vocabulary_from_training_names(tmp_path, monkeypatch):
    monkeypatch.setattr(open_graph, "_WORDS", 2)
    monkeypatch.setattr(open_graph, "_MAX_NODES", 3)
    tables = {
        "edge": "0,1\n0,2\n2,3\n",
        "num-node-list": "4\n1\n1\n",
        "num-edge-list": "3\n0\n0\n",
        "node-feat": "7,8\n" * 6,
        "node_depth": "0\n1\n1\n2\n0\n0\n",
        "node_is_attributed": "0\n1\n1\n1\n0\n1\n",
        "graph-label": "get x null x\nnan\nx a a a a get\n",
    }
    write_ogb(tmp_path / "ogbg_code2", "project", tables)
    dataset = open_graph.code2().load(tmp_path)
    check_dataset(dataset)
    tree = dataset.graphs[0]
    assert tree.x.tolist() == [[7, 8, 0], [7, 8, 1], [7, 8, 1]]
    assert tree.edge_index.tolist() == [[0, 0, 1, 2, 1, 2], [1, 2, 0, 0, 2, 1]]
    assert tree.edge_attr.T.tolist() == [[0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 0, 1]]
    assert dataset.outputs == 4  # x, get, any other word, the end
    assert dataset.graphs.y.tolist() == [[1, 0, 4, 0, 3, 3], [5, 3, 3, 3, 3, 3], [0, 6, 6, 6, 6, 1]]


def test_contacts_stay_with_their_molecule_and_within_it(tmp_path):
    def molecule(pairs):
        x, bonds, edges = torch.ones(3, 9).long(), torch.ones(1, 3).long(), torch.tensor([[0], [1]])
        return x, bonds, edges, torch.tensor(pairs).T, torch.ones(len(pairs)).int()

    raw, pairs = tmp_path / "LRGBDataset/pcqm-contact/raw", [[[0, 2], [2, 0]], [[1, 2]], [[2, 1]]]
    write(raw, {f"{part}.pt": [molecule(own)] for part, own in zip(PARTS, pairs, strict=True)})
    for _ in range(2):  # read, then cached
        graphs = load(tmp_path, "OGB", "PCQM4Mv2Contact-shuffle").graphs
        assert [graph.edge_index_labeled.T.tolist() for graph in graphs] == pairs
        assert [graph.y.tolist() for graph in graphs] == [[1, 1], [1], [1]]
    write(raw, {"test.pt": [molecule([[0, 3]])]})
    with pytest.raises(InputError, match="graph 2: edge_index_labeled"):
        load(tmp_path, "OGB", "PCQM4Mv2Contact-shuffle")


@pytest.mark.parametrize(
    ("source", "folder", "compactness", "labels", "outputs"),
    [
        ("VOC", "VOCSuperpixels/slic_compactness_10/edge_wt_region_boundary", 10, [12, 20], 21),
        ("COCO", "LRGBDataset/coco-sp", 30, [13, 90], 81),
    ],
)
def test_superpixels(tmp_path, source, folder, compactness, labels, outputs):
    picture = torch.ones(2, 14).double(), torch.ones(1, 2), torch.tensor([[0], [1]]), labels
    write(tmp_path / folder / "raw", {f"{part}.pickle": [picture] for part in PARTS})
    names = f"PyG-{source}Superpixels", "edge_wt_region_boundary"
    check_dataset(dataset := find(*names, compactness).load(tmp_path))
    assert dataset.graphs[2].y.tolist() == [12, outputs - 1] and dataset.outputs == outputs
    assert not find(*names, 40 - compactness).at_hand(tmp_path)


def test_tu_graphs_without_labels_get_ones_and_the_last_may_lack_edges(tmp_path):
    tables = {"A": "1, 2\n2, 1\n", "graph_indicator": "1\n1\n2\n", "graph_labels": "1\n-1\n"}
    write(
        tmp_path / "TUDataset/IMDB-BINARY/raw", {f"IMDB-BINARY_{k}.txt": tables[k] for k in tables}
    )
    first, last = load(tmp_path, "PyG-TUDataset", "IMDB-BINARY").graphs
    assert (first.x.tolist(), first.num_edges, first.y.item()) == ([[1], [1]], 2, 1)
    assert (last.x.tolist(), last.num_edges, last.y.item()) == ([[1]], 0, 0)


def test_malnet_is_read_from_its_folder_or_its_archive(tmp_path):
    raw, names = tmp_path / "MalNetTiny/raw", ["trojan/a/X", "adware/b/Y", "benign/benign/Z"]
    text = "#\n" * 5 + "0\t3\n1\t1\n3\t4\n"  # nodes 1 and 2 have no neighbour
    for part, name in zip(PARTS, names, strict=True):
        write(raw, {f"split_info_tiny/type/{part}.txt": f"{name}\n"})
        write(raw, {f"malnet-graphs-tiny/{name}.edgelist": text})
    unpacked = load(tmp_path, "PyG-MalNetTiny", "LocalDegreeProfile")
    assert unpacked.graphs.y.tolist() == [4, 1, 2] and parts(unpacked) == [[0], [1], [2]]
    assert unpacked.graphs[2].edge_index.tolist() == [[0, 1], [1, 2]]
    assert unpacked.graphs[2].x[:, :2].tolist() == [[1, 1], [1, 0], [0, 0]]
    write(raw, {"malnet-graphs-tiny/trojan/a/X.edgelist": text + "4\t5\n"})
    assert load(tmp_path, "PyG-MalNetTiny", "LocalDegreeProfile").graphs[0].num_nodes == 4
    with tarfile.open(raw / "malnet-graphs-tiny.tar.gz", "w:gz") as archive:
        archive.add((raw / "malnet-graphs-tiny").rename(tmp_path / "moved"), "malnet-graphs-tiny")
    assert load(tmp_path, "PyG-MalNetTiny", "Constant").graphs[0].x.tolist() == [[1]] * 4


def large_graph(nodes):
    """A directed ring, float64 features, and three classes; the last node has none."""
    ids = np.arange(nodes)
    adjacency = scipy.sparse.csr_matrix((np.ones(nodes), (ids, (ids + 1) % nodes)))
    one_hot = np.eye(3)[ids % 3]
    one_hot[-1] = 0
    return adjacency, np.stack([5.0 + ids, np.ones(nodes)], axis=1), one_hot


def test_aminer_is_standardised_and_split_by_class(tmp_path):
    names = ("aminer.adj.sp.pkl", "aminer.features.pkl", "aminer.labels.pkl")
    write(tmp_path / "aminer", dict(zip(names, large_graph(200), strict=True)))
    (graph,) = load(tmp_path, "GRAND-plus", "AMiner-CS").graphs
    assert graph.x.mean(0).abs().max() < 1e-6
    assert graph.x.std(0, correction=0).tolist() == pytest.approx([1, 0])
    split = find("GRAND-plus", "AMiner-CS").draw_split(graph.y, 0)
    assert graph.y[split.train].bincount().tolist() == [20] * 3
    assert graph.y[split.val].bincount().tolist() == [30] * 3
    assert len(split.test) == 49


def test_amazon2m_keeps_its_features_and_is_split_regardless_of_class(tmp_path):
    adjacency, features, one_hot = large_graph(2400)
    (folder := tmp_path / "Amazon2M").mkdir()
    scipy.sparse.save_npz(folder / "Amazon2M_adj.npz", adjacency)
    np.save(folder / "Amazon2M_feat.npy", features)
    np.save(folder / "Amazon2M_labels.npy", one_hot)
    (graph,) = load(tmp_path, "GRAND-plus", "Amazon2M").graphs
    assert graph.x[1].tolist() == [6, 1] and graph.y[-2:].tolist() == [1, -1]
    assert graph.edge_index[:, -1].tolist() == [2399, 0]
    split = find("GRAND-plus", "Amazon2M").draw_split(graph.y, 7)
    assert split.train.tolist() == np.random.RandomState(7).choice(2399, 940, False).tolist()
    assert (len(split.val), len(split.test)) == (1410, 49)
    np.save(folder / "Amazon2M_feat.npy", features[1:])
    with pytest.raises(InputError, match="2399 rows of features, 2400 of labels"):
        load(tmp_path, "GRAND-plus", "Amazon2M")


def test_ogbs_link_sets_keep_their_split_and_their_non_links(tmp_path):
    folder = tmp_path / "ogbl_collab"
    write(folder, {"raw/num-node-list.csv.gz": "4\n", "raw/node-feat.csv.gz": "0.5,1\n" * 4})
    (folder / "split/time").mkdir(parents=True)
    for part, stored in {
        "train": {"edge": [[0, 1], [2, 1]], "year": [2001, 2002]},
        "valid": {"edge": [[0, 2]], "edge_neg": [[0, 3]]},
        "test": {"edge": [[2, 3]], "edge_neg": [[0, 3], [1, 3]]},
    }.items():
        torch.save({k: np.array(v) for k, v in stored.items()}, folder / f"split/time/{part}.pt")
    dataset = load(tmp_path, "OGB", "ogbl-collab")
    (graph,) = dataset.graphs
    assert parts(dataset) == [[0, 1], [2, 3], [4, 5, 6]] and dataset.metric == "hits@50"
    assert graph.y.tolist() == [1, 1, 1, 0, 1, 0, 0] and graph.x.shape == (4, 2)
    assert graph.edge_index_labeled.tolist() == [[0, 2, 0, 0, 2, 0, 1], [1, 1, 2, 3, 3, 3, 3]]
