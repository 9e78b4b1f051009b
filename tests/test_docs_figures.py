"""Every figure in the docs against its records. CONTRIBUTING.md says how to quote one."""

import json
import re
from functools import cache
from pathlib import Path

import pytest

from graphgps_dgtat.experiments.brec import runner as brec
from graphgps_dgtat.experiments.definition import read_experiment
from graphgps_dgtat.experiments.sections import shipped
from graphgps_dgtat.results.bench import bench_markdown
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.results.report import Report, Result
from graphgps_dgtat.results.store import Store

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "records"
STORE = Store(RECORDS / "experiments")
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
#: 84.10 ± 0.35 (10), or 84.10 (1), or +0.60 (-0.02 to +1.22).
FIGURE = re.compile(r"[-+]?\d+\.\d+(?: ± \d+\.\d+)? \((?:\d+|[-+][\d.]+ to [-+][\d.]+)\)")
SOURCE = re.compile(r"\]\((?:\.\./)?records/(experiments/tables|runs)/([\w-]+)")


@cache
def report(name):
    return Report(read_experiment(name, {}).layout, STORE)


def table_rows(text):
    """The cells of each row of each pipe table, with that table's header."""
    for table in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE):
        lines = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
        header, _, *rows = ([cell.strip() for cell in line] for line in lines)
        yield from ((header, row) for row in rows)


def place(*labels):
    """A row and a column, in either order and in any case."""
    return frozenset(label.strip("`").lower() for label in labels)


def recorded(kind, name):
    """The place and the text of each score and each paired difference of a source."""
    if kind == "runs":
        return [(place(name), Result(read_records(RECORDS / kind / name), "").shown())]
    if name == "brec":  # its table holds counts, and has a test of its own below
        return []
    figures = [(place(*at), result.shown()) for at, result in report(name).results.items()]
    return figures + [
        (place(*row[:2]), f"{row[2]} ({row[3]})")
        for header, row in table_rows(report(name).markdown())
        if header[0] == "difference"
    ]


def unfounded(section):
    """The figures that the section's sources lack, or have in another row or column."""
    known = [figure for source in SOURCE.findall(section) for figure in recorded(*source)]
    places, texts = {at for at, _ in known}, {text for _, text in known}
    wrong = [text for text in FIGURE.findall(" ".join(section.split())) if text not in texts]
    for header, row in table_rows(section):
        for heading, cell in zip(header, row, strict=True):
            at, text = place(row[0], heading), cell.strip("*")
            if at in places and text in texts and (at, text) not in known:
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
    assert page == report(name).markdown(), "run/docs.sh writes it anew"


def test_brecs_page_is_that_of_its_records_and_leaves_none_out():
    models = brec.models({}, STORE.root)
    assert (STORE.tables / "brec.md").read_text("utf-8") == brec.files(models, {})["brec.md"]
    assert {path.name for path in STORE.root.glob("brec/records/*")} == {m.cell for m in models}


def test_no_record_is_left_out_of_the_tables():
    slots = [slot for name in shipped("experiments") for slot in report(name).layout.slots.values()]
    assert {path.name for path in (STORE.root / "records").iterdir()} <= {s.cell for s in slots}


@pytest.mark.parametrize("record", sorted(RECORDS.glob("bench/*.json")), ids=lambda path: path.name)
def test_benchmark_tables_are_those_of_their_records(record):
    table = bench_markdown(json.loads(record.read_text(encoding="utf-8")))
    assert table in (ROOT / "docs" / "speed.md").read_text(encoding="utf-8")
