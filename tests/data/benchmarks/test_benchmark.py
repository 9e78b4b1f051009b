"""Finding, downloading and caching, whatever the format."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import torch

from graphgps_dgtat.data.benchmarks import store
from graphgps_dgtat.data.benchmarks.catalog import CATALOG, find
from graphgps_dgtat.data.benchmarks.download import _CHECKSUMS, download
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.errors import InputError

TEXAS = find("PyG-WebKB", "texas")


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, body in members.items():
            archive.writestr(name, body)
    return stream.getvalue()


def test_the_data_folder_is_only_read(tmp_path, write_webkb, cache, server):
    write_webkb(tmp_path)
    before = snapshot(tmp_path)
    dataset = TEXAS.load(tmp_path)
    assert snapshot(tmp_path) == before and not server.asked
    assert len(list(cache.iterdir())) == 1
    assert (dataset.outputs, len(dataset.splits)) == (3, 10)
    assert dataset.splits[1].train.tolist() == [2, 5]


def test_a_second_load_parses_nothing(tmp_path, write_webkb, cache, monkeypatch):
    write_webkb(tmp_path)
    first = TEXAS.load(tmp_path)
    monkeypatch.delattr(np, "loadtxt")
    second = TEXAS.load(tmp_path)
    torch.testing.assert_close(second.graphs[0].to_dict(), first.graphs[0].to_dict())
    assert second.splits[9].origin == "public, 10 of 10"
    second.graphs[0].x.zero_()
    assert TEXAS.load(tmp_path).graphs[0].x.equal(first.graphs[0].x)


def test_both_cornells_load_from_one_path_under_their_own_names(tmp_path, write_webkb, cache):
    editions = {"Cornell-2021": [33, 1, 18, 101, 30], "Cornell-corrected": [38, 16, 30, 82, 17]}
    for name, sizes in [*editions.items()] * 2:
        write_webkb(tmp_path, "cornell", np.repeat(range(5), sizes))
        dataset = find("PyG-WebKB", "cornell").load(tmp_path)
        assert (dataset.name, dataset.graphs[0].y.bincount().tolist()) == (name, sizes)


def test_a_new_format_version_gets_its_own_file(tmp_path, write_webkb, cache, monkeypatch):
    write_webkb(tmp_path)
    TEXAS.load(tmp_path)
    monkeypatch.setattr(store, "_VERSION", store._VERSION + 1)
    TEXAS.load(tmp_path)
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize("damage", ["emptied", "cut short", "one value changed"])
def test_a_damaged_cache_is_rebuilt(tmp_path, write_webkb, cache, caplog, damage):
    write_webkb(tmp_path)
    x = TEXAS.load(tmp_path).graphs[0].x
    (file,) = cache.iterdir()
    sound = file.read_bytes()
    changed = sound.replace(x.numpy().tobytes(), (x + 1).numpy().tobytes())
    file.write_bytes({"emptied": b"", "cut short": sound[:-99]}.get(damage, changed))
    for _ in range(2):
        assert TEXAS.load(tmp_path).graphs[0].x.equal(x)
    assert caplog.text.count("damaged") == 1


def test_an_unwritable_cache_is_only_a_warning(tmp_path, write_webkb, cache, caplog):
    write_webkb(tmp_path)
    cache.write_text("a file where the folder should be")
    assert TEXAS.load(tmp_path).graphs[0].num_nodes == 6
    assert "DGTAT_CACHE" in caplog.text


def test_two_runs_can_fill_one_cache_together(tmp_path, write_webkb, cache, caplog):
    raw, (layout,), both_missed = write_webkb(tmp_path), TEXAS.layouts, Barrier(2, timeout=60)
    paths = [raw / file for file in layout.files]
    contents = layout.read(paths)

    def read():
        both_missed.wait()
        return contents

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: store.cached("Texas", paths, read), range(2)))
    assert store.cached("Texas", paths, pytest.fail).graphs.x.equal(contents.graphs.x)
    assert len(list(cache.iterdir())) == 1 and not caplog.text


def test_a_damaged_raw_file_gives_a_plain_error(tmp_path, write_webkb):
    raw = write_webkb(tmp_path)
    (raw / "texas_split_0.6_0.2_3.npz").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match=r"Cannot read Texas from .*raw.*fetch the data set again"):
        TEXAS.load(tmp_path)


def test_missing_data_is_downloaded_once(tmp_path, write_webkb, server):
    server.files = {path.name: path.read_bytes() for path in write_webkb(tmp_path).iterdir()}
    root = tmp_path / "new"
    assert not TEXAS.at_hand(root)
    for _ in range(2):
        assert TEXAS.load(root).graphs[0].num_nodes == 6
    assert TEXAS.at_hand(root) and len(server.asked) == 12
    assert sorted(path.name for path in tmp_path.iterdir()) == ["WebKB", "new"]


@pytest.mark.parametrize("fault", ["no file found", "last file absent", "connection cut"])
def test_a_failed_download_names_the_path_and_leaves_nothing(tmp_path, write_webkb, server, fault):
    if fault != "no file found":
        server.files = {path.name: path.read_bytes() for path in write_webkb(tmp_path).iterdir()}
    if fault == "last file absent":
        del server.files["texas_split_0.6_0.2_9.npz"]
    server.lost_bytes = int(fault == "connection cut")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="download failed") as error:
        TEXAS.load(tmp_path / "new")
    assert str(tmp_path / "new/WebKB/texas/raw") in str(error.value)
    assert snapshot(tmp_path) == before


def test_a_download_with_another_checksum_is_refused(tmp_path, server):
    server.files = {"minesweeper.npz": b"other bytes"}
    with pytest.raises(InputError, match=r"SHA256 hash .* does not match"):
        find("Heterophilous", "minesweeper").load(tmp_path)
    assert not snapshot(tmp_path)


def test_every_checksum_is_of_an_address_in_the_catalog():
    urls = {url for rows in CATALOG.values() for row in rows.values() for url in row.urls}
    assert set(_CHECKSUMS.read_text().split()[1::2]) <= urls


def test_every_data_set_has_sound_synthetic_data():
    for rows in CATALOG.values():
        for benchmark in rows.values():
            check_dataset(sample := benchmark.synthetic())
            assert (len(sample.graphs) > 1) == benchmark.collection


def test_an_incomplete_ogb_folder_is_named_and_left_alone(tmp_path, server, monkeypatch):
    monkeypatch.setattr("builtins.input", pytest.fail)
    (tmp_path / "ogbg_molhiv/raw").mkdir(parents=True)
    (tmp_path / "ogbg_molhiv/raw/edge.csv.gz").write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="ogbg_molhiv lacks raw/num-node-list"):
        find("OGB", "ogbg-molhiv").load(tmp_path)
    assert snapshot(tmp_path) == before and not server.asked


def test_data_without_a_download_names_its_files(tmp_path, server):
    with pytest.raises(InputError, match=r"expected Amazon2M_adj\.npz, .* in .*Amazon2M\."):
        find("GRAND-plus", "amazon2m").load(tmp_path)
    assert not server.asked


def test_only_the_wanted_files_leave_an_archive(tmp_path, server):
    members = {"__MACOSX/top/raw/._a": "junk", "top/raw/a": "1", "top/b": "2", "../stray": "3"}
    server.files = {"set.zip": zipped(members)}
    folder = tmp_path / "set"
    folder.mkdir()
    (folder / "b").write_text("mine")
    download(["https://example.invalid/set.zip?dl=1"], ["raw/a", "b"], folder)
    files = {path: body for path, body in snapshot(tmp_path).items() if body}
    assert files == {folder / "raw/a": b"1", folder / "b": b"mine"}


@pytest.mark.parametrize("body", [b"<html>Log in</html>", zipped({"other": ""})], ids=len)
def test_a_wrong_archive_is_a_failed_download(tmp_path, server, body):
    server.files = {"CSL.zip": body}
    with pytest.raises(InputError, match=r"download failed .*CSL\.zip"):
        find("PyG-GNNBenchmarkDataset", "CSL").load(tmp_path)
