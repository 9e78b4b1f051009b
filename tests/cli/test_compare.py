import csv
import io

import pytest

from graphgps_dgtat.cli.compare import main
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.records import write_versioned


def experiment(folder, tests, planned=None, fingerprint="f"):
    runs = [str(seed) for seed in range(planned or len(tests))]
    write_versioned(folder / "experiment.json", {"runs": runs, "epochs": 5})
    for seed, test in enumerate(tests):
        scores = {"val": {"accuracy": 0.5, "loss": 1.0}}
        scores |= {"test": {"accuracy": test, "loss": 2.0}} if test else {}
        record = {"name": folder.name, "run": str(seed), "model": "dgtat", "metric": "accuracy"}
        record |= {"data": {"name": "Cora", "fingerprint": fingerprint}, "scores": scores}
        record |= {"parameters": 12345, "epochs": 5, "stopped_early": False}
        record |= {"seconds": 2.0 + seed, "seconds_per_epoch": 0.25}
        write_versioned(folder / str(seed) / "record.json", record)
    return str(folder)


def printed(capsys):
    lines = capsys.readouterr().out.splitlines()[2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def test_the_table_has_mean_deviation_runs_parameters_and_time(tmp_path, capsys):
    paths = [experiment(tmp_path / "a/cora", [0.8, 0.9]), experiment(tmp_path / "b/cora", [None])]
    assert main([*paths, f"{paths[0]}/1"]) == 0
    first, second, third = printed(capsys)
    assert first == [
        *("a/cora", "dgtat", "Cora", "accuracy (%)", "50.00 ± 0.00", "85.00 ± 5.00"),
        *("2", "12,345", "0.250", "2.5"),
    ]
    assert (second[0], second[5]) == ("b/cora", "-")
    assert (third[0], third[5]) == ("cora/1", "90.00")


def test_csv_holds_plain_numbers(tmp_path, capsys):
    main([experiment(tmp_path / "=x", [0.8, 0.9]), "--format", "csv"])
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (row["name"], row["test"], row["test_std"]) == ("'=x", "0.85", "0.05")


def test_only_planned_and_finished_runs_count(tmp_path, capsys, caplog):
    stray = experiment(tmp_path / "stray", [0.8, 0.1], planned=1)
    short = experiment(tmp_path / "short", [0.8], planned=3, fingerprint="g")
    main([stray, short, "--metric", "loss"])
    assert [row[5:7] for row in printed(capsys)] == [["2.0000", "1"]] * 2
    assert "only 1 of 3 runs" in caplog.text and "different copies of Cora" in caplog.text


def test_files_are_written_and_not_overwritten_unasked(tmp_path):
    plot, table = tmp_path / "plot.png", tmp_path / "table.tex"
    argv = [experiment(tmp_path / "$a_{$", [0.8, 0.9]), "--out", str(plot), "--out", str(table)]
    main(argv)
    assert plot.read_bytes().startswith(b"\x89PNG") and r"\$a\_\{\$ &" in table.read_text()
    table.write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        main(argv)
    assert table.read_text() == "edited"
    main([argv[0], "--out", str(table), "--overwrite"])
    assert "tabular" in table.read_text()


def test_bad_input_is_named(tmp_path):
    good = experiment(tmp_path / "good", [0.8])
    (tmp_path / "newer.json").write_text('{"format": 2}')
    (tmp_path / "half.json").write_text('{"format": ')
    (tmp_path / "folder.md").mkdir()
    for argv, message in [
        ([tmp_path / "absent"], "no finished runs"),
        ([tmp_path], "such as .*good"),
        ([experiment(tmp_path / "unfinished", [], planned=2)], "resume"),
        ([tmp_path / "newer.json"], "format 2"),
        ([tmp_path / "half.json"], "cannot be read"),
        ([f"{good}/experiment.json"], "not a run's record"),
        ([good, "--metric", "mae"], "no score 'mae'"),
        ([good, "--out", "table.xls"], "must end in"),
        ([good, "--out", tmp_path / "half.json" / "table.md"], "half.json is not a writable"),
        ([good, "--out", tmp_path / "folder.md", "--overwrite"], "folder.md is a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            main([str(word) for word in argv])
