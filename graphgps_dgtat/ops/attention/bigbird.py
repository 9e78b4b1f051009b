"""BigBird's block-sparse attention (Zaheer et al., 2020), with GraphGPS's random blocks."""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


@lru_cache(maxsize=4096)
def key_blocks(blocks: int, heads: int, random: int, seed: int) -> np.ndarray:
    """The blocks that each inner block of a sequence reads, ``[blocks, heads, 5 + random]``.

    They are the first and the last, itself and its two neighbours, and ``random`` drawn ones. A
    drawn block may be one of the others, and then counts twice. -1 fills an empty position.
    """
    own = np.arange(blocks)[:, None]
    window = own + np.array([-1, 0, 1])
    table = np.full((blocks, heads, 5 + random), -1)
    table[..., 0], table[..., 1] = 0, blocks - 1
    table[..., 2:5] = np.where((window > 0) & (window < blocks - 1), window, -1)[:, None]

    # The pools, and the order of the draws, are GraphGPS's: the same seed gives the same blocks.
    rows, columns = [range(1, blocks)], [(range(min(blocks, 2 * random + 5)), 0, random)]
    if random + 5 < blocks <= 2 * random + 5:
        cut, half = random + 5, random // 2
        rows = [range(1, cut), range(cut, blocks)]
        columns = [(range(cut), 0, half), (range(cut, blocks), half, random)]
    generator = np.random.RandomState(seed)
    for part in rows:
        for pool, first, end in columns:
            for row, head in np.ndindex(len(part), heads if end > first else 0):
                drawn = np.resize(generator.permutation(pool), end - first)
                table[part[row], head, 5 + first : 5 + end] = drawn
    return table


def block_sparse_attention(
    q: Tensor, k: Tensor, v: Tensor, sizes: Tensor, *, block: int, random: int, seed: int
) -> Tensor:
    """Softmax attention on runs of ``block`` rows, in time linear in the length.

    The first and the last block of a sequence read all of it, and the others read their
    ``key_blocks``. Each sequence is laid out by its own length, whatever else is in the batch.

    Shapes:
        q, k, v [B, H, L, c], sizes [B] (real rows, which come first) -> [B, H, L, c]
    """
    graphs, heads, length, _ = q.shape
    q, k, v = (F.pad(part, (0, 0, 0, -length % block)) for part in (q, k, v))
    counts = (sizes + block - 1) // block
    tables = [torch.from_numpy(key_blocks(n, heads, random, seed)) for n in counts.tolist()]
    table = pad_sequence(tables, batch_first=True).to(q.device).transpose(1, 2)
    keys = (table[..., None] * block + torch.arange(block, device=q.device)).flatten(3)
    real = (keys >= 0) & (keys < sizes[:, None, None, None])  # [B, H, blocks, keys]
    starts = torch.arange(graphs * heads, device=q.device).view(graphs, heads, 1, 1) * k.size(2)
    positions = (keys.clamp(min=0) + starts).flatten()
    near_k, near_v = (
        part.flatten(0, 2).index_select(0, positions).view(*keys.shape, -1) for part in (k, v)
    )
    queries = q.unflatten(2, (-1, block))
    out = F.scaled_dot_product_attention(queries, near_k, near_v, real[..., None, :])

    ends = torch.stack([torch.zeros_like(counts), counts - 1], dim=1)[:, None, :, None, None]
    outer = queries.take_along_dim(ends, 2).flatten(2, 3)
    whole = torch.arange(k.size(2), device=q.device) < sizes[:, None, None, None]
    first, last = F.scaled_dot_product_attention(outer, k, v, whole)[:, :, None].chunk(2, dim=3)
    number = torch.arange(out.size(2), device=q.device)[:, None, None]
    out = torch.where(number == 0, first, torch.where(number == ends[:, :, 1:], last, out))
    return out.flatten(2, 3)[:, :, :length]
