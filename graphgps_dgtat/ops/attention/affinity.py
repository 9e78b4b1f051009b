"""α s_ij + β p_ij: what a layer knows about any pair of nodes without reading their features."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.ops.attention.jaccard import jaccard
from graphgps_dgtat.ops.attention.scores import additive_score
from graphgps_dgtat.ops.pairs import Pairs, eager_on_cpu


class Structure(NamedTuple):
    """s_ij = weight · LeakyReLU(left_i + right_j), with left and right [N, D] and weight [D]."""

    left: Tensor
    right: Tensor
    weight: Tensor
    slope: float

    def between(self, pairs: Pairs) -> Tensor:
        scores = additive_score(self.left, self.right, self.weight[None], pairs, self.slope)
        return scores.view(-1)


class Position(NamedTuple):
    """p_ij = the Jaccard similarity of two rows of the tables that ``jaccard`` takes."""

    members: Tensor
    weights: Tensor

    def between(self, pairs: Pairs) -> Tensor:
        return jaccard(self.members, self.weights, pairs)


@dataclass(frozen=True)
class Affinity:
    """One layer's structural and positional scores; a part that is switched off is None."""

    structure: Structure | None
    position: Position | None
    alpha: Tensor
    beta: Tensor

    def parts(self, pairs: Pairs) -> tuple[Tensor, Tensor]:
        """s_ij and p_ij for each pair j -> i, [P]; 0 for a part that is off. Ids go unchecked."""
        s, p = (
            self.alpha.new_zeros(pairs.source.size(0)) if part is None else part.between(pairs)
            for part in (self.structure, self.position)
        )
        return s, p

    def between(self, pairs: Pairs) -> Tensor:
        """α s_ij + β p_ij for any pairs; -inf for a pair with the id -1, a sampler's padding."""
        ids, part = torch.stack(pairs).long(), self.structure or self.position
        # Only the CPU's kernels read whatever an id points at; torch's own indexing checks it.
        if part and eager_on_cpu(ids) and ids.numel() and ids.max() >= len(part[0]):
            raise InputError(f"a pair names node {int(ids.max())}, but there are {len(part[0])}")
        s, p = self.parts(Pairs(*ids.clamp(min=0)))
        return (self.alpha * s + self.beta * p).masked_fill(torch.minimum(*ids) < 0, -torch.inf)

    def both(self, nodes: int) -> tuple[Structure, Position]:
        """The two parts, with one that scores 0 for a part that is off."""
        zeros = self.alpha.new_zeros(nodes, 1)
        s = self.structure or Structure(zeros, zeros, zeros[0], 0.0)
        return s, self.position or Position(zeros.int(), zeros)

    def on_cpu(self) -> "Affinity":
        """The same scores where the kernels can read them: on the CPU, in 32 bits or more."""

        def move(tensor: Tensor) -> Tensor:
            return tensor.to("cpu", torch.promote_types(self.alpha.dtype, torch.float32))

        s, p = self.structure, self.position
        if self.alpha.is_cpu and self.alpha.dtype.itemsize >= 4:
            return self
        return Affinity(
            Structure(move(s.left), move(s.right), move(s.weight), s.slope) if s else None,
            Position(p.members.cpu(), move(p.weights)) if p else None,
            move(self.alpha),
            move(self.beta),
        )
