"""Activations, under the names that GraphGym, GraphGPS and GRIT give them."""

from collections.abc import Callable
from functools import partial

from torch import nn

#: One of the names below, or whatever makes the module.
Activation = str | Callable[[], nn.Module]

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "prelu": nn.PReLU,
    "swish": nn.SiLU,
    "lrelu_01": partial(nn.LeakyReLU, 0.1),
    "lrelu_02": partial(nn.LeakyReLU, 0.2),
    "lrelu_025": partial(nn.LeakyReLU, 0.25),
    "lrelu_03": partial(nn.LeakyReLU, 0.3),
    "lrelu_05": partial(nn.LeakyReLU, 0.5),
    "none": nn.Identity,
}


def activation(act: Activation) -> nn.Module:
    return (ACTIVATIONS[act] if isinstance(act, str) else act)()
