"""Further terms of DGTAT's score, for ``dgtat.score_terms``, in a table of their own."""

from collections.abc import Callable

from torch_geometric.graphgym.register import register_base
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import registry
from graphgps_dgtat.nn.dgtat.terms import ScoreTerm

score_term_dict = registry.table("score_term")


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
