import csv
import io
import json
import subprocess
import sys

import pytest

from graphgps_dgtat.cli import compare
from graphgps_dgtat.cli.arguments import parse
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results.records import write_versioned

SPLIT = {"fingerprint": "s", "sizes": {"val": 500, "test": 1000}, "unit": "nodes"}


def main(argv):
    return compare.run(parse("compare", argv)) or 0


def experiment(folder, tests, planned=None, fingerprint="f", **fields):
    runs = [str(seed) for seed in range(planned or len(tests))]
    write_versioned(folder / "experiment.json", {"runs": runs, "epochs": 5})
    for seed, test in enumerate(tests):
        scores = {"val": {"accuracy": 0.5, "loss": 1.0}}
        scores |= {"test": {"accuracy": test, "loss": 2.0}} if test else {}
        record = {"name": folder.name, "run": str(seed), "model": "dgtat", "metric": "accuracy"}
        record |= {"data": {"name": "Cora", "fingerprint": fingerprint}, "scores": scores}
        record |= {"parameters": 12345, "epochs": 5, "stopped_early": False}
        record |= {"seconds": 2.0 + seed, "seconds_per_epoch": 0.25}
        record |= {"seed": seed, "split": SPLIT, "config": {"dgtat": {"sampling": True}}}
        write_versioned(folder / str(seed) / "record.json", record | fields)
    return str(folder)


def printed(capsys):
    return rows(capsys.readouterr().out)[1:]


def test_the_table_has_mean_deviation_runs_parameters_and_time(tmp_path, capsys):
    paths = [experiment(tmp_path / "a/cora", [0.8, 0.9]), experiment(tmp_path / "b/cora", [None])]
    assert main([*paths, f"{paths[0]}/1"]) == 0
    first, second, third = printed(capsys)
    assert first == [
        *("a/cora", "dgtat", "Cora", "accuracy (%)", "50.00 ± 0.00", "85.00 ± 5.00"),
        *("2", "12,345", "0.250", "2.5", "500 nodes", "1,000 nodes"),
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


def rows(text):
    lines = [line.strip("|").split("|") for line in text.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line] for line in lines if "---" not in line[0]]


def test_a_papers_table_has_models_by_data_the_best_in_bold_and_paired_gains(tmp_path, capsys):
    off = {"config": {"seed": 7, "dgtat": {"sampling": False}}}
    zinc = {"data": {"name": "ZINC", "fingerprint": "z"}, "metric": "loss"}
    paths = [
        experiment(tmp_path / "a", [0.8, 0.9]),
        experiment(tmp_path / "b", [0.7, 0.78], **off),
        experiment(tmp_path / "c", [0.5], **zinc),
        experiment(tmp_path / "d", [0.5], **zinc, **off, scores=losses(1.5)),
        f"A_GCN={experiment(tmp_path / 'e', [0.6, 0.6], model='dgtat_gcn')}",
    ]
    main([*paths, "--against", "a", "--out", str(tmp_path / "t.tex")])
    whole, ablated = "dgtat, dgtat.sampling true", "dgtat, dgtat.sampling false"
    assert rows(capsys.readouterr().out)[:6] == [
        ["model", "Cora", "ZINC"],
        [whole, "**85.00 ± 5.00 (2)**", "2.0000 (1)"],
        [ablated, "74.00 ± 4.00 (2)", "**1.5000 (1)**"],
        ["A_GCN", "60.00 ± 0.00 (2)", ""],
        ["difference", "data", "mean", "95% interval", "pairs", "splits"],
        [f"{ablated} minus {whole}", "Cora", "-11.00", "-23.71 to +1.71", "2", "1"],
    ]
    latex = (tmp_path / "t.tex").read_text()
    assert r"{\bfseries\boldmath 85.00 $\pm$ 5.00 (2)}" in latex
    assert r"test accuracy (\%) on Cora; loss on ZINC" in latex
    assert r"on Cora, 'A\_GCN' has model.type dgtat\_gcn." in latex
    assert f"on Cora, ZINC, '{ablated}' has dgtat.sampling false." in latex
    assert "differ in their splits" not in latex and "minus" not in latex
    assert "-23.71 to +1.71" in (tmp_path / "t-gains.tex").read_text()


def losses(test):
    return {"val": {"loss": 1.0}, "test": {"loss": test}}


def test_different_splits_are_warned_of_and_what_cannot_share_a_table_is_refused(
    tmp_path, capsys, caplog
):
    first = experiment(tmp_path / "a", [0.8])
    other = experiment(tmp_path / "b", [0.7], split={"fingerprint": "t"})
    main([first, other, "--against", "a"])
    out = capsys.readouterr().out
    assert "a and b ran on different splits of Cora" in caplog.text
    assert "differ in their splits on Cora" in out and "minus" not in out and "**" not in out
    for argv, message in [
        ([first, "--against", "GCN"], "The rows are: dgtat"),
        ([f"x={first}", f"x={other}", "--paper"], "a and b are both x on Cora"),
        ([first, experiment(tmp_path / "c", [0.8], metric="loss"), "--paper"], "--metric"),
    ]:
        with pytest.raises(InputError, match=message):
            main(argv)


def test_a_graphgps_folder_is_read_at_its_best_validation_epochs(tmp_path, capsys, caplog):
    folder = tmp_path / "zinc-GPS"
    for run, errors in {"0": [0.5, 0.2, 0.3], "1": [0.5, 0.6, 0.4], "2": [0.1]}.items():
        for part, shift in {"train": 0, "val": 0, "test": 0.01}.items():
            (folder / run / part).mkdir(parents=True)
            lines = [
                json.dumps({"epoch": epoch, "time_epoch": 2.0, "params": 9, "mae": error + shift})
                for epoch, error in enumerate(errors)
            ]
            (folder / run / part / "stats.json").write_text("\n".join(lines))
    (folder / "config.yaml").write_text(
        "{metric_best: mae, metric_agg: argmin, seed: 0, optim: {max_epoch: 3}, "
        "model: {type: GPSModel}, dataset: {format: PyG-ZINC, name: subset, split_index: 0, "
        "split_mode: standard, split: [0.8, 0.1, 0.1]}}"
    )
    ours = experiment(tmp_path / "ours", [0.8], data={"name": "ZINC", "fingerprint": "z"})
    main([str(folder), ours])
    assert printed(capsys)[0] == [
        *("zinc-GPS", "GPSModel", "ZINC", "mae", "0.3000 ± 0.1000", "0.3100 ± 0.1000"),
        *("2", "9", "2.000", "18.0", "", ""),
    ]
    assert "only 2 of 3 runs" in caplog.text and "GraphGPS does not record" in caplog.text
    (folder / "config.yaml").write_text("seed: 0")
    with pytest.raises(InputError, match=r"GraphGPS's results: KeyError\('optim'\)"):
        main([str(folder)])


def test_runs_that_chose_different_recipes_and_the_code_behind_them_are_named(tmp_path, capsys):
    versions = {"versions": {"graphgps_dgtat": "1.2"}}
    mixed = experiment(tmp_path / "mixed", [0.8, 0.9], config={"gt": {"layers": 2}}, **versions)
    other = {"parameters": 9, "commit": "abcdef123456", "modified": True, **versions}
    experiment(tmp_path / "mixed", [0.8], planned=2, config={"gt": {"layers": 3}}, **other)
    main([mixed])
    out = capsys.readouterr().out
    assert rows(out)[1][7] == "9 to 12,345"
    assert "version 1.2, abcdef1 with uncommitted changes (1 run)" in out
    assert "version 1.2, no commit recorded (1 run)" in out
    main([mixed, experiment(tmp_path / "b", [0.8], config={"gt": {"layers": 2}}), "--paper"])
    assert [row[0] for row in printed(capsys)] == ["dgtat, gt.layers 2 or 3", "dgtat, gt.layers 2"]


def test_comparing_needs_no_torch(tmp_path):
    argv = ["compare", experiment(tmp_path / "a", [0.8, 0.9]), "--paper"]
    script = (
        "import sys; from graphgps_dgtat.cli.main import main; "
        f"sys.exit(main({argv!r}) or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
