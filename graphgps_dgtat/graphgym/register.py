"""What ``import graphgps_dgtat`` adds to GraphGym's registries.

Every name starts with ``dgtat``, and every setting is under ``cfg.dgtat``, so that the package
loads beside GraphGPS or GRIT in either order.
"""

from functools import partial

from torch_geometric.graphgym import register
from yacs.config import CfgNode

from graphgps_dgtat.graphgym import host, modules, plugin, schema
from graphgps_dgtat.graphgym.plugin import PREFIX


def _add_settings(cfg: CfgNode) -> None:
    cfg.dgtat = schema.nest(schema.defaults()).dgtat
    host.wire()
    # GraphGPS's loader answers or raises for every format, so ours must be asked before it.
    for name in [name for name in register.loader_dict if not name.startswith(PREFIX)]:
        register.loader_dict[name] = register.loader_dict.pop(name)


register.register_config(PREFIX, _add_settings)
register.register_loader(PREFIX, plugin.load)
register.register_train(PREFIX, plugin.train)
register.register_node_encoder(PREFIX, modules.NodeEncoder)
register.register_edge_encoder(PREFIX, modules.EdgeEncoder)
register.register_layer(PREFIX, modules.Layer)
register.register_head(PREFIX, modules.VirtualHead)
for _name in schema.MODELS:
    if _name.startswith(PREFIX):
        register.register_network(_name, partial(plugin.Network, _name))
