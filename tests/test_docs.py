"""The docs against the product: tables against records, links against files, examples run."""

import json
import re
from functools import cache
from pathlib import Path

import pytest

from graphgps_dgtat.experiments.definition import read_experiment
from graphgps_dgtat.experiments.sections import shipped
from graphgps_dgtat.results.bench import bench_markdown
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.results.report import Report
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.results.summary import summarize

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "docs" / "records"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: A figure links to the runs behind it: [84.10 ± 0.35](records/name)
FIGURE = re.compile(r"\[([\d. ±]+)\]\((?:docs/)?records/([\w-]+)\)")
STORE = Store(ROOT / "docs" / "experiments")
#: Or to a table, and its title names the cell: [84.10 ± 0.35 (10)](…/table3.md "DGTAT: Cora")
QUOTE = re.compile(r'\[([^]]+)\]\((?:docs/)?experiments/tables/([\w-]+)\.md "([^"]+)"\)')


@cache
def report(name):
    return Report(read_experiment(name, {}).layout, STORE)


def quotable(name):
    """Each score and each paired difference of an experiment's page, by "row: column"."""
    figures = {": ".join(at): result.shown() for at, result in report(name).results.items()}
    for line in report(name).markdown().splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if cells and " minus " in cells[0]:
            figures[": ".join(cells[:2])] = f"{cells[2]} ({cells[3]})"
    return figures


@pytest.mark.parametrize("name", shipped("experiments"))
def test_each_experiments_page_is_that_of_its_records(name):
    page = (STORE.tables / f"{name}.md").read_text(encoding="utf-8")
    assert page == report(name).markdown(), "run/docs.sh writes it anew"


def test_no_record_is_left_out_of_the_tables():
    slots = [slot for name in shipped("experiments") for slot in report(name).layout.slots.values()]
    assert {path.name for path in (STORE.root / "records").iterdir()} <= {s.cell for s in slots}


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_every_quoted_figure_is_that_of_its_cell(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    quotes = QUOTE.findall(text)
    assert len(quotes) == len(re.findall(r"\[[-+\d][^]]*\]\([\w/]*/tables/", text)) > 0
    assert quotes == [(quotable(name).get(at), name, at) for _, name, at in quotes]


def test_every_linked_score_is_that_of_its_records():
    figures = FIGURE.findall((ROOT / "docs/results.md").read_text(encoding="utf-8"))
    assert figures
    assert figures == [
        (summarize(name, read_records(RECORDS / name)).shown("test"), name) for _, name in figures
    ]


@pytest.mark.parametrize("record", sorted(RECORDS.glob("*.json")), ids=lambda path: path.name)
def test_benchmark_tables_are_those_of_their_records(record):
    table = bench_markdown(json.loads(record.read_text(encoding="utf-8")))
    assert table in (ROOT / "docs" / "speed.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_and_named_configs_exist(page):
    text = page.read_text(encoding="utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#\s]+)", text)]
    configs = [ROOT / name for name in re.findall(r"configs/[a-z\d]+/[\w-]+\.yaml", text)]
    assert [path for path in links + configs if not path.exists()] == []


def test_the_python_examples_of_the_model_page_run():
    text, names = (ROOT / "docs" / "model.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    assert names["logits"].shape == (50, 5)
