"""How alike the nodes have become, by the measures of Tönshoff et al. (2023)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.utils import degree, scatter

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.metrics import Sums


def smoothing_sums(x: Tensor, edge_index: Tensor, batch: Tensor) -> Sums:
    """Each sum is to be divided by the number of nodes, which is the scale of their code.

    dirichlet = Σ_graphs mean over edges ij of ½ ‖x_i / √(1 + d_i) − x_j / √(1 + d_j)‖²
    mad       = Σ_graphs mean over nodes j of Σ_(edges ij) (1 − cos(x_i, x_j))
    emb_norm  = Σ_nodes ‖x_i‖
    """
    source, target = edge_index
    scaled = x / (1 + degree(source, len(x))).sqrt()[:, None]
    energy = (scaled[source] - scaled[target]).square().sum(1) / 2
    angles = 1 - torch.cosine_similarity(x[source], x[target])
    totals = {
        "dirichlet": scatter(energy, batch[target], reduce="mean").sum(),
        "mad": (angles / batch.bincount()[batch[target]]).sum(),
        "emb_norm": x.norm(dim=1).sum(),
    }
    return {name: (float(total), float(len(x))) for name, total in totals.items()}


@contextmanager
def watching_head(model: nn.Module) -> Iterator[Callable[[Data], Sums]]:
    """Yield a function from the batch that ``model`` last ran on to its ``smoothing_sums``.

    They are of what its head gives if that has a row for each node, else of what the head takes.
    """
    heads = [part for name, part in model.named_modules() if name.split(".")[-1] == "post_mp"]
    if not heads:
        raise InputError(
            "train.eval_smoothing_metrics reads the nodes at the head `post_mp`, which this "
            "model.type does not have. Set it to False."
        )
    seen: list[Tensor] = []

    def keep(_: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        if isinstance(inputs[0], Data):  # GraphGym's heads work in place
            seen[:] = [inputs[0].x]
        else:
            seen[:] = [output if len(output) == len(inputs[0]) else inputs[0]]

    def measure(data: Data) -> Sums:
        return smoothing_sums(seen[0][: data.num_nodes], data.edge_index, data.batch)

    with heads[0].register_forward_hook(keep):
        yield measure
