"""Further terms of the attention's score."""

from collections.abc import Callable

from torch import Tensor, nn

from graphgps_dgtat.ops.pairs import Pairs


class ScoreTerm(nn.Module):
    """A term that a layer adds to the score of each neighbour and each sampled node.

    Each layer builds its own, as ``Term(dim, heads)``. The sampler does not rank by it.
    """

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()

    def per_node(self, x: Tensor, structure: Tensor) -> Tensor:
        """What ``per_pair`` needs of each node, from x [N, dim] and s [N, walk_length]."""
        return x

    def per_pair(self, nodes: Tensor, pairs: Pairs) -> Tensor:
        """The term of each pair, [P] or [P, heads], from the rows of ``per_node`` that it names."""
        raise NotImplementedError


class ScoreTerms(nn.ModuleList):
    """The terms of one layer."""

    def forward(self, x: Tensor, structure: Tensor) -> Callable[[Tensor, Pairs], Tensor]:
        """A function that adds every term to some pairs' scores [P], giving [P, 1 or heads]."""
        tables = [(term, term.per_node(x, structure)) for term in self]  # type: ignore[operator]

        def add_terms(scores: Tensor, pairs: Pairs) -> Tensor:
            scores = scores[:, None]
            for term, table in tables:
                value = term.per_pair(table, pairs)  # type: ignore[operator]
                scores = scores + (value[:, None] if value.dim() == 1 else value)
            return scores

        return add_terms
