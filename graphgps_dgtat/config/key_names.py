"""Refusing a key that does not exist: in any config, and in a command before torch is imported.

Keys are declared beside the code that reads them, which takes seconds to import. So a command
leaves their names in the cache, for the next one with the same code.
"""

import hashlib
import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from graphgps_dgtat.config.shipped import find_config
from graphgps_dgtat.config.values import stored_entries, suggest
from graphgps_dgtat.config.yaml_file import Entry
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import cache_root, write_text

_NOT_BUILT = "Remove it. For structural features as input, see dgtat.stack.profile and posenc_RWSE."
#: Keys of the stand-alone GraphGym that PyG's has dropped, and what to do instead.
_STAND_ALONE = {
    "device": "Use accelerator.",
    "gnn.flow": "Remove it: messages go from source to target.",
    **{f"dataset.augment_feature{end}": _NOT_BUILT for end in ("", "_dims", "_repr")},
    **{f"dataset.augment_label{end}": "Remove it." for end in ("", "_dims")},
}


def refuse_unknown(entry: Entry, keys: Collection[str], implemented: Collection[str]) -> None:
    """``implemented`` are the keys that take effect, and so the likeliest to be meant."""
    if (name := entry.name) in keys:
        return
    if name in _STAND_ALONE:
        why = f"{name} is a key of the older, stand-alone GraphGym, and is not supported."
        why += f" {_STAND_ALONE[name]}"
    elif inside := [key for key in keys if key.startswith(f"{name}.")]:
        why = f"{name} is a section and needs keys below it, such as {inside[0]}."
    elif (parent := name.rpartition(".")[0]) in keys:
        why = f"{parent} takes a value, not a section."
    else:
        # A known key in the wrong section is a slip of indentation, likelier than one of spelling.
        moved = [key for key in implemented if key.split(".")[-1] == name.split(".")[-1]]
        hint = f" Did you mean {moved[0]}?" if moved else suggest(name, keys)
        why = f"unknown key {name}.{suggest(name, moved) or hint}"
    raise InputError(f"{entry.place}: {why}")


def refuse_early(path: Path | None, overrides: Sequence[str]) -> bool:
    """Check a command's keys against the cached names. False if this code has left none."""
    try:
        cached = json.loads(_file().read_text(encoding="utf-8"))
        code, keys, implemented = cached["code"], cached["keys"], cached["implemented"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    if code != _code():
        return False
    if len(overrides) % 2 == 0 and not any("=" in name for name in overrides[::2]):
        entries = stored_entries(find_config(path)) if path else []
        for entry in [*entries, *(Entry(name, None, "Override") for name in overrides[::2])]:
            refuse_unknown(entry, keys, implemented)
    return True


def remember(keys: Collection[str], implemented: Collection[str]) -> None:
    with suppress(OSError):
        names = {"keys": list(keys), "implemented": list(implemented)}
        write_text(_file(), json.dumps({"code": _code(), **names}))


def _file() -> Path:
    return cache_root() / "config-keys.json"


def _code() -> str:
    """A digest of where and when the files that declare keys were written: ours, and PyG."""
    pyg = find_spec("torch_geometric")
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    paths += [Path(pyg.origin)] if pyg and pyg.origin else []
    states = [(str(path), os.path.getmtime(path), os.path.getsize(path)) for path in paths]
    return hashlib.sha256(repr(states).encode()).hexdigest()
