"""Reading a YAML file into dotted names, without yet deciding what type each value has.

Values stay text, because YAML's own guesses are wrong for settings: it takes ``1e-3`` for a word,
``007`` for 7 and ``no`` for false. It also lets a repeated section replace the first in silence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import yaml

from graphgps_dgtat.errors import InputError

MAX_BYTES = 256_000
MAX_DEPTH = 16
#: Counted with every alias written out.
MAX_VALUES = 20_000

#: A value as written. None stands for a blank.
Text: TypeAlias = "str | list[Text] | dict[str, Text] | None"


@dataclass(frozen=True)
class Entry:
    """One setting as the user wrote it, and where: "cora.yaml, line 3"."""

    name: str
    text: Text
    place: str


#: A file's sections by name, with their settings at the leaves.
Tree: TypeAlias = "dict[str, Entry | Tree]"


def read_entries(path: Path) -> list[Entry]:
    """The settings of a file in UTF-8, or in UTF-16 with a byte-order mark."""
    entries: dict[str, Entry] = {}
    for entry in _flatten(_root(path), "", path):
        if (first := entries.setdefault(entry.name, entry)) is not entry:
            raise InputError(f"{entry.place}: {entry.name} is already set ({first.place}).")
    return list(entries.values())


def read_tree(path: Path) -> Tree:
    """The same with the sections kept, for files in which a name may hold a dot."""

    def grow(name: str, key: yaml.Node, value: yaml.Node) -> "Entry | Tree":
        if isinstance(value, yaml.MappingNode):
            return branch(value)
        return Entry(name, _text(value, f"{_place(key, path)}: {name}"), _place(key, path))

    def branch(section: yaml.MappingNode) -> Tree:
        return {name: grow(name, *pair) for name, pair in _members(section, "", path).items()}

    return branch(_root(path))


def read_list(text: str) -> Text:
    """A list written on one line, as ``[1, 2]`` or ``(1, 2)``; other text comes back unchanged."""
    if not text.startswith(("[", "(")):
        return text
    if text.startswith("("):
        text = text.replace("(", "[").replace(")", "]")
    try:
        node = _compose(text, "")
        return _text(node, "") if isinstance(node, yaml.SequenceNode) else text
    except InputError:
        raise InputError(f'is not a whole list: {text}. Write it in quotes, as "[1, 2]".') from None


def _root(path: Path) -> yaml.MappingNode:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is too large for a config: the limit is {MAX_BYTES:,} bytes.")
    root = _compose(content, str(path))
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no settings: write them as 'key: value', one a line.")
    return root


@lru_cache(maxsize=256)  # PyYAML is slow, and a command may read one file many times
def _compose(content: bytes | str, place: str) -> yaml.Node | None:
    try:
        _check_limits(content, place)
        return yaml.compose(content, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = f", line {mark.line + 1}" if mark else ""
        reason = ", ".join(part for part in (error.context, error.problem) if part)
        odd_spaces = mark and {"\t", "\xa0"} & set(mark.buffer or "")
        hint = " Use plain spaces, not tabs or no-break spaces." if odd_spaces else ""
        raise InputError(f"{place}{line} is not valid YAML: {reason}.{hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{place} is not readable text: save it as UTF-8.") from None


def _check_limits(content: bytes | str, place: str) -> None:
    """Measure the document from its events, before anything recurses into it."""
    depths: list[int] = []  # of every value so far, aliases written out
    unclosed: list[tuple[str | None, int]] = []  # anchor, and where it starts in depths
    spans: dict[str | None, slice] = {}
    for event in yaml.parse(content, Loader=yaml.SafeLoader):
        added = [len(unclosed)] if isinstance(event, yaml.NodeEvent) else []
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, len(depths)))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            spans[anchor] = slice(start, len(depths))
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in unclosed):
                raise InputError(f"{place}: the alias *{event.anchor} refers to itself.")
            if event.anchor in spans:
                copied = depths[spans[event.anchor]]
                added = [len(unclosed) + depth - copied[0] for depth in copied]
        depths += added
        if max(added, default=0) > MAX_DEPTH:
            raise InputError(f"{place} is nested deeper than the limit of {MAX_DEPTH} levels.")
        if len(depths) > MAX_VALUES:
            raise InputError(
                f"{place} holds more than the limit of {MAX_VALUES:,} values, aliases included."
            )


def _flatten(section: yaml.MappingNode, prefix: str, path: Path) -> Iterator[Entry]:
    for name, (key, value) in _members(section, prefix, path).items():
        if isinstance(value, yaml.MappingNode):
            yield from _flatten(value, f"{name}.", path)
        else:
            place = _place(key, path)
            yield Entry(name, _text(value, f"{place}: {name}"), place)


def _members(
    section: yaml.MappingNode, prefix: str, path: Path
) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A section's keys and values by dotted name, over those that it takes in with ``<<``."""
    own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in section.value:
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{_place(key, path)}: a key must be a plain name.")
        name = prefix + key.value
        if key.value == "<<":
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise InputError(f"{_place(key, path)}: '<<' takes the alias of a section.")
                merged = _members(source, prefix, path) | merged
        elif name in own:
            raise InputError(
                f"{_place(key, path)}: {name} appears a second time (first on line "
                f"{own[name][0].start_mark.line + 1}). Join the two, or remove one."
            )
        else:
            own[name] = key, value
    return merged | own


def _text(node: yaml.Node, place: str) -> Text:
    if isinstance(node, yaml.SequenceNode):
        return [_text(item, place) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {entry.name: entry.text for entry in _flatten(node, "", Path(place.split(",")[0]))}
    return node.value if node.value or getattr(node, "style", None) else None


def _place(node: yaml.Node, path: Path) -> str:
    return f"{path}, line {node.start_mark.line + 1}"
