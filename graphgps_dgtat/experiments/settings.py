"""A config as the few settings that were written down, which can be merged, named and saved."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from yacs.config import CfgNode

from graphgps_dgtat.config.shipped import find_config
from graphgps_dgtat.config.tree import flatten, nest
from graphgps_dgtat.config.values import convert
from graphgps_dgtat.config.yaml_file import Entry, Text, read_entries
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.results.graphgps import data_name
from graphgps_dgtat.runner import machine
from graphgps_dgtat.runner.config import load_config, read_config
from graphgps_dgtat.runner.identity import LOCAL

#: Values, or their text, by dotted name.
Settings = dict[str, Any]


def checked(entry: Entry) -> Text:
    """The text of a setting, unless its key is unknown or its value out of range."""
    if entry.name in schema.IMPLEMENTED:
        convert(entry, schema.KEYS[entry.name])
        return entry.text
    try:
        read_config(None, [entry.name, entry.text])
    except InputError as error:
        raise InputError(str(error).replace("Override", entry.place, 1)) from None
    return entry.text


def of_file(path: Path | None) -> Settings:
    return {entry.name: checked(entry) for entry in read_entries(find_config(path))} if path else {}


def of_overrides(words: Sequence[str], jobs: int = 1) -> Settings:
    """The command line's ``key value`` pairs. Unless they say so, ``jobs`` share the cores."""
    read_config(None, words)
    shared = {"num_threads": max(machine.cores() // jobs, 1)} if jobs > 1 else {}
    return shared | dict(zip(words[::2], words[1::2], strict=True))


def resolve(settings: Settings) -> CfgNode:
    """The whole config, checked."""
    return load_config(None, [word for pair in settings.items() for word in pair])


def out_dir(settings: Settings) -> Path:
    return Path(settings.get("out_dir", schema.KEYS["out_dir"].default)).expanduser()


def whole(config: Mapping[str, Any]) -> Settings:
    """Every setting that can decide a result, by dotted name and as JSON would give it back."""
    values = {
        name: value
        for name, value in flatten(config).items()
        if name not in LOCAL
        if name in schema.IMPLEMENTED
        or name not in schema.KEYS
        or value != schema.KEYS[name].default
    }
    return json.loads(json.dumps(values))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=vars).encode()).hexdigest()[:12]


def name_of(cfg: CfgNode, extra: Any) -> str:
    """A folder's name that two configs share if they, and ``extra``, ask for the same runs."""
    label = re.sub(
        r"\W+", "-", f"{data_name(cfg.dataset.format, cfg.dataset.name)}-{cfg.model.type}"
    ).lower()
    return f"{label}-{digest([whole(cfg), extra])}"


def as_yaml(settings: Settings) -> str:
    """A short config file, without the keys that belong to this machine."""
    values = flatten(resolve(settings))
    tree = nest({name: values[name] for name in settings if name not in LOCAL})
    return yaml.safe_dump(json.loads(json.dumps(tree)), sort_keys=False, allow_unicode=True)
