"""Reading experiments and search spaces, with a message for each way to write one wrongly."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.shipped import find_config
from graphgps_dgtat.config.values import convert, suggest
from graphgps_dgtat.config.yaml_file import Entry, Tree, read_tree
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments import shipped
from graphgps_dgtat.experiments.settings import Settings, checked


@dataclass(frozen=True)
class Section:
    """A mapping in a YAML file."""

    #: The file, and the sections that lead here.
    place: str
    members: Tree

    @classmethod
    def of_file(cls, name: str, folder: str) -> "Section":
        """The YAML file at the path ``name``, or the shipped ``configs/<folder>/<name>.yaml``."""
        if name in (known := shipped(folder)):
            name = f"configs/{folder}/{name}.yaml"
        elif not name.endswith((".yaml", ".yml")):
            raise InputError(
                f"There is no {name} in configs/{folder}: use {', '.join(known)}, or the path of "
                f"a .yaml file.{suggest(name, known)}"
            )
        return cls(name, read_tree(find_config(Path(name))))

    def allow(self, *names: str) -> None:
        for name in self.members:
            if name not in names:
                hint = suggest(name, names) or f" Use {', '.join(names)}."
                raise InputError(f"{self.place}: unknown key {name}.{hint}")

    def require(self, *names: str) -> None:
        for name in names:
            if not self.members.get(name):
                raise InputError(f"{self.place}: {name} is missing. Add it.")

    def value(self, name: str, default: Any, minimum: float | None = None) -> Any:
        """A value of the default's type; a list holds text."""
        member = self.members.get(name)
        if member is None:
            return default
        if not isinstance(member, Entry):
            raise InputError(f"{self.place}: {name} takes a value, not a section.")
        return convert(member, Key(default, "", minimum=minimum, kind=str))

    def choice(self, name: str, known: Collection[str]) -> str:
        """One of ``known``; empty if it is left out."""
        if (value := self.value(name, "")) and value not in known:
            raise InputError(f"{self.place}: {name} must be {' or '.join(known)}, or left out.")
        return value

    def section(self, name: str) -> "Section":
        member = self.members.get(name, {})
        if isinstance(member, Entry):
            raise InputError(f"{member.place}: {name} needs 'key: value' pairs below it.")
        return Section(f"{self.place}, {name}", member)

    def sections(self, name: str) -> Iterator[tuple[str, "Section"]]:
        outer = self.section(name)
        return ((label, outer.section(label)) for label in outer.members)

    def settings(self, name: str) -> Settings:
        """Config keys by their dotted names, each checked alone."""
        section, settings = self.section(name), {}
        for key, member in section.members.items():
            if not isinstance(member, Entry):
                raise InputError(f"{section.place}: write the keys below {key} as {key}.name.")
            settings[key] = checked(member)
        return settings
