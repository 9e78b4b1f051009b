import random
from pathlib import Path

import pytest
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import set_cfg
from yacs.config import CfgNode

from graphgps_dgtat.config import yaml_file
from graphgps_dgtat.config.shipped import shipped_configs
from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.runner import machine, reference
from graphgps_dgtat.runner.config import dump_config, load_config, read_config

ROOT = Path(__file__).parents[2]
TEXT = "# größe\nseed: 3\noptim:\n  base_lr: 0.05\nname_tag: é\n"


@pytest.fixture
def read(tmp_path):
    def read(content, *overrides):
        path = tmp_path / "x.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_config(path, overrides)

    return read


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("optim.base_lr", "1e-3", 0.001),
        ("optim.weight_decay", "0", 0.0),
        ("optim.max_epoch", "1e3", 1000),
        ("optim.max_epoch", "010", 10),
        ("gnn.batchnorm", "false", False),
        ("gnn.batchnorm", "NO", False),
        ("gnn.batchnorm", "0", False),
        ("dataset.name", "2024", "2024"),
        ("name_tag", "007", "007"),
        ("name_tag", "no", "no"),
        ("name_tag", "None", "None"),
        ("run_multiple_splits", "[0, 2]", [0, 2]),
        ("run_multiple_splits", "(0, 2)", [0, 2]),
        ("run_multiple_splits", "2", [2]),
        ("dataset.split", "[[0, 5], [5, 7], [7, 9]]", [[0, 5], [5, 7], [7, 9]]),
        ("gnn.dim_inner", "null", 64),
    ],
)
def test_a_value_is_read_as_the_type_of_its_key(read, name, text, value):
    for cfg in (read(f"{name}: {text}"), read_config(None, [name, text])):
        assert repr(flatten(cfg)[name]) == repr(value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\noptim:\n  bas_lr: 1", r"line 3: unknown key optim.bas_lr.*optim.base_lr\?"),
        ("max_epoch: 5", r"Did you mean optim.max_epoch\?"),
        ("optm:\n  base_lr: 1", r"Did you mean optim.base_lr\?"),
        ("optim: 5", "optim is a section"),
        ("seed:\n  value: 5", "seed takes a value"),
        ("gt:\n  layers: many", "line 2: gt.layers must be a whole number, not many"),
        ("gt:\n  layers: 2.5", "whole number"),
        ("gt:\n  layers: true", "whole number"),
        ("gt:\n  layers: [2]", "whole number"),
        ("gt:\n  layers: 0", "at least 1"),
        ("gt:\n  dropout: 1.5", "at most 1"),
        ("gt:\n  dropout: 0,5", "must be a number, not 0,5"),
        ("gt:\n  dropout: nan", "must be a number"),
        ("gnn:\n  batchnorm: maybe", "true or false"),
        ("run_multiple_splits: 0, 1", "in brackets"),
        ("run_multiple_splits: [0, a]", "whole number, not a"),
        ("metric_agg: print(1)", r"metric_agg print\(1\) is not supported"),
        ("gt:\n  rezero: True", "gt.rezero true is not supported"),
        ("optim:\n  base_lr:\nseed: 1", "optim.base_lr has no value"),
        ("optim:\n  base_lr: 1\noptim:\n  max_epoch: 2", "line 3: optim appears a second time"),
        ("seed: 1\nseed: 2", "seed appears a second time"),
        ("optim.base_lr: 1\noptim:\n  base_lr: 2", "optim.base_lr is already set"),
        ("optim:\n\tbase_lr: 1", "line 2.*not tabs"),
        ("seed:\xa01\noptim:\n  base_lr: 1", "no-break spaces"),
        ("seed: 1\n---\nseed: 2", "single document"),
        ("", "holds no settings"),
        ("- seed", "holds no settings"),
        (TEXT.encode("cp1252"), "save it as UTF-8"),
        ("seed: !!python/object/apply:os.getpid []", "whole number"),
    ],
)
def test_a_mistake_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["seed"], "come in pairs"),
        (["seed=1"], "with a space: seed 1"),
        (["model.type", "dgtatt"], r"Did you mean dgtat\?"),
        (["name_tag", "../up"], "name_tag"),
        (["run_multiple_splits", "[1, 1]"], "twice"),
    ],
)
def test_a_bad_override_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        load_config("configs/dgtat/demo.yaml", overrides)


def test_an_override_replaces_even_a_refused_value(read):
    cfg = read("seed: 1\npretrained:\n  dir: old", "pretrained.dir", "", "seed", 2, "seed", 5)
    assert (cfg.seed, cfg.pretrained.dir) == (5, "")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be"])
def test_files_as_editors_save_them(read, encoding, newline):
    mark = "\ufeff" if "16" in encoding else ""
    cfg = read((mark + TEXT.replace("\n", newline)).encode(encoding))
    assert (cfg.seed, cfg.optim.base_lr, cfg.name_tag) == (3, 0.05, "é")


def test_aliases_and_merges(read):
    cfg = read(
        "posenc_LapPE: &shared\n  dim_pe: &width 8\n  layers: 2\n"
        "posenc_RWSE:\n  <<: *shared\n  layers: 5\ngt:\n  dim_hidden: *width"
    )
    assert (cfg.posenc_RWSE.dim_pe, cfg.posenc_RWSE.layers, cfg.gt.dim_hidden) == (8, 5, 8)


def chain(item, links):
    lines = [f"a{n + 1}: &a{n + 1} [{item.replace('*', f'*a{n}')}]" for n in range(links)]
    return "\n".join(["a0: &a0 [1]", *lines])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#" * (yaml_file.MAX_BYTES + 1), "256,000 bytes"),
        ("seed: " + "[" * 100_000, "16 levels"),
        (chain("*", 1000), "16 levels"),
        (chain("*, " * 9, 10), "20,000 values"),
        ("seed: &a [*a]", "refers to itself"),
    ],
    ids=["size", "nesting", "nesting by alias", "aliases", "cycle"],
)
def test_limits(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_damaged_files_give_only_clear_errors(read):
    rng = random.Random(0)
    original = "seed: &s 3\noptim:\n  base_lr: 1e-3\n  steps: [1, *s]\ngt: {layers: 2}\n"
    refused = 0
    for _ in range(150):
        text = list(original)
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice("[]{}:,-*&!?|<#'\"\n \0e9")
        try:
            read("".join(text))
        except InputError:
            refused += 1
    assert 75 < refused < 150


def test_derived_values(read):
    cfg = read("gt:\n  dim_hidden: 24\ndataset:\n  task: graph")
    assert (cfg.gnn.dim_inner, cfg.gnn.head, cfg.num_threads) == (24, "graph", machine.cores())
    assert read("gt:\n  dim_hidden: 24", "gnn.dim_inner", 16).gnn.dim_inner == 16


def test_a_dumped_config_reloads_to_the_same_values(read):
    cfg = read("name_tag: '1e3'\ngnn:\n  agg: mean\ngt:\n  dropout: 1e-7\nout_dir: 'a: b'")
    assert read(dump_config(cfg)) == cfg
    assert read(dump_config(cfg), "gt.dim_hidden", 8).gnn.dim_inner == 8


def test_configs_share_no_state():
    read_config(None).run_multiple_splits.append(1)
    assert read_config(None).run_multiple_splits == []


def test_every_stock_key_has_a_treatment(monkeypatch):
    monkeypatch.setattr(register, "config_dict", {})
    stock = CfgNode()
    set_cfg(stock)
    assert flatten(stock).keys() - schema.KEYS.keys() == set()


@pytest.mark.parametrize("name", sorted(schema.REFUSED))
def test_a_refused_key_takes_only_its_default(name):
    default = schema.KEYS[name].default
    other = {bool: not default, list: [1], str: "other"}.get(type(default), 7)
    with pytest.raises(InputError, match=f"{name} .* is not supported"):
        read_config(None, [name, other])


def test_every_default_is_within_its_own_limits():
    pairs = [item for pair in schema.defaults().items() for item in pair]
    assert read_config(None, pairs) == read_config(None)


def test_shipped_configs_load_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    types = {load_config(path).model.type for path in shipped_configs()}
    assert types == set(schema.MODELS)
    with pytest.raises(InputError, match=r"Did you mean configs/dgtat/demo.yaml\?"):
        load_config("configs/dgtat/demo.yml")


def test_a_local_file_comes_before_a_shipped_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("configs/dgtat").mkdir(parents=True)
    Path("configs/dgtat/demo.yaml").write_text("seed: 41")
    assert read_config("configs/dgtat/demo.yaml").seed == 41


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_docs_list_the_current_keys(name):
    page = ROOT / "docs" / name
    cure = "run: python -m graphgps_dgtat.runner.reference"
    assert page.read_text(encoding="utf-8") == reference.refreshed(page), cure
