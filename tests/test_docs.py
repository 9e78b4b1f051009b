"""The docs against the product: links against files, and examples run."""

import pkgutil
import re
from pathlib import Path

import pytest
import torch
from torch_geometric.data import Data

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_and_named_configs_exist(page):
    text = page.read_text(encoding="utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#\s]+)", text)]
    configs = [ROOT / name for name in re.findall(r"configs/[a-z\d]+/[\w-]+\.yaml", text)]
    assert [path for path in links + configs if not path.exists()] == []


def names_shown(text):
    """The package's modules, and their members, that a page imports or names in full."""
    for module, names in re.findall(r"from (graphgps_dgtat[\w.]*) import ([\w, ]+)", text):
        yield from (f"{module}.{name.split()[0]}" for name in names.split(","))
    yield from re.findall(r"\b(graphgps_dgtat(?:\.\w+)+)", text)
    for name, module in re.findall(r"with `(\w+)`\s+from\s+`(graphgps_dgtat[\w.]*)`", text):
        yield f"{module}.{name}"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_name_that_a_page_shows_can_be_imported(page):
    written_by_the_reader = ("graphgps_dgtat.encodings.pagerank", "graphgps_dgtat.models.ranked")
    for name in names_shown(page.read_text(encoding="utf-8")):
        if not name.startswith(written_by_the_reader):
            pkgutil.resolve_name(name)


def test_names_are_found_in_code_and_in_text():
    text = "from graphgps_dgtat import a, b\nwith `c` from `graphgps_dgtat.d`"
    assert {name[15:] for name in names_shown(text)} == {"a", "b", "d", "d.c"}


def test_the_python_examples_of_the_model_page_run():
    text, names = (ROOT / "docs" / "model.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    assert names["logits"].shape == (50, 5)


def test_the_python_examples_of_the_readme_run():
    graph = Data(x=torch.randn(30, 8), edge_index=torch.randint(30, (2, 90)))
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(from .*?)```", text, re.DOTALL)  # of the layers
    assert len(examples) == 2
    for example in examples:
        exec(example, names := {"data": graph})
        assert names["logits"].shape == (30, 7)
