"""Embeddings from any model: for each node or graph, the vector that its last linear map reads."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch_geometric.nn import Linear

from graphgps_dgtat.errors import InputError


def embeddings_of(model: nn.Module, run: Callable[[], Tensor]) -> Tensor:
    """``[rows, width]``, where ``run`` passes all data through ``model`` and gives its outputs.

    The last map is made to hand on its input, which so takes the outputs' way through the choice
    of rows and the batches. That the map then turns it into the outputs is checked.
    """
    maps = [module for module in model.modules() if isinstance(module, nn.Linear | Linear)]
    latest: list[nn.Module] = []

    def note(module: nn.Module, *_: object) -> None:
        latest[:] = [module]

    hooks = [module.register_forward_hook(note) for module in maps]
    try:
        output = run()
    finally:
        for hook in hooks:
            hook.remove()
    for last in latest:
        with last.register_forward_hook(lambda _module, inputs, _output: inputs[0]):
            try:
                vectors = run()
            except RuntimeError:  # what follows the map cannot take another width
                break
        weight = cast(Tensor, last.weight)
        if (output.size(1), *vectors.shape[1:]) == weight.shape:
            with torch.no_grad():
                again = last(vectors.to(weight.device)).cpu()
            if torch.allclose(again, output, rtol=1e-3, atol=1e-3):
                return vectors
    raise InputError("This model does not end in a linear map, so it has no embeddings to write.")
