"""Letting BatchNorm through a batch of one row, which has no statistics of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn


@contextmanager
def single_rows_allowed(model: nn.Module) -> Iterator[None]:
    """Within the block, a lone row is normalised by the running statistics, and leaves them alone.

    A norm that keeps none sees the row as its own mean, and so returns its bias.
    """
    was_training: dict[nn.Module, bool] = {}

    def before(norm: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
        (x,) = inputs
        if x.numel() != x.shape[1]:
            return None
        was_training[norm], norm.training = norm.training, False
        return x.repeat_interleave(2, dim=0)

    def after(norm: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor | None:
        if norm not in was_training:
            return None
        norm.training = was_training.pop(norm)
        return output[:1]

    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, nn.BatchNorm1d):
                hooks.enter_context(module.register_forward_pre_hook(before))
                hooks.enter_context(module.register_forward_hook(after))
        yield
