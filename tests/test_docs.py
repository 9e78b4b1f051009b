"""The docs against the product: tables against records, links against files, examples run."""

import json
import re
from pathlib import Path

import pytest

from graphgps_dgtat.results.bench import bench_markdown
from graphgps_dgtat.results.records import read_records
from graphgps_dgtat.results.summary import summarize

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "docs" / "records"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: A figure links to the runs behind it: [84.10 ± 0.35](records/dgtat-cora)
FIGURE = re.compile(r"\[([\d. ±]+)\]\((?:docs/)?records/([\w-]+)\)")


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_every_linked_score_is_that_of_its_records(page):
    figures = FIGURE.findall((ROOT / page).read_text(encoding="utf-8"))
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
