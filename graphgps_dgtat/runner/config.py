"""From a YAML file and overrides to a checked config, and back to a file that reruns it."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from torch_geometric.graphgym.config import set_cfg
from yacs.config import CfgNode

from graphgps_dgtat import migrations
from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.key_names import refuse_unknown, remember
from graphgps_dgtat.config.shipped import find_config
from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.config.values import as_text, convert, show, stored_entries
from graphgps_dgtat.config.yaml_file import Entry, Text
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import node_batches, schema, training_settings
from graphgps_dgtat.graphgym.dialect import resolve_dialect
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.graphgym.networks import gps
from graphgps_dgtat.graphgym.networks.pairs import default_head
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.runner import machine, pretrained, train_modes
from graphgps_dgtat.training.processes import launched

log = logging.getLogger(__name__)

_ALTERNATIVES = "dgtat.train.alternatives"
#: In a run's own folder, the config of the recipe that it chose.
RECIPE = "config.yaml"


def load_config(path: str | PathLike[str] | None, overrides: Sequence[Any] = ()) -> CfgNode:
    """The defaults, then the file, then the overrides; checked, with every derived value set.

    Args:
        path: a YAML file, or the name of a shipped one, such as ``configs/dgtat/demo.yaml``.
        overrides: dotted names and their values in turn: ``["optim.base_lr", 0.01]``.
    """
    cfg = read_config(path, overrides)
    check(cfg)
    return cfg


def read_config(path: str | PathLike[str] | None, overrides: Sequence[Any] = ()) -> CfgNode:
    """As :func:`load_config`, but each value is checked alone, and not against the others."""
    entries = stored_entries(find_config(Path(path))) if path is not None else []
    keys = _registered_keys() | schema.KEYS
    values = {name: key.default for name, key in keys.items()}
    pairs = _pairs(overrides)
    for name, entry in {entry.name: entry for entry in [*entries, *pairs]}.items():
        refuse_unknown(entry, keys, schema.IMPLEMENTED)
        values[name] = convert(entry, keys[name])
        if name in schema.REFUSED and values[name] != keys[name].default:
            raise InputError(
                f"{entry.place}: {name} {show(values[name])} is not supported. "
                f"Remove it, or set it to {show(keys[name].default)}."
            )
    in_file, overridden = ({entry.name: entry for entry in given} for given in (entries, pairs))
    if "gnn.dim_inner" not in overridden and _equal_widths(in_file):
        values["gnn.dim_inner"] = None  # so that it follows an override of the other
    held = () if _ALTERNATIVES in overridden else overridden  # an override holds in every recipe
    values[_ALTERNATIVES] = [
        {name: value for name, value in _recipe(recipe).items() if name not in held}
        for recipe in migrations.recipes(values[_ALTERNATIVES])
    ]
    chosen = {"dataset.split_index", "dgtat.rotate_splits"} & {*in_file, *overridden}
    if values["dataset.split_mode"].startswith("cv-") and not chosen:
        values["dgtat.rotate_splits"] = not values["run_multiple_splits"]
    values |= pretrained.inherited(values, in_file, overridden)
    written = values | {name: keys[name].default for name in overridden}
    with suppress(InputError):  # a value that is overridden need not be valid
        written |= {
            name: convert(in_file[name], keys[name]) for name in overridden if name in in_file
        }
    if values["gnn.head"] == "default":
        values["gnn.head"] = default_head(values, "model.edge_decoding" in in_file | overridden)
    values["dgtat.dialect"] = resolve_dialect(written, values)
    cfg = nest(values)
    _resolve(cfg)
    return cfg


def recipes(cfg: CfgNode) -> list[CfgNode]:
    """The config and each of its ``dgtat.train.alternatives`` that differs, none with any."""
    own: dict[str, Any] = flatten(cfg) | {_ALTERNATIVES: []}
    found: list[dict[str, Any]] = []
    changes: list[dict[str, Any]] = [{}, *cfg.dgtat.train.alternatives]
    for recipe in changes:
        values = own | recipe
        if cfg.gnn.dim_inner == cfg.gt.dim_hidden:
            values["gnn.dim_inner"] = values["gt.dim_hidden"]
        if values not in found:
            found.append(values)
    return [nest(values) for values in found]


def with_recipe_of(cfg: CfgNode, chosen: CfgNode) -> CfgNode:
    """``cfg``, with the values of ``chosen`` wherever its recipes differ."""
    names = {"gnn.dim_inner", _ALTERNATIVES}.union(*cfg.dgtat.train.alternatives)
    theirs = flatten(chosen)
    return nest(flatten(cfg) | {name: theirs[name] for name in names})


def _recipe(settings: Mapping[str, Text]) -> dict[str, Any]:
    entries = [Entry(name, text, _ALTERNATIVES) for name, text in settings.items()]
    for entry in entries:
        refuse_unknown(entry, schema.KEYS, schema.IMPLEMENTED)
        of_data = entry.name in datasets.KEYS or entry.name in own_data.KEYS
        if of_data or not entry.name.startswith(("gt.", "optim.", "dgtat.")):
            raise InputError(
                f"{entry.place}: {entry.name} cannot differ between recipes, which share their "
                "data and their metric. Use the keys of a model or its training: gt, optim, dgtat."
            )
    return {entry.name: convert(entry, schema.KEYS[entry.name]) for entry in entries}


def _equal_widths(entries: Mapping[str, Entry]) -> bool:
    widths = [entries[name].text for name in ("gt.dim_hidden", "gnn.dim_inner") if name in entries]
    return len(widths) == 2 and widths[0] == widths[1]


def _resolve(cfg: CfgNode) -> None:
    """Set the values that follow from others."""
    cfg.num_threads = cfg.num_threads or machine.threads()
    cfg.gnn.dim_inner = cfg.gnn.dim_inner or cfg.gt.dim_hidden
    cfg.gnn.layers_post_mp = max(cfg.gnn.layers_post_mp, 1)
    own_data.choose_encoders(cfg)


def check(cfg: CfgNode) -> None:
    """Refuse whatever can be seen not to work without loading any data."""
    if cfg.dgtat.pretrained_config:  # a saved run opens without that folder
        pretrained.require_folder(cfg)
    for recipe in recipes(cfg)[1:]:
        check(recipe)
    check_model(cfg)
    check_all_but_model(cfg)


def check_model(cfg: CfgNode) -> None:
    model_spec(cfg).check(cfg)


def check_all_but_model(cfg: CfgNode) -> None:
    if re.search(r"[/\\\0]", cfg.name_tag):
        raise InputError(
            f"name_tag {cfg.name_tag} becomes part of a folder name: remove the slash."
        )
    if len(set(cfg.run_multiple_splits)) < len(cfg.run_multiple_splits):
        raise InputError(f"run_multiple_splits {cfg.run_multiple_splits} lists a split twice.")
    datasets.check(cfg)
    check_training(cfg)
    if cfg.dataset.pe_transform_on_the_fly:
        log.warning("dataset.pe_transform_on_the_fly has no effect: encodings are cached on disk.")


def check_training(cfg: CfgNode) -> None:
    """The part of :func:`check` that concerns the loop."""
    training_settings.check(cfg)
    train_modes.check(cfg)
    if not re.fullmatch(r"auto|cpu|(cuda|gpu)(:\d+)?", cfg.accelerator):
        raise InputError(f"accelerator must be auto, cpu, cuda or cuda:N, not {cfg.accelerator}.")
    if not cfg.dgtat.train.rendezvous.startswith(("env://", "file:///")):
        raise InputError("dgtat.train.rendezvous must be env:// or file:///path/of/a/new/file.")
    node_batches.check(cfg)
    if cfg.train.batch_size < launched():
        raise InputError(
            f"train.batch_size {cfg.train.batch_size} cannot be shared among {launched()} "
            "processes: it counts the graphs of all of them together. Raise it."
        )


def dump_config(cfg: CfgNode) -> str:
    """YAML that :func:`load_config` reads back to an equal config."""
    return yaml.safe_dump(saved_values(cfg), allow_unicode=True)


def saved_values(cfg: CfgNode) -> dict[str, Any]:
    """Every key that takes effect, as plain sections, so that they outlive a change of defaults."""
    inert = {
        name: key.default for name, key in schema.KEYS.items() if name not in schema.IMPLEMENTED
    }
    kept = {
        name: value
        for name, value in flatten(cfg).items()
        if name not in inert or value != inert[name]
    }
    if cfg.num_threads == machine.threads():  # another machine has its own
        kept["num_threads"] = None
    if cfg.model.type == gps.NAME and not cfg.dgtat.layer_types:  # GraphGPS has another default
        kept["gt.layer_type"] = cfg.gt.layer_type or mixing.DEFAULT
    return json.loads(json.dumps(nest(kept), sort_keys=True))


def remember_keys() -> None:
    """So that the next command can refuse a wrong key at once."""
    remember(_registered_keys() | schema.KEYS, schema.IMPLEMENTED)


def _registered_keys() -> dict[str, Key]:
    """GraphGym's keys, with the groups that users added through ``register_config``."""
    cfg = CfgNode()
    set_cfg(cfg)
    return {name: Key(default, "") for name, default in flatten(cfg).items()}


def _pairs(overrides: Sequence[Any]) -> list[Entry]:
    for name in map(str, overrides[::2]):
        if "=" in name:
            raise InputError(f"Write the override {name} with a space: {name.replace('=', ' ', 1)}")
    if len(overrides) % 2:
        raise InputError(
            f"Overrides come in pairs, 'key value', but one of these has no partner: "
            f"{' '.join(map(str, overrides))}. Put quotes around a value that holds spaces."
        )
    return [
        Entry(str(name), as_text(value), "Override")
        for name, value in zip(overrides[::2], overrides[1::2], strict=True)
    ]
