"""Turning the text of a setting into a value of its key's type, within the key's limits."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from graphgps_dgtat import migrations
from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.config.yaml_file import Entry, Text, read_entries, read_list
from graphgps_dgtat.errors import InputError

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOT_SET = ("none", "null", "~")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "one word or text"}


def convert(entry: Entry, key: Key) -> Any:
    """The value of ``entry``, or an ``InputError`` that says where it stands and what is wrong."""
    try:
        return _value(entry.text, key)
    except InputError as error:
        raise InputError(f"{entry.place}: {entry.name} {error}") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence " Did you mean …?", or nothing if no known word is near."""
    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]}?" if near else ""


def show(value: Any) -> str:
    """A value as one would write it in a config."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {show(item)}" for name, item in value.items()) + "}"
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'


def as_text(value: Any) -> Any:
    """A value as :func:`convert` takes it."""
    if isinstance(value, dict):
        return {name: as_text(item) for name, item in flatten(value).items()}
    return list(map(as_text, value)) if isinstance(value, list | tuple) else str(value)


def _value(text: Text, key: Key) -> Any:
    if text is None:
        raise InputError("has no value. Give it one, or remove the line.")
    word = text.lower() if isinstance(text, str) else None
    if key.default is None and word in _NOT_SET and text not in (key.choices or ()):
        return None
    kind = key.kind if key.default is None else type(key.default)
    if kind is None:
        return _guess(read_list(text) if isinstance(text, str) else text)
    if kind in (list, tuple):
        return _list(text, key)
    return _within(_scalar(text, kind), key)


def _list(text: Text, key: Key) -> list[Any]:
    items = read_list(text) if isinstance(text, str) else text
    if isinstance(items, str) and "," in items:
        raise InputError(f"must be a list in brackets: [{items}].")
    if not isinstance(items, list):
        items = [items]
    kind = key.kind or (type(key.default[0]) if key.default else None)
    return [_item(item, kind, key) for item in items]


def _item(text: Text, kind: type | None, key: Key) -> Any:
    if text is None:
        raise InputError("has a blank item.")
    if kind is dict:
        return text  # settings, which are read by their own keys
    if isinstance(text, list) and kind not in (int, str):
        return [_item(inner, kind, key) for inner in text]
    value = _guess(text)
    # Counts stay whole in a list of numbers: dataset.split holds either shares or counts.
    if kind in _KINDS and not (kind is float and type(value) is int):
        value = _scalar(text, kind)
    return _within(value, key)


def _scalar(text: Text, kind: type) -> Any:
    value = text if kind is str else _guess(text)
    if kind is bool and value in (0, 1):
        return bool(value)
    if kind is float and type(value) is int:
        return float(value)
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if type(value) is not kind:
        raise InputError(f"must be {_KINDS.get(kind, kind.__name__)}, not {show(text)}.")
    return value


def _guess(text: Text) -> Any:
    """A truth value or a finite number where the text spells one, else the text."""
    if isinstance(text, list):
        return [_guess(item) for item in text]
    if isinstance(text, dict):
        raise InputError("is a list, which cannot hold 'key: value' pairs.")
    if text is None:
        return None
    try:
        if not math.isfinite(number := float(text)):
            return text
    except ValueError:
        return _TRUTH.get(text.lower(), text)
    try:
        return int(text)
    except ValueError:
        return number


def _within(value: Any, key: Key) -> Any:
    if key.choices is not None and value not in key.choices:
        choices = [show(choice) for choice in key.choices]
        hint = suggest(value, choices) if isinstance(value, str) else ""
        raise InputError(f"{show(value)} is not supported: use {', '.join(choices)}.{hint}")
    if key.minimum is None and key.maximum is None:
        return value
    if type(value) not in (int, float):
        raise InputError(f"must be a number, not {show(value)}.")
    if key.minimum is not None and value < key.minimum:
        raise InputError(f"must be at least {key.minimum}, not {value}.")
    if key.maximum is not None and value > key.maximum:
        raise InputError(f"must be at most {key.maximum}, not {value}.")
    return value


def stored_entries(path: Path) -> list[Entry]:
    """A file's settings, and after them those that its migration adds or changes."""
    entries = read_entries(path)
    written = {entry.name: entry.text for entry in entries}
    return entries + [
        Entry(name, as_text(value), str(path))
        for name, value in migrations.config(written).items()
        if value != written.get(name)
    ]
