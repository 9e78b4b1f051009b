"""The docs against the product: links against files, and examples run."""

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


def test_the_python_examples_of_the_model_page_run():
    text, names = (ROOT / "docs" / "model.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    assert names["logits"].shape == (50, 5)


def test_the_python_examples_of_the_readme_run():
    graph = Data(x=torch.randn(30, 8), edge_index=torch.randint(30, (2, 90)))
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(examples) == 2
    for example in examples:
        exec(example, names := {"data": graph})
        assert names["logits"].shape == (30, 7)
