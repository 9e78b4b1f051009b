"""Reading and writing weights under the names that other projects' checkpoints give them."""

from typing import Any


def rename(state: dict[str, Any], old: str, new: str) -> None:
    """In a state dict, change the prefix ``old`` of any name to ``new``."""
    moved = {name: state.pop(name) for name in list(state) if name.startswith(old)}
    state.update({new + name.removeprefix(old): value for name, value in moved.items()})
