"""Link prediction within the graphs of a batch: drawing non-links, and ranking the true ones.

Both lay the nodes of each graph side by side, [N, largest graph], which suits small graphs.
"""

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_batch

from graphgps_dgtat.training.metrics import HITS, Sums, rank_worths


def with_negatives(
    data: Data, per_link: int, random: torch.Generator | None = None
) -> tuple[Tensor, Tensor]:
    """The true links, then non-links drawn for them: pairs [2, P], and their labels [P].

    For each of its links a node gets ``per_link`` different partners that it is not linked to, or
    as many as its graph has. As in GraphGPS, it may be its own partner.
    """
    links, first, inside, linked = _layout(data)
    free = inside & ~linked
    lots = torch.rand(free.shape, generator=random).to(free.device).masked_fill(~free, 2)
    chosen = free & (lots.argsort(1).argsort(1) < per_link * linked.sum(1, keepdim=True))
    source, column = chosen.nonzero().T
    pairs = torch.cat([links, torch.stack([source, first[source] + column])], dim=1)
    return pairs, (torch.arange(pairs.size(1), device=pairs.device) < links.size(1)).long()


def rank_sums(embeddings: Tensor, data: Data) -> Sums:
    """Hits@K and the reciprocal rank: the mean over a graph's links, summed over graphs.

    Link (i, j) ranks behind each k with x_i·x_k > x_i·x_j. k runs over i's graph; ``_filt`` leaves
    out i's true partners, and ``_filt_self`` i too. Among ties, all ranks are equally likely.
    """
    (source, target), first, inside, linked = _layout(data)
    dense, real = to_dense_batch(embeddings, data.batch)
    scores = (dense @ dense.mT)[real][source]  # [links, largest graph]
    own, partner = ((end - first[source])[:, None] for end in (source, target))
    true_score, unlinked = scores.gather(1, partner), (inside & ~linked)[source]
    filters = {
        "": inside[source].scatter(1, partner, False),
        "_filt": unlinked,
        "_filt_self": unlinked.scatter(1, own, False),
    }
    links_of_graph = data.batch[source].bincount()
    share, graphs = 1 / links_of_graph[data.batch[source]], int(links_of_graph.count_nonzero())
    sums = {}
    for suffix, rivals in filters.items():
        best, worst = (
            1 + (rivals & ahead).sum(1).cpu().numpy()
            for ahead in (scores > true_score, scores >= true_score)
        )
        for name, worth in rank_worths(best, worst, HITS).items():
            sums[name + suffix] = float(share.cpu().numpy() @ worth), float(graphs)
    return sums


def _layout(data: Data) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The true links; each node's graph's first node; the columns of its graph and its links."""
    links, sizes = data.edge_index_labeled[:, data.y == 1], data.ptr.diff()
    first = data.ptr[data.batch]
    inside = torch.arange(int(sizes.max()), device=sizes.device) < sizes[data.batch, None]
    linked = torch.zeros_like(inside)
    linked[links[0], links[1] - first[links[0]]] = True
    return links, first, inside, linked
