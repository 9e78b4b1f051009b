"""Finding the configs that come with the package."""

from pathlib import Path

from graphgps_dgtat.config.values import suggest
from graphgps_dgtat.errors import InputError

_PACKAGE = Path(__file__).parents[1]
#: A wheel holds configs/ inside the package; a checkout has it beside the package.
SHIPPED = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
#: Its folders whose files describe many runs, and are not configs of one.
NOT_FOR_TRAINING = ("bench", "experiments", "search")


def find_config(path: Path) -> Path:
    """``path`` if it exists, else the shipped config of that name."""
    if path.exists():
        return path
    if path.parts[:1] == ("configs",) and (SHIPPED / path).is_file():
        return SHIPPED / path
    hint = suggest(str(path), map(str, shipped_configs()))
    raise InputError(f"The config {path} does not exist.{hint}")


def shipped_configs() -> list[Path]:
    """The training configs that come with the package, as ``configs/<model>/<data>.yaml``."""
    paths = (path.relative_to(SHIPPED) for path in SHIPPED.glob("configs/*/*.yaml"))
    return sorted(path for path in paths if path.parent.name not in NOT_FOR_TRAINING)
