"""Scores taken apart, so that one can see which attention did the work."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from graphgps_dgtat.nn.dgtat.attention import TripleAttention
from graphgps_dgtat.nn.dgtat.state import State

SELF, NEIGHBOUR, SAMPLED, VIRTUAL = range(4)


@dataclass(frozen=True)
class Breakdown:
    """Every pair that one layer weighed. Virtual sources are numbered after the N nodes."""

    #: [P] each; a kind is SELF, NEIGHBOUR, SAMPLED or VIRTUAL.
    source: Tensor
    target: Tensor
    kind: Tensor
    #: The structural, positional and attribute parts and the offset, [P, heads, 4].
    #: Their sum is the score that was normalised. The attribute part is all that the others
    #: leave, so it includes any further terms. Gated channels have no offset in their scores.
    parts: Tensor
    #: [P, heads]
    weights: Tensor


def record_breakdowns(model: nn.Module) -> dict[TripleAttention, Breakdown]:
    """A table that ``model`` fills, layer by layer, whenever it runs in evaluation mode."""
    table: dict[TripleAttention, Breakdown] = {}

    def for_all_nodes(_: TripleAttention, inputs: tuple[Tensor, State]) -> tuple[Tensor, State]:
        return inputs[0], replace(inputs[1], output_rows=None)

    def record(layer: TripleAttention, inputs: tuple[Tensor, State], _output: object) -> None:
        if layer.trace is not None:
            table[layer] = _break_down(layer, inputs[1])

    for module in model.modules():
        if isinstance(module, TripleAttention):
            module.register_forward_pre_hook(for_all_nodes)
            module.register_forward_hook(record)
    return table


@torch.no_grad()
def _break_down(layer: TripleAttention, state: State) -> Breakdown:
    trace = layer.trace
    assert trace is not None
    (source, target), edges, real = trace.pairs, trace.counts[0], len(trace.structural)
    parts = trace.weights.new_zeros(*trace.weights.shape, 4)
    structural, positional, attribute, offset = parts.unbind(2)
    structural[:real], positional[:real] = trace.structural[:, None], trace.positional[:, None]
    if layer.link is not None:
        structural[real:] = layer.link(state.structure)
    offset[edges:real], offset[real:] = layer.channels.offsets(layer)
    attribute[:] = trace.scores - parts.sum(2)
    kind = torch.where(source == target, SELF, NEIGHBOUR)
    kind[edges:real], kind[real:] = SAMPLED, VIRTUAL
    return Breakdown(*(value.cpu() for value in (source, target, kind, parts, trace.weights)))
