"""Samplers and further terms of DGTAT's score, for which GraphGym has no tables."""

from collections.abc import Callable
from dataclasses import replace

from torch_geometric.graphgym.register import register_base
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.nn.dgtat.terms import ScoreTerm
from graphgps_dgtat.ops.topk.samplers import Indexed, Sampler, auto, exact, tensor

sampler_dict, score_term_dict = registry.table("sampler"), registry.table("score_term")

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


def register_score_term(name: str) -> Callable[[type[ScoreTerm]], type[ScoreTerm]]:
    """Decorate a subclass of ``ScoreTerm``, so that ``dgtat.score_terms`` can name it."""
    return register_base(score_term_dict, name)


def chosen_terms(cfg: CfgNode) -> tuple[type[ScoreTerm], ...]:
    if unknown := [name for name in cfg.dgtat.score_terms if name not in score_term_dict]:
        raise InputError(
            f"dgtat.score_terms names {unknown[0]}, which is not registered. Pass the module that "
            "registers it to --plugin."
        )
    return tuple(score_term_dict[name] for name in cfg.dgtat.score_terms)
