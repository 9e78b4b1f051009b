"""Putting DGTAT into the GPS model of a GraphGPS checkout that imports this package."""

from yacs.config import CfgNode


def wire(cfg: CfgNode) -> None:
    """Called at every ``set_cfg``."""
