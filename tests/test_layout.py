"""Folders import only what their job allows, and none below graphgym/ knows of cfg."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "graphgps_dgtat"
FOR_ALL = {"errors", "files", "migrations"}
MAY_IMPORT = {
    "ops": set(),
    "encodings": {"ops"},
    "nn": {"ops"},
    "models": {"nn", "ops"},
    "data": {"encodings", "ops"},
    "training": set(),
    "results": set(),
    "config": set(),
    "postprocess": {"data", "training"},
}
MAY_IMPORT["graphgym"] = set(MAY_IMPORT)
MAY_IMPORT["runner"] = set(MAY_IMPORT)
MAY_IMPORT["experiments"] = set(MAY_IMPORT)
MAY_IMPORT["cli"] = {"config", "experiments", "runner", "results"}
#: The layer for PyG users makes its own encodings.
EXCEPTIONS = {("nn/dgtat/conv_encodings.py", "encodings")}


@cache
def parsed(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def nodes(folder):
    for path in sorted((PACKAGE / folder).rglob("*.py")):
        name = path.relative_to(PACKAGE)
        for node in parsed(path):
            yield f"{name}:{getattr(node, 'lineno', 0)}", node


def imports(folder):
    for place, node in nodes(folder):
        if isinstance(node, ast.Import):
            yield from ((place, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ((place, f"{module}.{alias.name}") for alias in node.names)


def test_the_table_lists_every_folder():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_follow_the_table(folder):
    allowed = MAY_IMPORT[folder] | FOR_ALL | {folder}
    own = [(place, name) for place, name in imports(folder) if name.startswith(PACKAGE.name)]
    used = {(place.partition(":")[0], f"{name}.".split(".")[1]) for place, name in own}
    assert {(path, other) for path, other in used if other not in allowed} <= EXCEPTIONS


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions count too."""

    def module(path):
        return ".".join((PACKAGE.name, *Path(path).with_suffix("").parts)).removesuffix(".__init__")

    needs = {module(path.relative_to(PACKAGE)): set() for path in PACKAGE.rglob("*.py")}
    for place, name in imports(""):
        imported = name if name in needs else name.rpartition(".")[0]
        if imported in needs:
            needs[module(place.partition(":")[0])].add(imported)
    assert sum(map(len, needs.values())) > len(needs)
    TopologicalSorter(needs).prepare()  # raises CycleError, with the circle


def test_imports_are_absolute_and_by_name():
    assert [place for place, name in imports("") if name[0] == "." or name[-1] == "*"] == []


@pytest.mark.parametrize(
    "folder", sorted(MAY_IMPORT.keys() - {"config", "graphgym", "runner", "experiments"})
)
def test_nothing_below_graphgym_reads_cfg(folder):
    config_modules = ("yacs", "torch_geometric.graphgym")
    assert [place for place, name in imports(folder) if name.startswith(config_modules)] == []
    assert [
        place
        for place, node in nodes(folder)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value).split(".")[-1] == "cfg"
    ] == []


def test_results_know_nothing_of_models():
    assert [place for place, name in imports("results") if name.startswith("torch")] == []


def test_no_text_is_run_as_code():
    assert [
        place
        for place, node in nodes("")
        if isinstance(node, ast.Name) and node.id in ("eval", "exec")
    ] == []
