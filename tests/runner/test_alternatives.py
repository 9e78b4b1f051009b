"""``dgtat.train.alternatives``."""

import pytest

from graphgps_dgtat import InputError
from graphgps_dgtat.runner import alternatives
from graphgps_dgtat.runner.config import load_config, recipes
from graphgps_dgtat.runner.pipeline import train_from_file
from graphgps_dgtat.runner.saved import open_run

CONFIG = """
dataset: {format: Generated, name: demo}
model: {type: dgtat_gcn}
gt: {layers: 1, dim_hidden: 8}
optim: {base_lr: 0, max_epoch: 30}
dgtat:
  train:
    alternatives:
      - optim.base_lr 1e30
      - optim.base_lr 0.05
        gt.dim_hidden 16
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three.yaml").write_text(CONFIG)
    return "three.yaml"


@pytest.fixture
def trials(monkeypatch):
    """The epochs and the test rows of each trial."""
    seen, fit = [], alternatives.fit_unrecorded

    def watched(cfg, dataset, split, seed):
        seen.append((cfg.optim.max_epoch, len(split.test)))
        return fit(cfg, dataset, split, seed)

    monkeypatch.setattr(alternatives, "fit_unrecorded", watched)
    return seen


def test_the_best_on_validation_is_trained_and_saved_and_not_chosen_again(config, trials):
    folder = train_from_file(config)
    cfg = open_run(folder).cfg
    assert (cfg.optim.base_lr, cfg.gt.dim_hidden, cfg.dgtat.train.alternatives) == (0.05, 16, [])
    assert trials == [(10, 0)] * 3
    assert train_from_file(config, ["train.auto_resume", True], repeat=2) == folder
    assert len(trials) == 3 and (folder / "1").is_dir()


def test_an_override_holds_in_every_recipe(config):
    found = recipes(load_config(config, ["optim.base_lr", 0.2]))
    assert [(cfg.optim.base_lr, cfg.gt.dim_hidden) for cfg in found] == [(0.2, 8), (0.2, 16)]


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("gt.layer 2", "Did you mean gt.layers"),
        ("gt.layers 0", "alternatives: gt.layers must be at least 1"),
        ("gt.layers", "come in pairs"),
        ("dgtat.undirected true", "cannot differ"),
        ("seed 3", "cannot differ"),
        ("gt.n_heads 5", "must divide"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_config(recipe, message):
    with pytest.raises(InputError, match=message):
        load_config("configs/dgtat/demo.yaml", ["dgtat.train.alternatives", [recipe]])
