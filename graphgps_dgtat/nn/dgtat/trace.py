"""A record of what one layer's attention did."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from graphgps_dgtat.ops.pairs import Pairs

KINDS = ("neighbour", "sampled", "virtual")


@dataclass(frozen=True)
class Trace:
    """Pairs come in the order of ``KINDS``; virtual sources are numbered after the N nodes."""

    pairs: Pairs
    #: The number of pairs of each kind.
    counts: tuple[int, int, int]
    #: α s_ij and β p_ij for neighbours and sampled nodes.
    structural: Tensor
    positional: Tensor
    #: Every pair's whole score, and its normalised weight, [P, heads].
    scores: Tensor
    weights: Tensor
    #: Which edges and sampled pairs are not padding; None if there is no padding.
    live: Tensor | None = None

    def detach(self) -> "Trace":
        names = "structural", "positional", "scores", "weights"
        return replace(self, **{name: getattr(self, name).detach() for name in names})  # type: ignore[arg-type]

    def without_padding(self) -> "Trace":
        if (live := self.live) is None:
            return self
        kept = torch.cat([live, live.new_ones(self.counts[2])])
        edges, sampled, links = (int(part.sum()) for part in kept.split(list(self.counts)))
        pairs = Pairs(self.pairs.source[kept], self.pairs.target[kept])
        parts = self.structural[live], self.positional[live], self.scores[kept]
        return Trace(pairs, (edges, sampled, links), *parts, self.weights[kept])

    def summary(self) -> dict[str, float]:
        """Each kind's share of all attention, and how many different nodes were sampled."""
        mass = torch.stack([part.sum() for part in self.weights.split(list(self.counts))])
        shares = (mass / mass.sum().clamp(min=1e-12)).tolist()
        sampled = self.pairs.source.split(list(self.counts))[1]
        named = {f"{kind}_share": share for kind, share in zip(KINDS, shares, strict=True)}
        return named | {"distinct_targets": int(sampled.bincount().count_nonzero())}
