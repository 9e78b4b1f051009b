"""Samplers by name, for ``dgtat.sampler``."""

from collections.abc import Callable

from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.topk.samplers import EXACT_NODES, Indexed, Sampler, exact

_BUILT_IN: dict[str, Callable[[int], Sampler]] = {
    "auto": lambda budget: Indexed(budget, EXACT_NODES),
    "exact": lambda budget: exact,
    "indexed": Indexed,
}
_REGISTERED: dict[str, Sampler] = {}


def register_sampler(name: str) -> Callable[[Sampler], Sampler]:
    """Decorate ``sampler(affinity, topology, count)``, so that ``dgtat.sampler`` can name it."""

    def register(sampler: Sampler) -> Sampler:
        if name in _BUILT_IN or name in _REGISTERED:
            raise KeyError(f"a sampler named {name!r} is already registered")
        _REGISTERED[name] = sampler
        return sampler

    return register


def chosen_sampler(cfg: CfgNode) -> Sampler:
    name = cfg.dgtat.sampler
    if name in _BUILT_IN:
        return _BUILT_IN[name](cfg.dgtat.sampler_budget)
    if name not in _REGISTERED:
        raise InputError(
            f"dgtat.sampler {name!r} is not one of {', '.join([*_BUILT_IN, *_REGISTERED])}. "
            "For your own, name the module that registers it with --plugin."
        )
    return _REGISTERED[name]
