import csv
import shlex
import shutil
import signal
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest
from filelock import FileLock

from graphgps_dgtat.cli import reproduce as command
from graphgps_dgtat.cli.main import main
from graphgps_dgtat.config.key import Key
from graphgps_dgtat.data.benchmarks import benchmark
from graphgps_dgtat.experiments import estimate, linking, runner, study
from graphgps_dgtat.experiments.definition import read_experiment
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.results import plots, provenance
from graphgps_dgtat.results.aggregate import read_stats
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.results.report import Report
from graphgps_dgtat.results.runs import CURVE, Runs
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.runner import pipeline, recording
from graphgps_dgtat.training.interrupts import Interrupted

CONFIG = """
dataset: {format: Generated, name: demo, split_mode: cv-kfold-3}
model: {type: dgtat_mlp}
gt: {layers: 1, dim_hidden: 8}
optim: {max_epoch: 2}
dgtat: {rotate_splits: true}
num_threads: 1
"""
HEAD = "title: A <b>test</b>\nruns: 2\ncolumns: {demo: {mark: 0.6}}\n"
ROWS = """rows:
  still: {config: mlp.yaml, set: {optim.base_lr: 0}, paper: [20.5 ± 1]}
  "=quoted": {paper: [OOM]}
  MLP: {config: mlp.yaml, paper: [30.75 ± 2], against: [still]}
"""
STORE = Store(Path("results/experiments"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "_PLOTS", ())
    Path("mlp.yaml").write_text(CONFIG)
    Path("e.yaml").write_text(HEAD + ROWS)


@pytest.fixture
def trained(monkeypatch):
    """The seed of each run that is trained."""
    seeds, train = [], pipeline.train

    def spy(cfg, dataset, name):
        seeds.append(cfg.seed)
        return train(cfg, dataset, name=name)

    monkeypatch.setattr(pipeline, "train", spy)
    return seeds


def reproduce(*words):
    return main(["reproduce", "e.yaml", "--no-estimate", *words])


def one_row(row, head=HEAD):
    Path("e.yaml").write_text(f"{head}rows: {{MLP: {{config: mlp.yaml, {row}}}}}")


def experiment():
    return linking.linked(read_experiment("e.yaml", {}), STORE)


def cell(row):
    return next(cell.name for cell in experiment().cells if cell.at == (row, "demo"))


def report():
    return Report(linking.filled(experiment(), STORE))


def table(name):
    return list(csv.DictReader((STORE.tables / name).read_text().splitlines()))


def test_tables_hold_what_repeat_gives_and_come_from_records_alone(monkeypatch):
    monkeypatch.setattr(command, "_PLOTS", ("png",))
    assert reproduce() == 0
    plain = read_records(pipeline.train_from_file("mlp.yaml", repeat=2))
    mean = 100 * fmean(record["scores"]["test"]["accuracy"] for record in plain)
    still, quoted, ours = table("e.csv")
    assert (float(ours["mean"]), ours["runs"]) == (pytest.approx(mean), "2")
    assert (quoted["row"], quoted["status"]) == ("'=quoted", "quoted only")
    [gain] = table("e-gains.csv")
    assert float(gain["mean"]) == pytest.approx(mean - float(still["mean"]))
    assert (gain["pairs"], gain["splits"], gain["paper"]) == ("2", "2", "10.25")
    assert (STORE.tables / "e.png").read_bytes().startswith(b"\x89PNG")

    texts = {kind: (STORE.tables / f"e.{kind}").read_text() for kind in ("md", "tex", "csv")}
    assert f"{mean:.2f} ±" in texts["md"] and "<b>" not in texts["md"]
    assert r"30.75 $\pm$ 2" in texts["tex"] and "quoted only" in texts["tex"]
    monkeypatch.setattr(command, "_PLOTS", ())
    for name in ("runs", "tables"):
        shutil.rmtree(STORE.root / name)
    assert main(["reproduce", "e.yaml", "--report"]) == 0
    assert texts == {kind: (STORE.tables / f"e.{kind}").read_text() for kind in texts}


def test_only_what_is_lacking_and_free_is_trained(trained):
    assert reproduce("--row", "MLP", "--runs", "1") == 0
    one_row("", HEAD.replace("runs: 2", "runs: 3"))  # another experiment with the same cell
    with FileLock(STORE.work_folder(cell("MLP")) / ".1.lock"):
        assert reproduce() == 0
    assert trained == [0, 2]
    assert reproduce() == reproduce() == 0
    assert trained == [0, 2, 1]


def test_a_stop_ends_the_command_and_is_no_failure(monkeypatch):
    def stop(cfg, dataset, name):
        raise Interrupted("Stopped.", signal.SIGTERM)

    monkeypatch.setattr(pipeline, "train", stop)
    assert reproduce() == 143
    assert STORE.problems(cell("still")) == {}


def test_the_estimate_trains_no_run(trained, capsys):
    assert main(["reproduce", "e.yaml", "--estimate"]) == 0
    assert "4 run(s) to do, in 2 cell(s): about" in capsys.readouterr().out
    assert trained == []


def test_a_quick_check_is_marked_and_kept_apart():
    assert reproduce("--quick", "--row", "MLP", "--runs", "1") == 0
    assert not STORE.root.exists()
    for kind in ("md", "tex", "csv"):
        text = Path(f"results/experiments-quick/tables/e.{kind}").read_text()
        assert "quick check" in text.lower()


@pytest.mark.parametrize(
    ("row", "head", "why", "status"),
    [
        (
            "set: {dataset.format: PyG-Planetoid, dataset.name: Cora, dataset.dir: empty}",
            *(HEAD, "Cora is not at hand", 0),
        ),
        ("set: {dataset.format: CSV, dataset.name: absent}", HEAD, "absent cannot be read", 0),
        ("", HEAD.replace("mark: 0.6", "release: demo-2021"), "demo-2021 is not at hand", 0),
        ("set: {gt.dim_hidden: 60000, gt.layers: 500}", HEAD, "GB of memory", 0),
        ("set: {optim.base_lr: 1e30}", HEAD, "Run 0 diverged", 1),
    ],
)
def test_a_cell_that_is_not_run_says_why_and_how(monkeypatch, row, head, why, status):
    monkeypatch.setattr(benchmark, "download", lambda *_: pytest.fail("a download was started"))
    one_row(row, head)
    assert reproduce("--runs", "1") == status
    [said] = [line["status"] for line in table("e.csv")]
    assert said.startswith("not run") and why in said
    last = (STORE.tables / "e.md").read_text().splitlines()[-1].split("|")
    assert why in last[3]
    assert shlex.split(last[4])[:5] == ["dgtat", "reproduce", "e.yaml", "--row", "MLP"]


def test_a_row_with_a_search_trains_its_winner():
    pytest.importorskip("optuna")
    Path("s.yaml").write_text("trials: 1\ngroups: {all: {choose: {optim.base_lr: [1e30, 0.05]}}}")
    one_row("search: s.yaml, trials: 2")
    assert reproduce("--runs", "1") == 0
    assert STORE.records(cell("MLP"))[0]["config"]["optim.base_lr"] == 0.05
    assert "base_lr: 0.05" in STORE.winner(cell("MLP")).read_text()
    assert "with 2 trials of 1 run(s)" in (STORE.tables / "e.md").read_text()
    trials = STORE.winner(cell("MLP")).with_suffix(".csv").read_text().splitlines()
    assert [float(row["optim.base_lr"]) for row in csv.DictReader(trials)] == [1e30, 0.05]


def test_runs_added_to_the_records_alone_take_the_recorded_winner(monkeypatch):
    pytest.importorskip("optuna")
    Path("s.yaml").write_text("trials: 2\ngroups: {all: {choose: {optim.base_lr: [1e30, 1e-5]}}}")
    one_row("search: s.yaml")
    assert reproduce("--runs", "1") == 0
    shutil.rmtree(STORE.root / "runs")  # as in a fresh clone
    monkeypatch.setattr(study, "validate", lambda *_: pytest.fail("searched again"))
    assert reproduce("--runs", "2") == 0
    records = STORE.records(cell("MLP")).values()
    assert [record["config"]["optim.base_lr"] for record in records] == [1e-5, 1e-5]


@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("set: {optim.max_epoch: 100}", "A run takes 2.8 hours or more"),
        ("set: {optim.max_epoch: 100, dgtat.train.patience: 39}", "A run takes 67 minutes or more"),
        ("search: s.yaml", "The search and a first run take 70 minutes or more"),
        ("set: {optim.max_epoch: 100, dgtat.train.patience: 2}", None),
    ],
)
def test_a_limit_leaves_out_only_what_cannot_end_in_time(monkeypatch, trained, row, why):
    monkeypatch.setattr(estimate, "longest_run", lambda cfg, _: 100 * cfg.optim.max_epoch)
    space = "trials: 10\nruns: 2\ngroups: {all: {choose: {gt.dropout: {low: 0, high: 0.5}}}}"
    Path("s.yaml").write_text(space)
    one_row(row)
    assert main(["reproduce", "e.yaml", "--runs", "1", "--limit", "60"]) == 0
    [said] = [line["status"] for line in table("e.csv")]
    if why:
        assert trained == [] and why in said and "limit of 60 minutes" in said
    else:
        assert trained == [0] and said == ""


def test_a_slow_search_is_given_up_and_can_be_taken_up_again(monkeypatch, trained):
    pytest.importorskip("optuna")
    monkeypatch.setattr(estimate, "longest_run", lambda cfg, _: 0)
    tried, validate = [], study.validate
    monkeypatch.setattr(study, "validate", lambda *args: tried.append(1) or validate(*args))
    rates = [n / 100 for n in range(1, 8)]
    Path("s.yaml").write_text(f"trials: 7\ngroups: {{all: {{choose: {{optim.base_lr: {rates}}}}}}}")
    one_row("search: s.yaml")
    cells = read_experiment("e.yaml", {}).cells
    runner.work(runner.plan(cells, STORE, 2, [], estimate=False, limit=1e-9), STORE)
    [why] = STORE.problems(cell("MLP")).values()
    assert "going by its first 5 trials of 7" in why
    assert (len(tried), trained) == (5, [])
    assert main(["reproduce", "e.yaml", "--runs", "1", "--limit", "600"]) == 0
    assert (len(tried), trained, STORE.problems(cell("MLP"))) == (7, [0], {})


def test_only_the_rest_of_a_search_counts_against_the_limit():
    estimate.check_pace([9999] * 4, 60, 3600)
    estimate.check_pace([600] * 54, 60, 3600)
    with pytest.raises(estimate.TooSlow, match="takes about 70 minutes"):
        estimate.check_pace([300, 900] * 3, 13, 3600)


def test_runs_on_a_gpu_are_named_and_do_not_time_the_cpu(monkeypatch):
    monkeypatch.setattr(estimate, "longest_run", lambda cfg, _: 7200)
    one_row("set: {accelerator: cpu}")
    with monkeypatch.context() as patch:
        patch.setattr(recording, "device_name", lambda device: "Card 9")
        assert reproduce("--runs", "1") == 0
    assert main(["reproduce", "e.yaml", "--limit", "60"]) == 0
    [why] = STORE.problems(cell("MLP")).values()
    assert "takes 2.0 hours or more" in why and "thread(s)" in why
    assert reproduce() == 0
    assert "Runs made on a GPU, of 2 in all: Card 9 (1)." in (STORE.tables / "e.md").read_text()


def test_an_estimate_names_the_gpu_that_it_timed(monkeypatch):
    monkeypatch.setattr(estimate, "longest_run", lambda cfg, _: 7200)
    monkeypatch.setattr(estimate, "device_name", lambda device: "Card 9")
    one_row("set: {}")
    assert main(["reproduce", "e.yaml", "--limit", "60"]) == 0
    assert "by an estimate with one Card 9;" in STORE.problems(cell("MLP"))[None]


def test_a_limit_is_refused_where_nothing_is_timed(capsys):
    assert reproduce("--limit", "60") != 0
    assert "--limit needs an estimate" in capsys.readouterr().err


def test_learning_curves_are_the_logged_validation_scores():
    one_row("set: {optim.max_epoch: 100}", HEAD + "curves: true\n")
    assert reproduce() == 0
    logs = [STORE.work_folder(cell("MLP")) / f"run{n}/{n}/val/stats.json" for n in (0, 1)]
    scores = [[100 * row["accuracy"] for row in read_stats(log)] for log in logs]
    means = [fmean(pair) for pair in zip(*scores, strict=True)][1::2]
    shutil.rmtree(STORE.root / "runs")
    points = table("e-curves.csv")
    assert [int(point["epoch"]) for point in points] == list(range(2, 101, 2))
    assert [float(point["validation"]) for point in points] == pytest.approx(means)
    axes = plots.experiment(report()).axes[0]
    assert list(axes.lines[0].get_ydata()) == pytest.approx(means)
    assert axes.get_ylabel() == "validation accuracy (%)"


def test_a_mean_curve_ends_with_its_shortest_run_and_skips_records_without_one():
    records = [{CURVE: [[2, 1.0], [4, 2.0], [5, 9.0]]}, {CURVE: [[2, 3.0], [4, 2.0], [6, 9.0]]}, {}]
    assert Runs([{"metric": "mae"} | record for record in records]).curve == [
        (2, 2.0, 1.0),
        (4, 2.0, 0.0),
    ]


def test_a_table_can_show_times_and_where_attention_went():
    one_row("set: {model.type: dgtat}", HEAD + "measure: seconds_per_epoch\nattention: true\n")
    assert reproduce("--runs", "1") == 0
    [record] = STORE.records(cell("MLP")).values()
    assert float(table("e.csv")[0]["mean"]) == record["seconds_per_epoch"]
    last = (STORE.tables / "e.md").read_text().splitlines()[-1].split("|")
    share = record["scores"]["val"]["layers.0.attention.sampled_share"]
    assert float(last[3]) == pytest.approx(100 * share, abs=0.05)


def test_a_table_can_show_validation_scores():
    one_row("", HEAD + "measure: validation\n")
    assert reproduce("--runs", "1") == 0
    [record] = STORE.records(cell("MLP")).values()
    assert float(table("e.csv")[0]["mean"]) == pytest.approx(
        100 * record["scores"]["val"]["accuracy"]
    )
    assert "validation accuracy (%)" in (STORE.tables / "e.md").read_text()


def test_a_sweep_is_judged_on_validation_and_plots_its_measure():
    sweep = "sweep: {key: gt.layers, values: [1, 2]}\nmeasure: smoothness\n"
    one_row("set: {model.type: dgtat_gcn, dgtat.block.residual: none}", HEAD + sweep)
    assert reproduce("--runs", "1") == 0
    names = [cell(f"MLP, gt.layers {depth}") for depth in (1, 2)]
    records = [STORE.records(name)[0] for name in names]
    assert 1 > records[0]["smoothness"] > records[1]["smoothness"] > 0
    for entry, record, val in zip(experiment().cells, records, (0.1, 0.9), strict=True):
        record["scores"]["val"]["accuracy"], record["scores"]["test"]["accuracy"] = val, 1 - val
        STORE.add(entry, {0: record})
    assert report().markdown().splitlines()[-1].split("|")[3].strip() == "2"
    line = plots.experiment(report()).axes[0].lines[0]
    assert list(line.get_ydata()) == [record["smoothness"] for record in records]


def test_runs_name_their_commit_and_those_of_another_are_redone_on_request(monkeypatch, trained):
    def at(commit):
        monkeypatch.setattr(provenance, "source", lambda: {"commit": commit, "modified": False})

    one_row("")
    at("a" * 40)
    assert reproduce("--runs", "1") == reproduce("--runs", "1", "--redo-stale") == 0
    first = cell("MLP")
    at("b" * 40)
    assert reproduce("--runs", "1") == 0
    assert trained == [0] and "aaaaaaa." in report().markdown()
    assert reproduce("--runs", "1", "--redo-stale") == reproduce() == 0
    assert trained == [0, 0, 1] and "bbbbbbb." in report().markdown()
    assert "aaaaaaa" not in report().markdown() and STORE.records(first)[0]["commit"] == "a" * 40


def test_an_edited_config_shows_its_runs_with_what_differs_until_it_has_its_own(trained):
    one_row("")
    assert reproduce("--runs", "1") == 0
    before = report().markdown()
    Path("mlp.yaml").write_text(CONFIG.replace("layers: 1", "layers: 2"))
    assert main(["reproduce", "e.yaml", "--report"]) == 0
    for kind in ("md", "tex", "csv"):
        assert "gt.layers 1 (now 2)" in (STORE.tables / f"e.{kind}").read_text()
    assert "(1) †" in report().markdown()
    assert reproduce() == 0
    assert trained == [0, 0, 1] and "†" not in report().markdown()
    Path("mlp.yaml").write_text(CONFIG)
    assert report().markdown() == before


def test_only_a_changed_default_that_the_run_reads_sets_it_apart(monkeypatch):
    one_row("")
    assert reproduce("--runs", "1") == 0
    name, before = cell("MLP"), report().markdown()

    def default(key, value):
        monkeypatch.setitem(schema.KEYS, key, replace(schema.KEYS[key], default=value))

    for keys in (schema.KEYS, schema.IMPLEMENTED):
        monkeypatch.setitem(keys, "dgtat.new", Key([1, 2], "", kind=int))
    default("dgtat.max_near", 5)
    default("dgtat.table.id", "name")
    assert (cell("MLP"), report().markdown()) == (name, before)
    rate = STORE.records(name)[0]["config"]["optim.base_lr"]
    default("optim.base_lr", 0.5)
    one_row("set: {dgtat.new: [1]}")
    assert report().layout.slots["MLP", "demo"].changes == [
        "dgtat.new [1, 2] (now [1])",
        f"optim.base_lr {rate} (now 0.5)",
    ]


def test_each_experiments_table_holds_the_runs_that_it_shares(trained):
    one_row("")
    assert reproduce() == 0
    Path("f.yaml").write_text(HEAD + "rows: {plain: {config: mlp.yaml}}")
    assert main(["reproduce", "f.yaml", "--no-estimate"]) == 0
    (STORE.root / "records/e.csv").unlink()
    lines = csv.DictReader((STORE.root / "records/f.csv").read_text().splitlines())
    assert [(line["row"], line["seed"]) for line in lines] == [("plain", "0"), ("plain", "1")]
    assert trained == [0, 1] and len(STORE.records(cell("MLP"))) == 2


def test_files_of_one_name_in_two_folders_are_two_cells(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("data") / "graph" for _ in range(2)]
    rows = [f"{n}: {{config: mlp.yaml, set: {{dataset.name: {p}}}}}" for n, p in enumerate(paths)]
    Path("e.yaml").write_text(f"{HEAD}set: {{dataset.format: CSV}}\nrows: {{{', '.join(rows)}}}")
    STORE.add(experiment().cells[0], {None: {"problem": "Too large."}})
    assert [bool(STORE.problems(cell(row))) for row in "01"] == [True, False]
    assert str(paths[0]) not in (STORE.root / "configs.csv").read_text()


def test_a_quick_check_uses_little_data_and_ends_in_time(monkeypatch, trained):
    assert reproduce("--quick", "--row", "MLP", "--runs", "1") == 0
    store = Store(Path("results/experiments-quick"))
    [name] = store.configs()
    assert sum(store.records(name)[0]["split"]["sizes"].values()) == 200
    monkeypatch.setattr(command, "_QUICK_SECONDS", -1)
    assert reproduce("--quick") == 0
    assert trained == [0]


def test_gains_that_cancel_do_not_read_as_a_loss():
    result = Runs([{"metric": "accuracy"}])
    assert [result.number(gain, "+") for gain in (-0.0001, -0.006)] == ["+0.00", "-0.01"]


def test_runs_on_own_files_may_each_choose_a_recipe(trained):
    recipes = "dgtat: {train: {alternatives: [{optim: {base_lr: 0.05}}]}}\n"
    Path("mlp.yaml").write_text(
        "dataset: {format: CSV, name: configs/example}\nmodel: {type: dgtat_gcn}\nnum_threads: 1\n"
        f"gt: {{layers: 1, dim_hidden: 8}}\noptim: {{max_epoch: 20, base_lr: 0}}\n{recipes}"
    )
    one_row("", HEAD + "measure: smoothness\n")
    assert reproduce() == reproduce() == 0
    assert trained == [0, 1] and STORE.configs()[cell("MLP")]["optim.base_lr"] == 0
    assert [r["config"]["optim.base_lr"] for r in STORE.records(cell("MLP")).values()] == [0.05] * 2


def test_only_a_rows_latex_is_mathematics_and_a_figure_is_ready_for_print(monkeypatch, capsys):
    monkeypatch.setattr(command, "_PLOTS", ("pdf",))
    rows = ROWS.replace("still: {", r"still: {latex: '$\eta = 0$', ").replace("MLP", "$MLP$")
    Path("e.yaml").write_text(f"{HEAD}curves: true\n{rows}")
    assert reproduce("--runs", "1") == 0
    texts = {
        kind: (STORE.tables / f"e{kind}").read_text() for kind in (".tex", "-gains.tex", ".md")
    }
    assert r"$\eta = 0$ & ours" in texts[".tex"] and "eta" not in texts[".md"]
    assert r"\$MLP\$ minus $\eta = 0$ &" in texts["-gains.tex"]
    assert r"Set in row still: optim.base\_lr 0." in texts[".tex"]
    assert "| row still | optim.base_lr 0 |" in texts[".md"]
    pdf = (STORE.tables / "e.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    figure = plots.experiment(report())
    first, second = figure.axes[0].lines
    assert (first.get_label(), second.get_label()) == (r"$\eta = 0$", r"\$MLP\$")
    assert first.get_linestyle() != second.get_linestyle() and not figure.get_suptitle()
    Path("e.yaml").write_text(HEAD + rows.replace("eta", "nothing"))
    assert main(["reproduce", "e.yaml", "--report"]) == 1
    assert "Row still: matplotlib cannot draw" in capsys.readouterr().err


def test_rows_can_show_the_baseline_of_shared_runs_in_another_metric(trained, capsys):
    Path("mlp.yaml").write_text(
        "dataset: {format: CSV, name: configs/example}\nmodel: {type: dgtat_mlp}\nnum_threads: 1\n"
        "gt: {layers: 1, dim_hidden: 8}\noptim: {max_epoch: 2}\n"
    )
    rows = "Trees: {config: mlp.yaml, scores: baseline}, MLP: {config: mlp.yaml, against: [Trees]}"
    Path("e.yaml").write_text(f"{HEAD}metric: f1\nrows: {{{rows}}}")
    assert reproduce("--runs", "1") == 0 and trained == [0]
    [record] = STORE.records(cell("MLP")).values()
    theirs, ours = (100 * r["scores"]["test"]["f1"] for r in (record["baseline"], record))
    assert [float(line["mean"]) for line in table("e.csv")] == pytest.approx([theirs, ours])
    assert float(table("e-gains.csv")[0]["mean"]) == pytest.approx(ours - theirs) != 0
    capsys.readouterr()
    assert main(["compare", str(STORE.work_folder(cell("MLP")) / "run0"), "--metric", "f1"]) == 0
    assert capsys.readouterr().out.splitlines()[2].split("|")[-2].strip() == f"{theirs:.2f}"
