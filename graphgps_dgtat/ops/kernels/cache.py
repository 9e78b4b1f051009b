"""Compiled kernels on disk, in place of numba's own cache.

numba looks only at the file that defines a kernel, so it goes on running the old code of a helper
from another file. It also fails on a damaged entry, and where no folder can be written. Here an
entry is named by all the source that can reach the kernel, and starts with its own checksum.
"""

import ast
import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from graphgps_dgtat.files import atomic_path, kernel_folders

log = logging.getLogger(__name__)

_DIGEST_BYTES = 32


class KernelCache(NullCache):
    """One file for each signature of a function, and for each processor."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        # Read on import, because a later edit is not the code that this process compiles.
        sources = [_read(module)[0] for module in sorted(imported_by(function.__module__))]
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        self.origin = sources, function.__code__.co_firstlineno, dumps(closure)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context.codegen())
        for folder in kernel_folders():
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                checksum, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
                if hashlib.sha256(payload).digest() == checksum:
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
                log.warning("The compiled kernel %s is damaged, and is rebuilt", folder / name)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses, which hold only in this process
            return
        name, payload = self._file_name(sig, cres.codegen), dumps(cres._reduce())
        for folder in kernel_folders():
            with suppress(OSError):
                with atomic_path(folder / name) as scratch:
                    scratch.write_bytes(hashlib.sha256(payload).digest() + payload)
                return
        _warn_unwritable()

    def _file_name(self, sig: Any, codegen: Any) -> str:
        versions = (
            sys.implementation.cache_tag,
            numba.__version__,
            vars(numba.config)["BOUNDSCHECK"],
        )
        key = repr((self.origin, list(map(str, sig)), codegen.magic_tuple(), versions))
        return f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def imported_by(module: str) -> set[str]:
    """The module, and those of its package that it imports, directly or through others."""
    found, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in found and name != __name__:
            found.add(name)
            waiting += _read(name)[1]
    return found


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """The hash of a loaded module's source, and its imports from its own package."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    names = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    package = f"{module.partition('.')[0]}."
    own = [name for name in names if name.startswith(package) and name in sys.modules]
    return hashlib.sha256(source).hexdigest(), own


@cache
def _warn_unwritable() -> None:
    log.warning(
        "Compiled kernels cannot be kept, so every run compiles them. Set DGTAT_CACHE to a "
        "writable folder with free space."
    )
