"""GraphGym's global config is touched in one module, and only when registered code is to run."""

import ast
from pathlib import Path

from torch_geometric.graphgym import cfg as global_cfg
from torch_geometric.graphgym import register

import graphgps_dgtat
from graphgps_dgtat.data import generated
from graphgps_dgtat.graphgym import global_config
from graphgps_dgtat.runner.building import build_model
from graphgps_dgtat.runner.config import load_config

DEMO = "configs/dgtat/demo.yaml"


def names_the_global(node):
    if isinstance(node, ast.ImportFrom) and "graphgym" in (node.module or ""):
        return any(alias.name in ("cfg", "global_cfg") for alias in node.names)
    if isinstance(node, ast.Attribute) and node.attr in ("cfg", "global_cfg"):
        return ast.unparse(node.value).endswith(("graphgym", "config"))
    return False


def test_one_module_names_it():
    paths = Path(graphgps_dgtat.__file__).parent.rglob("*.py")
    trees = {path: ast.parse(path.read_bytes()) for path in paths}
    found = [name for name, tree in trees.items() if any(map(names_the_global, ast.walk(tree)))]
    assert found == [Path(global_config.__file__)]


def test_building_publishes_a_config_and_checking_another_leaves_it(registries):
    def loss(pred, true):
        return (pred.sum(), pred) if global_cfg.model.loss_fun == "mine" else None

    register.register_loss("mine", loss)
    build_model(load_config(DEMO, ["gt.layers", 5]), generated.demo())
    before = global_cfg.clone()
    load_config(DEMO, ["gt.layers", 1, "model.loss_fun", "mine"])
    assert global_cfg == before
    assert global_cfg.gt.layers == 5


def test_a_config_that_was_read_from_it_is_not_written_back():
    before = global_cfg.clone()
    global_config.publish(global_config.current_config({"seed": before.seed + 1}).clone())
    assert global_cfg == before
