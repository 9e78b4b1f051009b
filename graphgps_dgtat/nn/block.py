"""The skeleton that every layer's message goes through, shared by DGTAT and the baselines."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from torch import Tensor, nn
from torch_geometric.nn import BatchNorm

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.nn.activations import ACTIVATIONS, Activation, activation
from graphgps_dgtat.nn.dropout import Dropout

_NORMS: dict[str, Callable[[int], nn.Module]] = {
    "none": nn.Identity,
    "batch": lambda dim: BatchNorm(dim, allow_single_element=True),
    "layer": nn.LayerNorm,
}
#: How many times the neighbours' mean outweighs a node's own state, in a new smoothing layer.
_SMOOTHING_GAIN = 3.0


def choices_of(options: type) -> dict[str, tuple[Any, ...]]:
    """The values allowed for each ``Literal`` field of a dataclass."""
    hints = get_type_hints(options)
    return {name: get_args(hint) for name, hint in hints.items() if get_origin(hint) is Literal}


def check_choices(options: Any) -> None:
    """Refuse a dataclass whose ``Literal`` fields hold anything else."""
    for name, allowed in choices_of(type(options)).items():
        if (value := getattr(options, name)) not in allowed:
            raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class BlockOptions:
    """Orthogonal choices that the paper omits, and that decide accuracy on small benchmarks."""

    #: Before every layer. The next two, on the features and before the head, follow it if None.
    dropout: float = 0.0
    input_dropout: float | None = None
    output_dropout: float | None = None
    #: Whether each node is among its own neighbours.
    self_loops: bool = True
    #: Whether a separate linear map of the node's own state is added to the message.
    root_weight: bool = False
    #: ``symmetric`` multiplies the weight of j in i's mean by sqrt(degree_i / degree_j), as in GCN.
    scaling: Literal["mean", "symmetric"] = "mean"
    #: W_V: a ``linear`` map of the values, GCNII's ``identity`` mapping of their sum, or ``none``.
    transform: Literal["linear", "identity", "none"] = "linear"
    #: ``smoothing`` starts a linear W_V as a multiple of the identity, so that a new layer averages
    #: neighbours and does not scramble them. DGTAT then also starts its head small.
    init: Literal["random", "smoothing"] = "random"
    #: GCNII's λ: layer l mixes in its weight matrix with the share ln(λ / l + 1).
    identity_lambda: float = 0.5
    #: ``previous`` adds the layer's input; ``initial`` mixes in the first embedding.
    residual: Literal["none", "previous", "initial"] = "previous"
    #: GCNII's α: the first embedding's share.
    initial_share: float = 0.1
    norm: Literal["none", "batch", "layer"] = "none"
    act: Activation = "relu"
    #: Whether a Transformer's residual feed-forward network takes the place of the activation.
    feed_forward: bool = False
    #: How the states of all depths become the network's output; see ``LayerReadout``.
    readout: Literal["last", "mean", "gated"] = "last"
    #: The first embedding is averaged over 0 … so many steps of GCN's propagation, as in GRAND.
    diffusion: int = 0
    #: BatchNorm on the features, which are then diffused in the embedding's place; and before the
    #: head. Each comes before its dropout.
    input_norm: bool = False
    output_norm: bool = False

    def __post_init__(self) -> None:
        check_choices(self)
        if isinstance(self.act, str) and self.act not in ACTIVATIONS:
            raise InputError(f"act must be one of {', '.join(ACTIVATIONS)}, not {self.act!r}")
        for name in ("dropout", "input_dropout", "output_dropout", "initial_share"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise InputError(f"{name} must lie in [0, 1], not {getattr(self, name)}")
        if self.diffusion < 0:
            raise InputError(f"diffusion must be at least 0, not {self.diffusion}")

    @property
    def feature_dropout(self) -> float:
        return self.dropout if self.input_dropout is None else self.input_dropout

    @property
    def head_dropout(self) -> float:
        return self.dropout if self.output_dropout is None else self.output_dropout

    def activation(self) -> nn.Module:
        return activation(self.act)

    def value_map(self, dim: int) -> nn.Module:
        """W_V, for a layer that has no weights on its values of its own."""
        if self.transform != "linear":
            return nn.Identity()
        values = nn.Linear(dim, dim)
        if self.init == "smoothing":
            nn.init.eye_(values.weight).data *= _SMOOTHING_GAIN
            nn.init.zeros_(values.bias)
        return values


class Block(nn.Module):
    """Everything between a layer's message m and its output.

    A layer computes ``own = block.dropout(x)``, then m from ``own``, then calls the block::

        h = m + W_root own                       root_weight
        h = (1 − α) h + α initial                residual: initial
        h = (1 − β) h + β W h                    transform: identity
        x + act(norm(h))                         the x with residual: previous; or, with
        h = norm(x + h), norm(h + FFN(h))        feed_forward

    Args:
        depth: the layer's number, from 1.
    """

    roles: ClassVar[dict[str, str]] = {"identity_map": "propagation"}

    def __init__(self, dim: int, options: BlockOptions, depth: int = 1) -> None:
        super().__init__()
        self.options = options
        self.dropout = Dropout(options.dropout)
        self.root = nn.Linear(dim, dim, bias=False) if options.root_weight else None
        mapped = options.transform == "identity"
        self.identity_map = nn.Linear(dim, dim, bias=False) if mapped else None
        self.mapped_share = math.log(options.identity_lambda / depth + 1)
        self.norm = _NORMS[options.norm](dim)
        self.act = options.activation()
        self.feed_forward = None
        if options.feed_forward:
            self.feed_forward = nn.Sequential(
                nn.Linear(dim, 2 * dim), self.act, self.dropout, nn.Linear(2 * dim, dim)
            )
            self.last_norm = _NORMS[options.norm](dim)

    def forward(self, message: Tensor, *, x: Tensor, own: Tensor, initial: Tensor) -> Tensor:
        """All four are [N, dim], and so is the result."""
        h = message if self.root is None else message + self.root(own)
        if self.options.residual == "initial":
            h = h.lerp(initial.to(h.dtype), self.options.initial_share)
        if self.identity_map is not None:
            share = self.mapped_share
            h = h.addmm(h, self.identity_map.weight.T, beta=1 - share, alpha=share)
        if self.feed_forward is None:
            return self._skip(x, self.act(self.norm(h)))
        h = self.norm(self._skip(x, h))
        return self.last_norm(h + self.feed_forward(h))

    def _skip(self, x: Tensor, h: Tensor) -> Tensor:
        return x + h if self.options.residual == "previous" else h
