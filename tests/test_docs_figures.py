"""Every figure in the docs against its records. CONTRIBUTING.md says how to quote one."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from graphgps_dgtat.experiments import linking, shipped
from graphgps_dgtat.experiments.definition import read_experiment
from graphgps_dgtat.results.bench import bench_markdown
from graphgps_dgtat.results.brec import brec_files
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.results.report import Report
from graphgps_dgtat.results.run_table import read_lines, to_record
from graphgps_dgtat.results.runs import Runs
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.results.tables import as_latex

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "records"
STORE = Store(RECORDS / "experiments")
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
#: 84.10 ± 0.35 (10), or 84.10 (1), or +0.60 (-0.02 to +1.22).
FIGURE = re.compile(r"[-+]?\d+\.\d+(?: ± \d+\.\d+)? \((?:\d+|[-+][\d.]+ to [-+][\d.]+)\)")
SOURCE = re.compile(r"\]\((?:\.\./)?records/(experiments/tables|runs)/([\w-]+)")


@cache
def layout(name):
    return linking.filled(linking.linked(read_experiment(name, {}), STORE), STORE)


@cache
def report(name):
    return Report(layout(name))


def table_rows(text):
    """The cells of each row of each pipe table, with that table's header."""
    for table in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE):
        lines = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
        header, _, *rows = ([cell.strip() for cell in line] for line in lines)
        yield from ((header, row) for row in rows)


def position(*labels):
    """A row and a column, in either order and in any case."""
    return frozenset(label.strip("`").lower() for label in labels)


def recorded(kind, name):
    """The position and the text of each score and each paired difference of a source."""
    if kind == "runs":
        return [(position(name), Runs(read_records(RECORDS / kind / name)).shown())]
    if name == "brec":  # its table holds counts, and is compared whole below
        return []
    figures = [(position(*at), result.shown()) for at, result in report(name).results.items()]
    return figures + [
        (position(*row[:2]), f"{row[2]} ({row[3]})")
        for header, row in table_rows(report(name).markdown())
        if header[0] == "difference"
    ]


def unfounded(section):
    """The figures that the section's sources lack, or have in another row or column."""
    known = [figure for source in SOURCE.findall(section) for figure in recorded(*source)]
    positions, texts = {at for at, _ in known}, {text for _, text in known}
    wrong = [text for text in FIGURE.findall(" ".join(section.split())) if text not in texts]
    for header, row in table_rows(section):
        for heading, cell in zip(header, row, strict=True):
            at, text = position(row[0], heading), cell.strip("*")
            if at in positions and text in texts and (at, text) not in known:
                wrong.append(text)
    return wrong


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_quoted_figure_is_that_of_its_records(page):
    sections = re.split(r"^(?=## )", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    assert [figure for section in sections for figure in unfounded(section)] == []


def test_a_figure_is_caught_if_it_is_changed_misplaced_or_without_a_source():
    ours, gcn = (report("csl").results[row, "CSL"].shown() for row in ("DGTAT", "GCN"))
    source = "\nRecords: [csl](../records/experiments/tables/csl.md).\n"
    table = "| Data | DGTAT | GCN |\n|---|---|---|\n| CSL | {} | {} |\n"
    assert unfounded(table.format(ours, gcn) + source) == []
    assert unfounded(table.format(gcn, ours) + source) == [gcn, ours]
    assert unfounded(table.format(ours, gcn)) == [ours, gcn]
    assert unfounded(f"It gains +1.00\n(+0.50 to +1.50).{source}") == ["+1.00 (+0.50 to +1.50)"]


@pytest.mark.parametrize("name", shipped("experiments"))
def test_each_experiments_page_is_that_of_its_records(name):
    page = (STORE.tables / f"{name}.md").read_text(encoding="utf-8")
    files = brec_files(layout(name)) if name == "brec" else report(name).files()
    assert page == files[f"{name}.md"], "run/docs.sh writes it anew"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
def test_every_table_compiles_and_fits_its_page(tmp_path):
    texts = [as_latex([["α ≤ λ −", "a_b"], ["[x]", "1 ± 2 †"]], 1)]
    for name in shipped("experiments"):
        files = brec_files(layout(name)) if name == "brec" else report(name).files()
        texts += [text for file, text in files.items() if file.endswith(".tex")]
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\textwidth=5.5in\textheight=9in"
    floats = [rf"\begin{{table}}\centering {text}\end{{table}}\clearpage" for text in texts]
    lines = [head, r"\begin{document}", *floats, r"\end{document}"]
    (tmp_path / "paper.tex").write_text("\n".join(lines), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall(r"Overfull.*|Float too large.*", done.stdout) == []
    assert f"({len(texts)} pages" in done.stdout


def test_a_cell_with_recorded_runs_shows_some():
    names = [path.stem for path in (STORE.root / "records").glob("*.csv")]
    assert {"table3", "brec"} <= set(names) <= set(shipped("experiments"))
    for name in names:
        for at, cells in STORE.cells(name).items():
            assert bool(layout(name).slots[at].runs) == any(map(STORE.records, cells)), (name, at)


def test_figure_4_bolds_the_row_that_is_ahead_on_shared_runs_and_not_the_highest_mean():
    page = report("figure4").markdown()
    assert "**80.98 ± 1.41 (10)**" in page and " 81.23 ± 0.54 (3) " in page


@pytest.mark.parametrize("record", sorted(RECORDS.glob("bench/*.csv")), ids=lambda path: path.name)
def test_benchmark_tables_are_those_of_their_records(record):
    table = bench_markdown([to_record(line) for line in read_lines(record)])
    assert table in (ROOT / "docs" / "speed.md").read_text(encoding="utf-8")
