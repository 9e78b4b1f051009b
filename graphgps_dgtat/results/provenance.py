"""Where a result came from, without the names of people or of machines."""

import json
import platform
import shlex
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib

_PACKAGES = ("graphgps_dgtat", "torch", "torch_geometric", "numpy", "scipy", "numba")
_PACKAGE = Path(__file__).parents[1]


@cache
def source() -> dict[str, Any]:
    """The ``commit`` of this code, and whether the package or its configs were ``modified`` since.

    Both are None for a copy that came from neither a checkout nor ``pip install git+…``. The first
    answer stands, as the code that is running does not change when the checkout does.
    """
    with suppress(OSError, subprocess.CalledProcessError):
        # This fails for a package that merely lies in another project's repository.
        _git("ls-files", "--error-unmatch", "__init__.py")
        changes = _git("status", "--porcelain", ".", "../configs")
        return {"commit": _git("rev-parse", "HEAD"), "modified": bool(changes)}
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = metadata.distribution(_PACKAGE.name).read_text("direct_url.json") or "{}"
        return {"commit": json.loads(origin)["vcs_info"]["commit_id"], "modified": False}
    return {"commit": None, "modified": None}


def _git(*words: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(_PACKAGE), *words]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout.strip()


def origin(threads: int, device: str) -> dict[str, Any]:
    """The fields of a record that say what made it."""
    hardware = machine() | {"threads": threads, "device": device}
    return {**source(), "command": command(), "versions": versions(), "hardware": hardware}


def command() -> str:
    """The command line of this process."""
    program, *arguments = sys.argv
    return shlex.join([Path(program).name, *map(anonymous, arguments)])


def anonymous(value: Any) -> Any:
    """``value`` with each absolute path in it made relative to here, or else cut to its name."""
    if isinstance(value, dict):
        return {key: anonymous(item) for key, item in value.items()}
    if isinstance(value, list):
        return [anonymous(item) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith("--") and "=" in value:
        option, rest = value.split("=", 1)
        return f"{option}={anonymous(rest)}"
    path = Path(value.removeprefix("file://"))
    if not path.is_absolute():
        return value
    if path.is_relative_to(Path.cwd()) and not Path.home().is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return "~" if path == Path.home() else f".../{path.name}"


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        if version := getattr(sys.modules.get(package), "__version__", None):
            found[package] = str(version)
        else:
            with suppress(metadata.PackageNotFoundError):
                found[package] = metadata.version(package)
    return found


def machine() -> dict[str, Any]:
    """The system, the processor and the cores that this process may use."""
    processor = platform.processor()
    with suppress(OSError, StopIteration), open("/proc/cpuinfo", encoding="utf-8") as lines:
        processor = next(line for line in lines if line.startswith("model name")).split(":", 1)[1]
    system = f"{platform.system()} {platform.machine()}"
    return {"system": system, "processor": processor.strip(), "cores": joblib.cpu_count()}


def peak_memory() -> int:
    """The most bytes that this process has had resident so far; 0 on Windows, which lacks this."""
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
