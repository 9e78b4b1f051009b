"""The shipped experiments and search spaces, and what a slip in such a file is answered with."""

import math
from pathlib import Path

import pytest

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments import shipped
from graphgps_dgtat.experiments.definition import read_experiment
from graphgps_dgtat.experiments.settings import name_of, resolve
from graphgps_dgtat.experiments.space import read_search

CORA = Path("configs/dgtat/cora.yaml")


@pytest.fixture(scope="module")
def experiments():
    """Reading an experiment checks the whole config of each of its cells."""
    return {name: read_experiment(name, {}) for name in shipped("experiments")}


def test_no_two_cells_of_a_shipped_experiment_are_the_same(experiments):
    assert {f"table{n}" for n in (3, 4, 5, 7, 8, 9, 11)} <= experiments.keys()
    for name, experiment in experiments.items():
        scores = {row.label: row.scores for row in experiment.layout.rows}
        shown = {(cell.name, scores[cell.at[0]]) for cell in experiment.cells}
        assert len(shown) == len(experiment.cells) > 1, name


def test_experiments_share_their_equal_cells(experiments):
    rows = dict.fromkeys(("table5", "table7", "table8", "figure3"), "DGTAT")
    rows["table3"] = "plain DGTAT"
    assert len({experiments[n].layout.slots[row, "Cora"].cell for n, row in rows.items()}) == 1


def test_a_cells_name_follows_what_is_computed_and_not_where():
    def name(changes):
        return name_of(resolve({"model.type": "dgtat", **changes}), None)

    same = {"out_dir": "x", "dataset.dir": "y", "num_threads": 3, "dgtat.sampling": True}
    assert name({}) == name(same) != name({"dgtat.sampling": False})


def test_the_papers_grid_keeps_nothing_of_our_recipe():
    search = read_search("paper", CORA, {})
    assert math.prod(map(len, search.choose.values())) == 405
    cfg = resolve(search.settings)
    assert (cfg.dataset.name, cfg.dgtat.block.residual) == ("Cora", "none")
    assert (cfg.dgtat.block.transform, cfg.dgtat.optim.attention_lr_factor) == ("linear", 1)


def test_the_wide_space_gives_equal_budgets_and_each_model_its_own_keys():
    ours = read_search("wide", CORA, {"gt.layers": 2})
    theirs = read_search("wide", Path("configs/gcnii/cora.yaml"), {})
    assert (ours.trials, ours.runs) == (theirs.trials, theirs.runs)
    assert "dgtat.k" in ours.choose.keys() - theirs.choose.keys()
    assert {"dgtat.gcnii.alpha", "gt.layers"} <= theirs.choose.keys() - ours.choose.keys()


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ("choose: {seed: [1, 2]}", "seed cannot be tuned"),
        ("choose: {dataset.split_index: [1, 2]}", "cannot be tuned"),
        ("choose: {gt.layer: [1, 2]}", "line 2: unknown key gt.layer. Did you mean gt.layers"),
        ("choose: {gt.dropout: [0, 2]}", "at most 1"),
        ("choose: {gt.layers: 2}", "needs a list"),
        ("choose: {gt.dropout: {low: 0, high: 1, log: true}}", "above 0 with log"),
        ("models: [dgtat_gcn], choose: {gt.layers: [1]}", "nothing to choose"),
        ("models: [dgtat_gnc], choose: {gt.layers: [1]}", "Did you mean dgtat_gcn"),
    ],
)
def test_slips_in_a_space(tmp_path, group, message):
    (tmp_path / "s.yaml").write_text(f"trials: 2\ngroups: {{a: {{{group}}}}}")
    with pytest.raises(InputError, match=message):
        read_search(str(tmp_path / "s.yaml"), CORA, {})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("agianst: [b]", "Did you mean against"),
        ("against: [b]", "b, which is no row"),
        ("paper: [1, 2]", "2 figures for 1 columns"),
        ("scores: trees", "must be baseline or network"),
        ("in: {d: {}}", "unknown key d"),
        ("set: {gt: {layers: 1}}", "gt.name"),
        ("set: {gt.n_heads: 7}", "rows, a, column c: gt.n_heads 7 must divide"),
    ],
)
def test_slips_in_an_experiment(tmp_path, row, message):
    text = f"title: T\nruns: 2\ncolumns: {{c: {{}}}}\nrows: {{a: {{config: {CORA}, {row}}}}}"
    (tmp_path / "e.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_experiment(str(tmp_path / "e.yaml"), {})


def test_a_columns_search_gives_all_its_rows_one_budget(experiments):
    experiment = experiments["equal-search"]
    budgets = {(cell.at[1], cell.search.trials, cell.search.runs) for cell in experiment.cells}
    assert budgets == {("Texas", 16, 3), ("Cornell-2021", 16, 3), ("Actor", 16, 1)}
    assert experiment.layout.notes[-1] == (
        "Actor: tuned on validation in each row, over the space shared, with 16 trials of 1 run(s)."
    )


@pytest.mark.parametrize(
    ("column", "row", "message"),
    [
        ("search: rates", "search: small", "the row and the column both"),
        ("search: rates", "trials: 9", "the row and the column both"),
        ("trials: 9", "set: {}", "trials is the budget of a search"),
    ],
)
def test_a_cell_has_one_search(tmp_path, column, row, message):
    (tmp_path / "e.yaml").write_text(
        f"title: t\nruns: 1\ncolumns: {{c: {{{column}}}}}\nrows: {{a: {{config: {CORA}, {row}}}}}"
    )
    with pytest.raises(InputError, match=message):
        read_experiment(str(tmp_path / "e.yaml"), {})
