"""The learned parts of a score: equations 2, 4 and 5."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphgps_dgtat.nn.dgtat.options import AttentionOptions, Sizes
from graphgps_dgtat.nn.dgtat.state import State
from graphgps_dgtat.ops.attention.affinity import Affinity, Position, Structure
from graphgps_dgtat.ops.attention.edges import EdgeWeights, edge_update
from graphgps_dgtat.ops.attention.scores import SLOPE
from graphgps_dgtat.ops.pairs import Pairs


def halves(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The two halves of W [x_i ‖ x_j], each in one piece of memory, as the kernels read them."""
    left, right = rows.chunk(2, dim=1)
    return left.contiguous(), right.contiguous()


class GATv2Score(nn.Module):
    """Equation 2: s_ij = a_sᵀ LeakyReLU(W_s [s_i ‖ s_j])."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(dim, 2 * width)
        self.weight = nn.Parameter(torch.empty(width).uniform_(-1, 1) / math.sqrt(width))

    def forward(self, code: Tensor) -> Structure:
        return Structure(*halves(self.hidden(code)), self.weight, SLOPE)


class DistanceScore(nn.Module):
    """s_ij = −‖U (s_i − s_j)‖₁, under which a node prefers its like.

    This is equation 2 with W_s = [U, −U], a_s = −1 and a slope of −1, so one sampler serves both.
    """

    #: Return probabilities differ by hundredths, and Jaccard similarities by tenths.
    _GAIN = 10.0

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.metric = nn.Linear(dim, width, bias=False)

    def forward(self, code: Tensor) -> Structure:
        points = self._GAIN * self.metric(code)
        return Structure(points, -points, points.new_full(points.shape[1:], -1), slope=-1.0)


class AffinityScore(nn.Module):
    """α s_ij + β p_ij, or the one coupled score that replaces it. α and β start at 0.1."""

    roles: ClassVar[dict[str, str]] = dict.fromkeys(("raw_alpha", "raw_beta"), "attention_gate")

    def __init__(self, dim: int, sizes: Sizes, options: AttentionOptions) -> None:
        super().__init__()
        self.options = options
        coupled = {"none": 0, "se_pe": sizes.eigenvectors, "se_pe_ae": sizes.eigenvectors + dim}
        kind = GATv2Score if options.structure_score == "gatv2" else DistanceScore
        dim_code = sizes.walk_length + coupled[options.coupling]
        self.structure = kind(dim_code, options.width) if options.structure else None
        start = math.log(math.expm1(0.1))
        weighted = options.structure and options.coupling == "none"
        self.raw_alpha = nn.Parameter(torch.tensor(start)) if weighted else None
        self.raw_beta = nn.Parameter(torch.tensor(start)) if options.jaccard else None

    def forward(self, x: Tensor, state: State) -> Affinity:
        """Only the coupling ``se_pe_ae`` reads x."""
        s, graph = state.structure, state.graph
        code = self._code(x, s, graph.laplacian)
        alpha, beta = (
            s.new_ones(()) if raw is None else F.softplus(raw)
            for raw in (self.raw_alpha, self.raw_beta)
        )
        structure = None if self.structure is None else self.structure(code)
        position = Position(graph.members, state.position) if self.options.jaccard else None
        return Affinity(structure, position, alpha, beta)

    def _code(self, x: Tensor, s: Tensor, laplacian: Tensor) -> Tensor:
        if self.options.coupling == "none":
            return s
        parts = [F.normalize(part, eps=1e-6) for part in (s, laplacian)]
        return torch.cat([*parts, x] if self.options.coupling == "se_pe_ae" else parts, dim=1)


class EdgeScore(nn.Module):
    """Equation 4, and the last term of equation 5. W_A starts at zero: all edges weigh the same.

    ê_ij = σ(ρ(W_AE [x_i ‖ x_j] ⊙ W_EW e_ij) + s_ij W_Eb e_ij)
    """

    def __init__(self, dim_edge: int, options: AttentionOptions) -> None:
        super().__init__()
        self.gain = nn.Linear(dim_edge, options.width)
        self.shift = nn.Linear(dim_edge, options.width) if options.structure else None
        self.score = nn.Linear(options.width, options.heads, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(
        self, left: Tensor, right: Tensor, edge: Tensor, s: Tensor, edges: Pairs
    ) -> tuple[Tensor, Tensor]:
        """W_A ê [E, heads] and ê [E, width], from the halves of W_AE, e and s_ij [E]."""
        shift = self.shift or self.gain  # without structure, s is zero
        maps, biases = (self.gain.weight, shift.weight), (self.gain.bias, shift.bias)
        weights = EdgeWeights(torch.stack(maps), torch.stack(biases), self.score.weight)
        return edge_update(left, right, edge, s, weights, edges)
