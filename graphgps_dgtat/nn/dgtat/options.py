"""The settings of DGTAT's attention."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Literal

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.block import check_choices
from graphgps_dgtat.nn.dgtat.terms import ScoreTerm
from graphgps_dgtat.ops.attention.aggregate import Normalization
from graphgps_dgtat.ops.topk.samplers import Sampler
from graphgps_dgtat.ops.topk.ties import TiesTogether


@dataclass(frozen=True)
class Sizes:
    """The five sizes that the paper sets with one K. The first three must match the encodings."""

    eigenvectors: int
    walk_length: int
    hops: int
    samples: int
    virtual_nodes: int

    def __post_init__(self) -> None:
        if self.eigenvectors < 0 or min(astuple(self)[1:]) < 1:
            raise InputError(f"sizes must be at least 1 (eigenvectors may be 0), but got {self}")

    @classmethod
    def of(cls, k: "int | Sizes") -> "Sizes":
        return k if isinstance(k, Sizes) else cls(k, k, k, k, k)


@dataclass(frozen=True, kw_only=True)
class AttentionOptions:
    """The paper's ablation switches, and the choices that it leaves open."""

    heads: int = 1
    #: d′: the width of the hidden layers in equations 2, 4 and 6, and so of ê.
    width: int = 8
    #: Dropout on the normalised weights.
    dropout: float = 0.0
    #: RWSE, s_ij, and the virtual nodes' edge encodings.
    structure: bool = True
    #: Laplacian eigenvectors, RRWP on edges, and p_ij.
    position: bool = True
    sampling: bool = True
    virtual_nodes: bool = True
    #: Whether s, p and e are updated from layer to layer.
    learnable: bool = True
    #: One score of RWSE ‖ eigenvectors (‖ node states) in place of α s + β p: Table 8.
    coupling: Literal["none", "se_pe", "se_pe_ae"] = "none"
    structure_score: Literal["gatv2", "distance"] = "gatv2"
    position_update: Literal["shared", "full", "none"] = "shared"
    normalization: Normalization = "softmax"
    #: Where the learned offsets of sampled and virtual nodes' scores start.
    offset: float = -2.0
    #: Whether a neighbour's value also holds a linear map of ê, as in GRIT. Not in the paper.
    edge_values: bool = False
    #: Whether step t of RWSE and RRWP is read by its t-th root: see ``read_walks``.
    walk_roots: bool = False
    #: ``gated`` normalises each kind of node apart, and gives sampled nodes their own value map.
    channels: Literal["joint", "gated"] = "joint"
    sampler: Sampler = TiesTogether()  # noqa: RUF009  (it is frozen)
    #: Training passes over one unchanged graph that share a search. 1 is the paper's. Evaluation,
    #: batches of several graphs and compiled code always search.
    search_period: int = 1
    #: Subclasses of ``ScoreTerm``: further terms of the score.
    terms: tuple[Callable[[int, int], ScoreTerm], ...] = ()

    def __post_init__(self) -> None:
        check_choices(self)
        if self.heads < 1 or self.width < 1:
            raise InputError(f"heads and width must be at least 1, not {self.heads}, {self.width}")
        if self.search_period < 1:
            raise InputError(f"search_period must be at least 1, not {self.search_period}")
        if self.edge_values and self.width % self.heads:
            raise InputError(
                f"edge_values needs an attention width that {self.heads} heads divide, "
                f"not {self.width}"
            )
        if self.sampling and not (self.structure or self.position):
            raise InputError("sampling ranks by structure and position: turn one on, or it off")
        if self.coupling != "none" and not (self.structure and self.position):
            raise InputError(f"coupling {self.coupling} needs both structure and position on")

    @property
    def gated(self) -> bool:
        return self.channels == "gated"

    @property
    def jaccard(self) -> bool:
        """Whether p_ij is a score of its own."""
        return self.position and self.coupling == "none"
