"""A digest of the code behind a run, by which its record can be seen to be out of date."""

import ast
import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

_PACKAGE = Path(__file__).parents[1]
#: Imports are followed into these folders. The others read, arrange and report.
_COMPUTING = tuple(
    f"{_PACKAGE.name}.{folder}." for folder in ("ops", "encodings", "nn", "models", "training")
)


class Code(TypedDict):
    modules: list[str]
    #: Of those modules and of what they import; comments, docstrings and layout do not count.
    digest: str


def code_of(modules: Iterable[str]) -> Code:
    """These modules, of the package or of a loaded plugin, as they are now."""
    roots = sorted(set(modules))
    digests: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop()) not in digests:
            digests[name], imported = _read(_source(name))
            waiting += [other for other in imported if other in _sources()]
    text = " ".join(sorted(digests.values()))
    return {"modules": roots, "digest": hashlib.sha256(text.encode()).hexdigest()[:16]}


def is_current(code: Code) -> bool:
    return code_of(code["modules"]) == code


@cache
def _sources() -> dict[str, bytes]:
    """Read once, so that an edit during a long experiment is not credited with its later runs."""
    paths = {path.relative_to(_PACKAGE.parent): path for path in _PACKAGE.rglob("*.py")}
    return {".".join(name.with_suffix("").parts): path.read_bytes() for name, path in paths.items()}


def _source(name: str) -> bytes:
    """Empty for a module that is gone, or that has no file."""
    sources = _sources()
    if name not in sources and (file := getattr(sys.modules.get(name), "__file__", None)):
        sources[name] = Path(file).read_bytes() if file.endswith(".py") else b""
    return sources.get(name, b"")


@cache
def _read(source: bytes) -> tuple[str, list[str]]:
    """A module's digest, and the names that it imports from the computing folders."""
    tree, names = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    digest = hashlib.sha256(ascii(_outline(tree)).encode()).hexdigest()
    return digest, [name for name in names if name.startswith(_COMPUTING)]


def _outline(node: Any) -> Any:
    """Unlike ``ast.dump``, the same in every version of Python: empty fields are left out."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: value for name, value in ast.iter_fields(node) if value not in (None, [])}
    return type(node).__name__, {name: _outline(value) for name, value in fields.items()}


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
