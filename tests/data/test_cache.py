import errno
import importlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import pytest
import torch
from torch_geometric.data import Batch, Data

from graphgps_dgtat.data import cache
from graphgps_dgtat.data.cache import encode, fingerprint
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.packed import PackedGraphs
from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DGTAT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "encodings" / f"v{cache.FORMAT_VERSION}"


@pytest.fixture
def calls(monkeypatch):
    """The graphs that have been encoded afresh."""
    seen, compute = [], AddDGTATEncodings.compute

    def counted(self, data):
        seen.append(data)
        return compute(self, data)

    monkeypatch.setattr(AddDGTATEncodings, "compute", counted)
    return seen


def dataset_of(*sizes):
    graphs = [
        Data(torch.randn(n, 2), torch.randint(n, (2, 2 * n - 2)), y=torch.zeros(1), num_nodes=n)
        for n in sizes
    ]
    return Dataset("test", graphs, "graph", "regression", 1)


def changed(dataset, **attributes):
    return replace(dataset, graphs=[dataset.graphs[0].clone().update(attributes)])


def assert_encoded(found, dataset, *encodings):
    for graph, expected in zip(found.graphs, dataset.graphs, strict=True):
        for encoding in encodings or [AddDGTATEncodings()]:
            expected = encoding(expected)
        torch.testing.assert_close(graph.to_dict(), expected.to_dict(), rtol=0, atol=0)


@dataclass
class Shapely(Encoding):
    """Reads another encoding's field, and gives shapes that differ from graph to graph."""

    reads = ("dgtat_rwse",)

    def compute(self, data):
        return {"square": data.dgtat_rwse @ data.dgtat_rwse.T > 1, "total": data.dgtat_rwse.sum()}


@pytest.mark.parametrize("sizes", [[30], [1], [5, 1, 12]])
@pytest.mark.parametrize("eigenvectors", [0, 3])
def test_a_second_run_reads_what_the_transforms_give(sizes, eigenvectors, calls):
    dataset = dataset_of(*sizes)
    encodings = [AddDGTATEncodings(eigenvectors=eigenvectors), Shapely()]
    first, second = encode(dataset, encodings), encode(dataset, encodings)
    assert len(calls) == len(sizes)
    assert_encoded(first, dataset, *encodings)
    assert_encoded(second, dataset, *encodings)
    assert "dgtat_lap" not in dataset.graphs[0]


@pytest.mark.parametrize("rare_first", [True, False])
@pytest.mark.parametrize("settings", [{"eigenvectors": 0, "candidates": 0}, {"walk_length": 9}])
def test_a_packed_collection_gets_the_same_bits_in_batches(monkeypatch, settings, rare_first):
    monkeypatch.setattr(cache, "_BATCH_NODES", 80)
    dataset = dataset_of(5, 1, 30, 60, 2, 17, 30)
    packed = replace(dataset, graphs=PackedGraphs.join(dataset.graphs))
    encoding = AddDGTATEncodings(max_near=6, rare_first=rare_first, **settings)
    found = encode(packed, [encoding])
    assert isinstance(found.graphs, PackedGraphs)
    assert_encoded(found, dataset, encoding)
    assert_encoded(encode(packed, [encoding, Shapely()]), dataset, encoding, Shapely())


@pytest.mark.parametrize("labels", ["graph", "node", "pair"])
def test_a_packed_batch_is_that_of_pyg(labels):
    graphs = dataset_of(5, 1, 12, 3).graphs
    for graph in graphs:
        graph.edge_attr = torch.randn(graph.num_edges, 2)
        graph.y = torch.randn({"graph": 1, "node": graph.num_nodes, "pair": 2}[labels])
        if labels == "pair":
            graph.edge_index_labeled = torch.randint(graph.num_nodes, (2, 2))
    packed = PackedGraphs.join(graphs, node_labels=labels == "node")
    encoding, ids = AddDGTATEncodings(), [3, 1, 2, 3]
    ours = encode(Dataset("", packed, "graph", "regression", 1), [encoding]).graphs.batch(ids)
    theirs = Batch.from_data_list([encoding(graphs[at]) for at in ids])
    assert ours.num_graphs == 4
    for one, other in zip(
        [ours, *ours.to_data_list()], [theirs, *theirs.to_data_list()], strict=True
    ):
        torch.testing.assert_close(one.to_dict(), other.to_dict(), rtol=0, atol=0)


def test_packed_collections_that_differ_only_in_their_bounds_do_not_share_an_entry():
    for sizes in (2, 3), (3, 2):
        graphs = [Data(torch.ones(n, 1), torch.tensor([[0], [1]]), y=torch.zeros(1)) for n in sizes]
        dataset = Dataset("", PackedGraphs.join(graphs), "graph", "regression", 1)
        assert_encoded(encode(dataset, [AddDGTATEncodings()]), dataset)


def test_the_key_holds_structure_settings_and_version_but_not_features(calls, monkeypatch):
    dataset = dataset_of(10)
    encode(dataset, [AddDGTATEncodings()])
    encode(changed(dataset, x=torch.ones(10, 5)), [AddDGTATEncodings()])
    assert len(calls) == 1
    encode(dataset, [AddDGTATEncodings(walk_length=4)])
    encode(changed(dataset, num_nodes=11), [AddDGTATEncodings()])
    encode(changed(dataset, edge_index=dataset.graphs[0].edge_index.flip(0)), [AddDGTATEncodings()])
    monkeypatch.setattr(cache, "FORMAT_VERSION", cache.FORMAT_VERSION + 1)
    encode(dataset, [AddDGTATEncodings()])
    assert len(calls) == 5


def test_a_users_encoding_is_computed_again_after_its_file_is_edited(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    dataset = dataset_of(3)
    for value in 1, 2:
        (tmp_path / "my_encoding.py").write_text(
            "import dataclasses, torch\nfrom graphgps_dgtat.encodings.base import Encoding\n"
            "@dataclasses.dataclass\nclass Mine(Encoding):\n"
            f"    def compute(self, data): return dict(mine=torch.tensor([{value}]))\n"
        )
        importlib.invalidate_caches()
        found = encode(dataset, [importlib.import_module("my_encoding").Mine()])
        del sys.modules["my_encoding"]
        assert found.graphs[0].mine == value


def test_an_encoding_that_hides_its_settings_is_refused():
    class Plain(Encoding):
        def compute(self, data):
            return {}

    with pytest.raises(TypeError, match="Plain must be a dataclass"):
        encode(dataset_of(3), [Plain()])


def flip(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 0x81]) + content[middle + 1 :]


@pytest.mark.parametrize("pattern", ["*.pt", "*.sha256"])
@pytest.mark.parametrize("damage", [flip, lambda content: content[:-9], lambda content: b""])
def test_a_damaged_entry_is_rebuilt(pattern, damage, folder, calls, caplog):
    dataset = dataset_of(200)
    encode(dataset, [AddDGTATEncodings()])
    (file,) = folder.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    rebuilt = encode(dataset, [AddDGTATEncodings()])
    encode(dataset, [AddDGTATEncodings()])
    assert len(calls) == 2
    assert caplog.text.count("is damaged") == 1
    assert_encoded(rebuilt, dataset)


def test_writing_to_a_field_does_not_reach_the_cache(calls):
    dataset = dataset_of(10)
    encode(dataset, [AddDGTATEncodings()]).graphs[0].dgtat_rwse.zero_()
    again = encode(dataset, [AddDGTATEncodings()])
    assert len(calls) == 1
    assert_encoded(again, dataset)


def test_a_folder_that_cannot_be_made_only_warns(tmp_path, caplog):
    (tmp_path / "cache").write_text("a file is in the way")
    dataset = dataset_of(6, 7)
    assert_encoded(encode(dataset, [AddDGTATEncodings()]), dataset)
    assert "Set DGTAT_CACHE to a writable folder" in caplog.text


def test_a_full_disk_only_warns_and_leaves_no_part(folder, monkeypatch, caplog):
    def fail(packed, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(torch, "save", fail)
    dataset = dataset_of(6)
    assert_encoded(encode(dataset, [AddDGTATEncodings()]), dataset)
    assert "No space left" in caplog.text
    assert {file.suffix for file in folder.iterdir()} <= {".lock"}


def test_a_killed_runs_scratch_file_is_cleared(folder):
    dataset = dataset_of(6)
    encode(dataset, [AddDGTATEncodings()])
    (entry,) = folder.glob("*.pt")
    leftover = entry.rename(folder / f".0123.{entry.name}")
    encode(dataset, [AddDGTATEncodings()])
    assert entry.exists() and not leftover.exists()


def test_of_two_runs_at_once_only_one_computes(calls, monkeypatch):
    both_missed, lock = threading.Barrier(2, timeout=60), cache._lock

    def together(path, held):
        both_missed.wait()
        lock(path, held)

    monkeypatch.setattr(cache, "_lock", together)
    dataset = dataset_of(50)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: encode(dataset, [AddDGTATEncodings()]), range(2)))
    assert len(calls) == 1
    for result in results:
        assert_encoded(result, dataset)


def test_the_fingerprint_follows_content_alone():
    dataset = dataset_of(8)
    graph = dataset.graphs[0]
    same = [
        replace(dataset, name="other"),
        encode(dataset, [AddDGTATEncodings()]),
        changed(dataset, x=graph.x.T.contiguous().T),
    ]
    assert set(map(fingerprint, same)) == {fingerprint(dataset)}
    different = [
        dataset,
        changed(dataset, x=graph.x + 1),
        changed(dataset, x=graph.x.view(4, 4)),
        changed(dataset, x=graph.x.to_sparse()),
        changed(dataset, x=(graph.x + 1).to_sparse()),
        changed(dataset, y=graph.y + 1),
        changed(dataset, edge_attr=torch.ones(14)),
        changed(dataset, edge_index=graph.edge_index[:, 1:]),
    ]
    assert len(set(map(fingerprint, different))) == len(different)
