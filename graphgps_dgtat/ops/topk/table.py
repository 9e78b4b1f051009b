"""The top K out of a fixed-width table of candidates, in tensors of fixed shape on any device.

A node's candidates are of two kinds. Those whose Jaccard vectors overlap its own come with the
encodings (``candidates.py``). The others are a window of its graph's nodes, sorted by structure,
around the position where s_ij is highest. A graph that fits in the window is searched exactly.
"""

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity, Structure
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.topk.topology import Topology

WINDOW = 48
#: Pairs that are scored at a time, which bounds the memory.
BLOCK = 1 << 19
#: The search for the window's centre tries so many positions in each of its rounds.
_PROBES, _ROUNDS = 17, 3
#: Points whose projections differ by no more than this share of their size are equal.
_ROUNDING = 1e-6


def best_in_table(
    affinity: Affinity,
    topology: Topology,
    count: int,
    nodes: Tensor | None = None,
    *,
    tolerance: float = 0.0,
) -> tuple[Tensor, Tensor]:
    """Top nodes and scores [nodes, count], with a sampler's padding and order; for all by default.

    With a ``tolerance``, ids do not decide which nodes are tried: the window leaves out a run of
    equal points that it would cut, and no score is given as lower than α s_ij just outside it.
    """
    every = torch.arange(topology.batch.size(0), device=topology.ptr.device)
    nodes = every if nodes is None else nodes
    structure, width = affinity.structure, max(WINDOW, 2 * count)
    line, run = _sorted_by_structure(structure, topology)
    own = torch.empty_like(line).scatter(0, line, run if tolerance else every)

    def best(rows: Tensor) -> tuple[Tensor, Tensor]:
        graph, centre = topology.batch[rows, None], own[rows, None]
        first, last = topology.ptr[graph], topology.ptr[graph + 1] - 1
        if structure is not None:
            centre = _peak(structure, line, rows, centre, first, last, tolerance)
        start = (centre - width // 2).minimum(last + 1 - width).maximum(first)
        at = (start + torch.arange(width, device=rows.device)).minimum(last)
        window = line[at]
        if tolerance:
            beside = torch.cat([start - 1, start + width], dim=1)
            outside = beside.clamp(first, last)
            runs = run[outside].where(outside == beside, -1)
            window = window.where((run[at, None] != runs[:, None]).all(2), rows[:, None])
        table = torch.cat([topology.candidates[rows], window], dim=1)
        top, scores = _best_of(table, rows, affinity, topology, count)
        if not tolerance:
            return top, scores
        floor = scores.new_zeros(())
        if structure is not None:
            floor = affinity.alpha * structure.between(_pairs(line[outside], rows)).view_as(runs)
        return top, scores.maximum(floor.where(runs >= 0, -torch.inf).amax(1, keepdim=True))

    if torch.compiler.is_compiling():  # a loop would tie the program to one number of nodes
        return best(nodes)
    blocks = nodes.split(max(1, BLOCK // (width + topology.candidates.size(1))))
    top, scores = zip(*map(best, blocks), strict=True)
    return torch.cat(top), torch.cat(scores)


def _sorted_by_structure(structure: Structure | None, topology: Topology) -> tuple[Tensor, Tensor]:
    """Graph after graph, its nodes along the line from their mean to the one farthest from it.

    Also gives, for each position, the one at which its run of equal points starts.
    """
    batch, sizes = topology.batch, topology.ptr.diff()
    every = torch.arange(batch.size(0), device=batch.device)
    if structure is None:
        return every, topology.ptr[batch]

    def highest(values: Tensor) -> Tensor:
        blank = values.new_zeros(sizes.size(0))
        return blank.scatter_reduce(0, batch, values, "amax", include_self=False)[batch]

    right = structure.right
    sums = right.new_zeros(sizes.size(0), right.size(1)).index_add(0, batch, right)
    points = right - (sums / sizes[:, None])[batch]
    far = points.norm(dim=1) + 1e-3 * points.mean(1)  # opposite points must not tie
    direction = points[highest(every * (far == highest(far)))]
    key, noise = (points * direction).sum(1), _ROUNDING * (right * direction).abs().sum(1)
    line = key.argsort(stable=True)
    line = line[batch[line].argsort(stable=True)]
    starts = (key[line] - key[line.roll(1)] > noise[line]) | (every == topology.ptr[batch])
    number = starts.cumsum(0)
    return line, torch.searchsorted(number, number)


def _peak(
    structure: Structure,
    line: Tensor,
    rows: Tensor,
    centre: Tensor,
    first: Tensor,
    last: Tensor,
    tolerance: float,
) -> Tensor:
    """The position in ``first .. last`` where each row's s_ij is highest, from coarse to fine."""
    steps = torch.arange(_PROBES, device=rows.device) - _PROBES // 2
    middle, stride = (first + last) // 2, last - first + 2
    for turn in range(_ROUNDS):
        stride = stride // (_PROBES // 2 if turn else _PROBES - 1) + 1
        probes = torch.cat([centre, (middle + stride * steps).clamp(first, last)], dim=1)
        scores = structure.between(_pairs(line[probes], rows)).view_as(probes)
        top = scores.amax(1, keepdim=True)
        good = scores >= top - tolerance * (1 + top.abs())
        middle = centre = probes.gather(1, good.byte().argmax(1, keepdim=True))
    return centre


def _best_of(
    table: Tensor, rows: Tensor, affinity: Affinity, topology: Topology, count: int
) -> tuple[Tensor, Tensor]:
    """A table may name a node twice, a neighbour, another graph's node or the row's own."""
    own, nodes = rows[:, None], topology.batch.size(0)
    ahead = ((table - own) % nodes).sort(dim=1).values  # the order of the tie rule
    table = (own + ahead) % nodes
    allowed = ahead.diff(dim=1, prepend=torch.zeros_like(own)) > 0
    allowed &= (topology.batch[table] == topology.batch[own]) & ~topology.joins(own, table)
    s, p = affinity.parts(_pairs(table, rows))
    scores = (affinity.alpha * s + affinity.beta * p).view_as(table).where(allowed, -torch.inf)
    best = scores.argsort(dim=1, descending=True, stable=True)[:, :count]
    return table.where(allowed, -1).gather(1, best), scores.gather(1, best)


def _pairs(table: Tensor, rows: Tensor) -> Pairs:
    return Pairs(table.flatten(), rows[:, None].expand_as(table).flatten())
