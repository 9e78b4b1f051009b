"""Decoupled Graph Triple Attention Networks. Importing the package registers it with GraphGym."""

from graphgps_dgtat.encodings.dgtat import AddDGTATEncodings
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import register as _register  # noqa: F401
from graphgps_dgtat.graphgym.samplers import register_sampler
from graphgps_dgtat.models.dgtat import DGTAT
from graphgps_dgtat.nn.block import BlockOptions
from graphgps_dgtat.nn.dgtat import DGTATLayer
from graphgps_dgtat.nn.dgtat_options import AttentionOptions, Sizes

__version__ = "0.1.0"
__all__ = [
    "DGTAT",
    "AddDGTATEncodings",
    "AttentionOptions",
    "BlockOptions",
    "DGTATLayer",
    "InputError",
    "Sizes",
    "register_sampler",
]
