from dataclasses import replace

import pytest

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.folders import Plan, claimed_folder

PLAN = Plan("abc", ["0", "1"], 10)


def finish(wanted, plan=PLAN, extend=False):
    with claimed_folder(wanted, plan, extend=extend) as folder:
        return folder.name


def abandon(wanted):
    with pytest.raises(KeyboardInterrupt), claimed_folder(wanted, PLAN):
        raise KeyboardInterrupt


def test_a_finished_folder_is_left_alone(tmp_path):
    assert [finish(tmp_path / "cora") for _ in range(3)] == ["cora", "cora-2", "cora-3"]


def test_a_users_own_files_are_not_touched(tmp_path):
    (tmp_path / "cora").mkdir()
    (tmp_path / "cora/notes.txt").write_text("mine")
    (tmp_path / "cora-2").write_text("a file")
    (tmp_path / "cora-3").mkdir()
    (tmp_path / "cora-3/experiment.json").write_text("another program's")
    assert finish(tmp_path / "cora", extend=True) == "cora-4"
    assert [path.name for path in (tmp_path / "cora").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("change", "plain", "extending"),
    [
        ({}, "x", "x"),
        ({"identity": "other"}, "x-2", "x-2"),
        ({"epochs": 11}, "x-2", "x"),
        ({"runs": ["0", "1", "2"]}, "x-2", "x"),
        ({"epochs": 9}, "x-2", "x-2"),
        ({"runs": ["0"]}, "x-2", "x-2"),
    ],
)
def test_what_continues_an_unfinished_folder(tmp_path, change, plain, extending):
    for extend, expected in (False, plain), (True, extending):
        abandon(tmp_path / str(extend) / "x")
        assert finish(tmp_path / str(extend) / "x", replace(PLAN, **change), extend) == expected


def test_unfinished_work_is_found_past_a_gap_and_before_finished_work(tmp_path):
    finish(tmp_path / "x")
    abandon(tmp_path / "x-7")
    assert finish(tmp_path / "x", extend=True) == "x-7"
    assert finish(tmp_path / "x", extend=True) == "x"


def test_a_folder_in_use_is_not_shared(tmp_path):
    with claimed_folder(tmp_path / "x", PLAN):
        assert finish(tmp_path / "x", extend=True) == "x-2"


def test_the_remains_of_a_killed_write_are_cleared(tmp_path):
    (tmp_path / "x").mkdir()
    scratch = tmp_path / "x" / f".{'a' * 32}.experiment.json"
    scratch.write_text("{")
    assert finish(tmp_path / "x") == "x" and not scratch.exists()


def test_an_unusable_out_dir_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Choose another out_dir"):
        finish(tmp_path / "file" / "x")
