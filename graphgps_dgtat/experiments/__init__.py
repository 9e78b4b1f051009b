"""Many runs at once: searches for settings, and the experiments behind tables and figures."""

from graphgps_dgtat.config.shipped import SHIPPED


def shipped(folder: str) -> list[str]:
    """The names of the files in ``configs/<folder>``."""
    return sorted(path.stem for path in (SHIPPED / "configs" / folder).glob("*.yaml"))
