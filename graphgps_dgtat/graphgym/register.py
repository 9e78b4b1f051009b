"""What ``import graphgps_dgtat`` adds to GraphGym. The modules imported here register themselves.

Every name starts with ``dgtat``, and every setting is under ``cfg.dgtat``, so that the package
loads beside GraphGPS or GRIT in either order.
"""

from torch_geometric.graphgym import register
from yacs.config import CfgNode

import graphgps_dgtat.graphgym.loaders.adapter  # noqa: F401
from graphgps_dgtat.config.tree import nest
from graphgps_dgtat.graphgym import checkout, schema
from graphgps_dgtat.graphgym.registry import PREFIX


@register.register_config(PREFIX)
def _add_settings(cfg: CfgNode) -> None:
    cfg.dgtat = nest(schema.defaults()).dgtat
    checkout.install()
    # GraphGPS's loader answers or raises for every format, so ours must be asked before it.
    for name in [name for name in register.loader_dict if not name.startswith(PREFIX)]:
        register.loader_dict[name] = register.loader_dict.pop(name)
