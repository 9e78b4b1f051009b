"""From a YAML file and overrides to a checked config, and back to a file that reruns it."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from torch_geometric.graphgym.config import set_cfg
from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.shipped import find_config
from graphgps_dgtat.config.stored import stored_entries
from graphgps_dgtat.config.values import as_text, convert, show, suggest
from graphgps_dgtat.config.yaml_file import Entry
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import node_batches, schema, training_settings
from graphgps_dgtat.graphgym.global_config import publish
from graphgps_dgtat.graphgym.layers import mixing
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.graphgym.networks import gps
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.runner import machine, pretrained, train_modes
from graphgps_dgtat.training.processes import launched

log = logging.getLogger(__name__)

_ALTERNATIVES = "dgtat.train.alternatives"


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
        if name not in keys:
            raise InputError(f"{entry.place}: {_why_unknown(entry, keys)}")
        values[name] = convert(entry, keys[name])
        if name in schema.REFUSED and values[name] != keys[name].default:
            raise InputError(
                f"{entry.place}: {name} {show(values[name])} is not supported. "
                f"Remove it, or set it to {show(keys[name].default)}."
            )
    in_file, overridden = ({entry.name: entry for entry in given} for given in (entries, pairs))
    if "gnn.dim_inner" not in overridden and _equal_widths(in_file):
        values["gnn.dim_inner"] = None  # so that it follows an override of the other
    if _ALTERNATIVES not in overridden:  # an override holds in every recipe
        values[_ALTERNATIVES] = [
            " ".join(f"{e.name} {e.text}" for e in _recipe(text) if e.name not in overridden)
            for text in values[_ALTERNATIVES]
        ]
    cfg = schema.nest(values | pretrained.inherited(values, in_file, overridden))
    _resolve(cfg)
    return cfg


def recipes(cfg: CfgNode) -> list[CfgNode]:
    """The config and each of its ``dgtat.train.alternatives`` that differs, none with any."""
    own: dict[str, Any] = schema.flatten(cfg) | {_ALTERNATIVES: []}
    found: list[dict[str, Any]] = []
    for text in ("", *cfg.dgtat.train.alternatives):
        values = own | {e.name: convert(e, schema.KEYS[e.name]) for e in _recipe(text)}
        if cfg.gnn.dim_inner == cfg.gt.dim_hidden:
            values["gnn.dim_inner"] = values["gt.dim_hidden"]
        if values not in found:
            found.append(values)
    return [schema.nest(values) for values in found]


def _recipe(text: str) -> list[Entry]:
    entries = [replace(entry, place=_ALTERNATIVES) for entry in _pairs(text.split())]
    for entry in entries:
        if entry.name not in schema.KEYS:
            raise InputError(f"{entry.place}: {_why_unknown(entry, schema.KEYS)}")
        of_data = entry.name in datasets.KEYS or entry.name in own_data.KEYS
        if of_data or not entry.name.startswith(("gt.", "optim.", "dgtat.")):
            raise InputError(
                f"{entry.place}: {entry.name} cannot differ between recipes, which share their "
                "data and their metric. Use the keys of a model or its training: gt, optim, dgtat."
            )
    return entries


def _equal_widths(entries: Mapping[str, Entry]) -> bool:
    widths = [entries[name].text for name in ("gt.dim_hidden", "gnn.dim_inner") if name in entries]
    return len(widths) == 2 and widths[0] == widths[1]


def _resolve(cfg: CfgNode) -> None:
    """Set the values that follow from others."""
    cfg.num_threads = cfg.num_threads or machine.threads()
    cfg.gnn.dim_inner = cfg.gnn.dim_inner or cfg.gt.dim_hidden
    cfg.gnn.layers_post_mp = max(cfg.gnn.layers_post_mp, 1)
    if cfg.gnn.head == "default":
        cfg.gnn.head = cfg.dataset.task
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
    publish(cfg)  # for the registered parts, which read it when they are asked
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
    """YAML that :func:`load_config` reads back to an equal config.

    It lists every key that takes effect, so that it outlives a change of defaults.
    """
    inert = {
        name: key.default for name, key in schema.KEYS.items() if name not in schema.IMPLEMENTED
    }
    kept = {
        name: value
        for name, value in schema.flatten(cfg).items()
        if name not in inert or value != inert[name]
    }
    if cfg.num_threads == machine.threads():  # another machine has its own
        kept["num_threads"] = None
    if cfg.model.type == gps.NAME and not cfg.dgtat.layer_types:  # GraphGPS has another default
        kept["gt.layer_type"] = cfg.gt.layer_type or mixing.DEFAULT
    return yaml.safe_dump(json.loads(json.dumps(schema.nest(kept))), allow_unicode=True)


def is_key(word: str) -> bool:
    return word in schema.KEYS


def _registered_keys() -> dict[str, Key]:
    """GraphGym's keys, with the groups that users added through ``register_config``."""
    cfg = CfgNode()
    set_cfg(cfg)
    return {name: Key(default, "") for name, default in schema.flatten(cfg).items()}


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


def _why_unknown(entry: Entry, keys: Mapping[str, Key]) -> str:
    name = entry.name
    if inside := [key for key in keys if key.startswith(f"{name}.")]:
        return f"{name} is a section and needs keys below it, such as {inside[0]}."
    if (parent := name.rpartition(".")[0]) in keys:
        return f"{parent} takes a value, not a section."
    # A known key in the wrong section is a slip of indentation, and likelier than one of spelling.
    moved = [key for key in schema.IMPLEMENTED if key.split(".")[-1] == name.split(".")[-1]]
    hint = suggest(name, moved) or (f" Did you mean {moved[0]}?" if moved else suggest(name, keys))
    return f"unknown key {name}.{hint}"
