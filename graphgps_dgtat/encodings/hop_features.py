"""NAGphormer's tokens, computed once so that nodes can be batched apart from their graph."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data
from tqdm import trange

from graphgps_dgtat.encodings.base import Encoding
from graphgps_dgtat.ops.minibatch.incoming import Incoming

#: A table of more entries is stored in float16, if its values leave room for that.
FLOAT32_ENTRIES = 2**29


@dataclass
class AddHopFeatures(Encoding):
    """Adds ``hop_features`` [N, hops + 1, F]: each node's row of X, Â X, …, Â^hops X.

    X is ``x`` beside ``lap_vectors``, if the graph has them, and Â = D̃^-1/2 (A + I) D̃^-1/2.
    """

    reads = ("edge_index", "x", "lap_vectors")

    hops: int

    def compute(self, data: Data) -> dict[str, Tensor]:
        x = torch.cat([data[name].cpu() for name in ("x", "lap_vectors") if name in data], dim=1)
        incoming = Incoming.of(data.edge_index, len(x))
        root = torch.from_numpy(incoming.others() + 1).to(x.dtype).sqrt()[:, None]
        halved = (self.hops + 1) * x.numel() > FLOAT32_ENTRIES
        # Â^k = D̃^1/2 T^k D̃^-1/2, and the rows of T sum to 1: so no entry exceeds this product.
        halved = halved and bool(root.max() * (x / root).abs_().max() < torch.finfo(torch.half).max)
        table = x.new_empty(len(x), self.hops + 1, x.size(1), dtype=torch.half if halved else None)
        table[:, 0] = x
        for hop in trange(1, self.hops + 1, desc="Hops", leave=False, disable=None):
            x = incoming.sum_with_own(x.div_(root)).div_(root)
            table[:, hop] = x
        return {"hop_features": table.to(data.x.device)}
