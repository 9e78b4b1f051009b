"""What is known about a config key."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Key:
    """One config key. Tables of them, by dotted name, give the defaults, checks and docs."""

    default: Any
    help: str
    #: The only values accepted, if there is such a list.
    choices: tuple[Any, ...] | None = None
    minimum: float | None = None
    maximum: float | None = None
    #: The value's type, where the default is None ("not set") and so cannot show it.
    kind: type | None = None


def fraction(default: float | None, help: str) -> Key:
    """A key for a number from 0 to 1."""
    return Key(default, help, minimum=0, maximum=1, kind=float)
