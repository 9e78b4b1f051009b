"""Finding parts by name in GraphGym's registries.

Ours are registered as ``dgtat_<name>``, so that the package loads beside GraphGPS or GRIT. A name
in a config means a user's entry of that name; else ours; else that of GraphGym or of a checkout.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import unwrap
from typing import Any

from torch_geometric.graphgym import register

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.values import suggest
from graphgps_dgtat.errors import InputError

PREFIX = "dgtat"
#: Every config key by its dotted name; ``schema`` fills it.
KEYS: dict[str, Key] = {}

_STOCK = "torch_geometric.graphgym"
_CHECKOUTS = ("graphgps.", "grit.")
#: Tables for the kinds of part that GraphGym lacks, such as "sampler".
_ADDED: dict[str, dict[str, Any]] = defaultdict(dict)


def table(kind: str) -> dict[str, Any]:
    """GraphGym's ``<kind>_dict``, or ours for a kind that it lacks."""
    stock = getattr(register, f"{kind}_dict", None)
    return _ADDED[kind] if stock is None else stock


def prefixed(name: str) -> str:
    return name if name.startswith(PREFIX) else f"{PREFIX}_{name}"


def register_ours(kind: str, entries: Mapping[str, Any]) -> None:
    """Register parts of this package, under their prefixed names."""
    for name, entry in entries.items():
        register.register_base(table(kind), prefixed(name), entry)


def is_ours(entry: Any) -> bool:
    return _home(entry).startswith("graphgps_dgtat.")


def is_upstream(entry: Any) -> bool:
    """Whether GraphGym, GraphGPS or GRIT defines the entry."""
    return _home(entry).startswith((_STOCK, *_CHECKOUTS))


def is_users(kind: str, name: str) -> bool:
    """Whether a user has registered a part under exactly this name."""
    return name in table(kind) and not is_upstream(table(kind)[name])


def lookup(kind: str, name: str) -> Any:
    """The part that ``name`` means, or None."""
    entries = table(kind)
    if is_users(kind, name):
        return entries[name]
    return entries.get(prefixed(name), entries.get(name))


def find(kind: str, name: str, key: str) -> Any:
    """The part that ``name`` means, or an error about the config key ``key``."""
    if (entry := lookup(kind, name)) is None:
        raise unknown(key, name, names(kind))
    return entry


def chosen_by_user(kind: str, name: str) -> bool:
    """Whether ``name`` asks for a user's part, or for one of ours by its full name.

    The other names are those that files for GraphGym and GraphGPS hold for their own models.
    """
    entry = table(kind).get(name)
    return entry is not None and entry is lookup(kind, name) and _STOCK not in _home(entry)


def names(kind: str) -> list[str]:
    """What a config can say, with ours first."""
    entries = sorted(filter(None, table(kind)), key=lambda name: not name.startswith(PREFIX))
    return list(dict.fromkeys(name.removeprefix(f"{PREFIX}_") for name in entries))


def unknown(key: str, name: str, choices: list[str]) -> InputError:
    hint = suggest(name, choices) or " For your own, pass the module that registers it to --plugin."
    return InputError(f"{key} {name} is not supported: use {', '.join(choices)}.{hint}")


@contextmanager
def bare_names(*more: tuple[str, str, Any]) -> Iterator[None]:
    """Also offer our parts without the prefix, to code that reads the tables itself.

    Args:
        more: further entries to offer, each as its kind, its name and itself.
    """
    kinds = ("act", "pooling", "node_encoder", "edge_encoder", "layer", "head")
    offers = [(kind, name, lookup(kind, name)) for kind in kinds for name in names(kind)]
    added = {(kind, name): part for kind, name, part in (*more, *offers) if name not in table(kind)}
    for (kind, name), part in added.items():
        table(kind)[name] = part
    try:
        yield
    finally:
        for kind, name in added:
            del table(kind)[name]


def _home(entry: Any) -> str:
    """The module that defines a class, a function, or the function behind a ``partial``."""
    return getattr(unwrap(getattr(entry, "func", entry)), "__module__", None) or ""
