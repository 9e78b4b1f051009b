"""Further terms of the attention's score."""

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
