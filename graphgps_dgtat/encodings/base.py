"""What every encoding has in common."""

from abc import abstractmethod
from typing import ClassVar

from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform


class Encoding(BaseTransform):
    """A PyG transform that adds fields to a copy of one graph and changes nothing else.

    Subclasses are dataclasses: their ``repr`` lists every setting and is part of the cache key.
    New fields must batch by PyG's default rules.
    """

    #: The attributes of ``Data``, beside the node count, that the result depends on.
    reads: ClassVar[tuple[str, ...]] = ("edge_index",)

    @abstractmethod
    def compute(self, data: Data) -> dict[str, Tensor]:
        """Return the new fields by name."""

    def compute_batch(self, batch: Batch) -> tuple[dict[str, Tensor], dict[str, Tensor]] | None:
        """Exactly ``compute``'s fields of nodes, and of edges, for many small graphs at once.

        None, unless the encoding has a quicker way than one graph after another.
        """
        return None

    def forward(self, data: Data) -> Data:
        return data.update(self.compute(data))
