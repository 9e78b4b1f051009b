"""Samplers, for ``dgtat.sampler``. GraphGym has no table for them, so this adds one."""

from collections.abc import Callable
from dataclasses import replace

from torch_geometric.graphgym.register import register_base
from yacs.config import CfgNode

from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.ops.topk.samplers import Indexed, Sampler, auto, exact, tensor

sampler_dict = registry.table("sampler")

_OURS: dict[str, Sampler] = {"auto": auto, "exact": exact, "indexed": Indexed(), "tensor": tensor}
registry.register_ours("sampler", _OURS)


def register_sampler(name: str) -> Callable[[Sampler], Sampler]:
    """Decorate ``sampler(affinity, topology, count)``, so that ``dgtat.sampler`` can name it."""
    if registry.lookup("sampler", name):
        raise KeyError(f"a sampler named {name!r} is already registered")
    return register_base(sampler_dict, name)


def chosen_sampler(cfg: CfgNode) -> Sampler:
    sampler = registry.find("sampler", cfg.dgtat.sampler, "dgtat.sampler")
    if isinstance(sampler, Indexed) and sampler in _OURS.values():
        return replace(
            sampler, budget=cfg.dgtat.sampler_budget, budget_by_id=cfg.dgtat.budget_by_id
        )
    return sampler
