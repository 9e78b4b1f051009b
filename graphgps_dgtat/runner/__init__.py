"""One run: training it, and reopening it to predict or explain."""

from graphgps_dgtat.graphgym import register  # noqa: F401
from graphgps_dgtat.runner import builtin_modes  # noqa: F401
