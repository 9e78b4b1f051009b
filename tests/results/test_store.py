import csv
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.store import Entry, Store
from graphgps_dgtat.results.summary import closing_lines, run_line

ENTRY = Entry("e", ("1", "=Cora"), "cell-1", {"seed": 0, "gt.layers": 2, "name_tag": ""})


def test_a_record_comes_back_as_it_was_with_its_whole_config(tmp_path):
    texts = ["", "12", "1e5", "null", "NaN", '"a"', "a,b\r\nc", "=1+1", " x", "é"]
    record = {f"text {n}": text for n, text in enumerate(texts)}
    record |= {"scores": {"val": {"layers.0/a.b": 0.1 + 0.2, "auc": None}}, "curve": [[1, 0.5]]}
    Store(tmp_path).add(ENTRY, {3: record | {"config": ENTRY.config | {"seed": 3}}, 0: {}})
    found = Store(tmp_path).records("cell-1")
    assert list(found) == [0, 3] and found[0]["config"] == ENTRY.config
    assert found[3].items() >= (record | {"config": ENTRY.config | {"seed": 3}}).items()
    assert Store(tmp_path).cells("e") == {ENTRY.at: {"cell-1"}}
    with (tmp_path / "records/e.csv").open(encoding="utf-8") as file:
        assert not any(field.startswith("=") for line in csv.reader(file) for field in line)


def test_writers_at_the_same_time_lose_no_run(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: Store(tmp_path).add(ENTRY, {run: {"seed": run}}), range(12)))
    assert [record["seed"] for record in Store(tmp_path).records("cell-1").values()] == [*range(12)]


def test_a_problem_is_forgotten_in_every_table_that_shares_it(tmp_path):
    store = Store(tmp_path)
    store.add(ENTRY, {0: {}, 1: {"problem": "Diverged."}, 2: {"problem": "Failed."}})
    store.share("f", {("a", "b"): "cell-1"})
    store.forget_problems("cell-1", [1])
    assert store.problems("cell-1") == {2: "Failed."}
    assert [store.attempted("cell-1", run) for run in range(4)] == [True, False, True, False]


@pytest.mark.parametrize("name", ["records/e.csv", "configs.csv"])
@pytest.mark.parametrize("keep", [0, 9, -1, -6])
def test_a_table_that_is_cut_short_is_named(tmp_path, name, keep):
    Store(tmp_path).add(ENTRY, {0: {"seconds": 12.25}})
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:keep])
    with pytest.raises(InputError, match=name[-5:]):
        Store(tmp_path).records("cell-1")


def test_the_commit_is_that_of_the_packages_own_repository(tmp_path, monkeypatch):
    def git(*words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", "-C", tmp_path, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    package, source = tmp_path / "some_package", provenance.source.__wrapped__
    monkeypatch.setattr(provenance, "_PACKAGE", package)
    package.mkdir()
    (package / "__init__.py").touch()
    git("init")
    git("commit", "--allow-empty", "-m", "another project")
    assert source() == {"commit": None, "modified": None}
    git("add", ".")
    git("commit", "-m", "ours")
    (tmp_path / "results.csv").touch()
    assert source() == {"commit": git("rev-parse", "HEAD"), "modified": False}
    (package / "__init__.py").write_text("x = 1")
    assert source()["modified"]


def test_each_score_in_the_log_says_which_rows_it_counts():
    def record(seed, size, auc):
        split = {"fingerprint": "s", "unit": "graphs", "sizes": {"val": 1200, "test": size}}
        fields = {"run": seed, "seed": seed, "model": "m", "data": {"name": "d"}, "split": split}
        fields |= {"metric": "auc", "scores": {"val": {"auc": 0.5}, "test": {"auc": auc}}}
        costs = (
            "best_epoch",
            "epochs",
            "seconds",
            "seconds_per_epoch",
            "parameters",
            "peak_memory",
        )
        return fields | dict.fromkeys(costs, 1)

    assert "val 50.00 (1,200 graphs), test 75.00 (7 graphs);" in run_line(record(0, 7, 0.75))
    lines = closing_lines([record(0, 7, 0.75), record(1, 8, None)])
    assert "test 75.00 (7 to 8 graphs, 1 of the runs)" in lines
