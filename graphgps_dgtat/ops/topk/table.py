"""The top K out of a fixed-width table of candidates, in tensors of fixed shape on any device.

A node's candidates are of two kinds. Those whose Jaccard vectors overlap its own come with the
encodings (``candidates.py``). The others are a window of its graph's nodes, lined up by structure,
around the place where s_ij is highest. A graph that fits in the window is searched exactly.
"""

import torch
from torch import Tensor

from graphgps_dgtat.ops.attention.affinity import Affinity, Structure
from graphgps_dgtat.ops.pairs import Pairs
from graphgps_dgtat.ops.topk.topology import Topology

WINDOW = 48
#: Pairs that are scored at a time, which bounds the memory.
BLOCK = 1 << 19
#: The search for the window's place tries so many places in each of its rounds.
_PROBES, _ROUNDS = 17, 3


def best_in_table(
    affinity: Affinity, topology: Topology, count: int, nodes: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Picks and scores [nodes, count], with a sampler's padding and order; for all by default."""
    every = torch.arange(len(topology.batch), device=topology.ptr.device)
    nodes = every if nodes is None else nodes
    line, width = _lined_up(affinity.structure, topology.batch), max(WINDOW, 2 * count)
    places = torch.empty_like(line).scatter_(0, line, every)

    def best(rows: Tensor) -> tuple[Tensor, Tensor]:
        graph = topology.batch[rows, None]
        first, last = topology.ptr[graph], topology.ptr[graph + 1] - 1
        centre = places[rows, None]
        if affinity.structure is not None:
            centre = _peak(affinity.structure, line, rows, centre, first, last)
        start = (centre - width // 2).minimum(last + 1 - width).maximum(first)
        window = line[(start + torch.arange(width, device=rows.device)).minimum(last)]
        table = torch.cat([topology.candidates[rows], window], dim=1)
        return _best_of(table, rows, affinity, topology, count)

    if torch.compiler.is_compiling():  # a loop would tie the program to one number of nodes
        return best(nodes)
    blocks = nodes.split(max(1, BLOCK // (width + topology.candidates.size(1))))
    picks, scores = zip(*map(best, blocks), strict=True)
    return torch.cat(picks), torch.cat(scores)


def _lined_up(structure: Structure | None, batch: Tensor) -> Tensor:
    """Graph after graph, the nodes along the line from their mean to the one farthest from it."""
    if structure is None:
        return torch.arange(len(batch), device=batch.device)
    points = structure.right - structure.right.mean(0)
    farthest = points.index_select(0, points.square().sum(1).argmax(0, keepdim=True))
    line = (points * farthest).sum(1).argsort(stable=True)
    return line[batch[line].argsort(stable=True)]


def _peak(
    structure: Structure, line: Tensor, rows: Tensor, centre: Tensor, first: Tensor, last: Tensor
) -> Tensor:
    """The place in ``first .. last`` where each row's s_ij is highest, from coarse to fine."""
    steps = torch.arange(_PROBES, device=rows.device) - _PROBES // 2
    middle, stride = (first + last) // 2, last - first + 2
    for turn in range(_ROUNDS):
        stride = stride // (_PROBES // 2 if turn else _PROBES - 1) + 1
        places = torch.cat([centre, (middle + stride * steps).clamp(first, last)], dim=1)
        scores = structure.between(_pairs(line[places], rows)).view_as(places)
        middle = centre = places.gather(1, scores.argmax(1, keepdim=True))
    return centre


def _best_of(
    table: Tensor, rows: Tensor, affinity: Affinity, topology: Topology, count: int
) -> tuple[Tensor, Tensor]:
    """A table may name a node twice, a neighbour, another graph's node or the row's own."""
    own, nodes = rows[:, None], len(topology.batch)
    ahead = ((table - own) % nodes).sort(dim=1).values  # the order of the tie rule
    table = (own + ahead) % nodes
    allowed = ahead.diff(dim=1, prepend=torch.zeros_like(own)) > 0
    allowed &= (topology.batch[table] == topology.batch[own]) & ~topology.joins(own, table)
    s, p = affinity.parts(_pairs(table, rows), trusted=True)
    scores = (affinity.alpha * s + affinity.beta * p).view_as(table).where(allowed, -torch.inf)
    best = scores.argsort(dim=1, descending=True, stable=True)[:, :count]
    return table.where(allowed, -1).gather(1, best), scores.gather(1, best)


def _pairs(table: Tensor, rows: Tensor) -> Pairs:
    return Pairs(table.flatten(), rows[:, None].expand_as(table).flatten())
