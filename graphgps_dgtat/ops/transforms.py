"""How the kernels get along with torch's own tools, which cannot see into NumPy code.

- ``torch.compile``, ``torch.export``, ``torch.func`` and forward-mode derivatives are given the
  plain torch form of each operation: ``eager`` tells when.
- A second derivative differentiates the plain form too: ``differentiable_as``.
- Code that reads a graph in NumPy runs outside of these tools: ``reads_graph``.
- ``torch.jit.trace`` and ``make_fx`` would store one graph's values as constants, and are refused.
"""

from collections.abc import Callable
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from graphgps_dgtat.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


def refuse_tracing() -> None:
    """For code whose steps depend on the graph that it is given."""
    if not torch.compiler.is_compiling() and (torch.jit.is_tracing() or get_proxy_mode()):
        raise InputError(
            "torch.jit.trace and make_fx would store this graph's values as constants, and give "
            "wrong results for any other input. Use torch.export or torch.compile."
        )


def eager() -> bool:
    """Whether nothing but ordinary backward-mode autograd follows the code that is running."""
    refuse_tracing()
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return False
    return forward_ad._current_level < 0


def first_order(*grads: Tensor) -> bool:
    """Whether a backward pass is an ordinary one, whose result is not differentiated again."""
    batched = torch._C._functorch.is_legacy_batchedtensor  # by ``jacobian(vectorize=True)``
    return not torch.is_grad_enabled() and eager() and not any(map(batched, grads))


def differentiable_as(plain: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorate a kernel's ``backward``, so that any pass but an ordinary one goes by ``plain``.

    ``plain`` takes the arguments of ``forward``, which must save its tensor arguments first, and
    keep the others, which follow them, in ``ctx.constants``.
    """

    def decorate(backward: Function) -> Function:
        @wraps(backward)
        def wrapper(ctx: Any, *grads: Tensor) -> Any:
            if first_order(*grads):
                return backward(ctx, *grads)
            needed, constants = ctx.needs_input_grad, getattr(ctx, "constants", ())
            with torch.enable_grad():
                # Views, so that an argument that was computed from another is not counted twice.
                given = [t.view_as(t) for t in ctx.saved_tensors[: len(needed) - len(constants)]]
                out = plain(*given, *constants)
            wanted = [t for t, need in zip(given, needed, strict=False) if need]
            outputs = out if isinstance(out, tuple) else (out,)
            live = [pair for pair in zip(outputs, grads, strict=True) if pair[0].requires_grad]
            outputs, grads = zip(*live, strict=True)
            again = torch.is_grad_enabled()
            found = iter(torch.autograd.grad(outputs, wanted, grads, create_graph=again))
            return tuple(next(found) if need else None for need in needed)

        return cast(Function, wrapper)

    return decorate


def reads_graph(function: Function) -> Function:
    """Decorate a function of a graph's ids, given as positional tensors. No gradient passes."""

    @wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        if eager():
            return function(*args, **options)
        if torch.compiler.is_compiling():
            raise InputError(
                "torch.export cannot follow the code that encodes a graph. Encode the graph "
                "first, and make its encodings inputs of the model."
            )
        return _Untransformed.apply(partial(function, **options), *args).result

    return cast(Function, torch.compiler.disable(wrapper))


class _Untransformed(torch.autograd.Function):
    """``torch.func`` runs the ``forward`` of a Function on ordinary tensors."""

    @staticmethod
    def forward(function: Callable[..., Any], *args: Any) -> SimpleNamespace:
        return SimpleNamespace(result=function(*args))  # hidden, so that it stays a constant

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(*args: Any) -> Any:
        raise InputError(
            "vmap can map over features and weights, but not over graphs: use a Batch."
        )
