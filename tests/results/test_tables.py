import csv
import io
from pathlib import Path

import numpy as np
import pytest

from graphgps_dgtat.results.aggregate import combine
from graphgps_dgtat.results.provenance import anonymous
from graphgps_dgtat.results.tables import as_csv, as_latex, as_markdown


def test_rows_combine_to_mean_and_population_deviation():
    values = [0.8, 0.85, 0.95]
    rows = [{"epoch": 7 + i, "mae": v, "auc": None, "f1": None} for i, v in enumerate(values)]
    rows[1]["f1"] = 0.5
    assert combine(rows) == {
        **{"epoch": 7, "runs": 3, "auc": None, "auc_std": None, "f1": 0.5, "f1_std": 0},
        **{"mae": pytest.approx(np.mean(values)), "mae_std": pytest.approx(np.std(values))},
    }


def test_text_stays_text_in_a_spreadsheet():
    row = ["=1+1", "+a", "-1+1", " @b", "\tc", "-5", "-0.5", 'a,"b"\n', -2.5, None]
    expected = ["'=1+1", "'+a", "'-1+1", "' @b", "'\tc", "-5", "-0.5", 'a,"b"\n', "-2.5", ""]
    assert list(csv.reader(io.StringIO(as_csv([row])))) == [expected]


def test_text_stays_text_in_latex():
    lines = as_latex([["a_b", "%"], ["[\\input{x}&$#^~", "1 ± 2"]], left=1).splitlines()[3:]
    assert lines[0] == r"\begin{tabular}{lr}" and lines[2] == r"a\_b & \% \\"
    assert lines[4] == (
        r"{[}\textbackslash{}input\{x\}\&\$\#\textasciicircum{}\textasciitilde{} & 1 $\pm$ 2 \\"
    )


def test_a_wide_table_goes_into_blocks_that_repeat_the_names():
    lines = as_latex([["m", *"abc"], ["x", 1, 2, 3]], left=1, across=2).splitlines()
    rows = [line.removesuffix(r" \\").split(" & ") for line in lines if "&" in line]
    assert rows == [["m", "a", "b"], ["x", "1", "2"], ["m", "c", ""], ["x", "3", ""]]


def test_text_stays_text_in_markdown():
    assert as_markdown([["a_b", "n"], ["<i>|\n_x", 12]], left=1).splitlines() == [
        r"| a_b         |   n |",
        r"|:------------|----:|",
        r"| \<i\>\| \_x |  12 |",
    ]


def test_paths_lose_the_names_of_people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = ["--cfg=/home/someone/a.yaml", str(Path.cwd() / "data"), str(Path.home()), "a/b", 3]
    assert anonymous({"k": given}) == {"k": ["--cfg=.../a.yaml", "data", "~", "a/b", 3]}
