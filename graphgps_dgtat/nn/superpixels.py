"""Encoders of superpixel features that standardise them first, as LRGB's re-assessment does."""

from typing import Literal

import torch
from torch import Tensor

from graphgps_dgtat.nn.encoders import LinearEncoder

#: The published mean and deviation of each column. A node has the mean, deviation, maximum and
#: minimum of three colours, and then its position; an edge has two measures of the boundary.
STATISTICS: dict[str, tuple[list[float], list[float]]] = {
    "VOCNode": (
        [0.45824501, 0.43857411, 0.40561178, 0.067938097, 0.065604292, 0.065742709, 0.65212941,
         0.62894762, 0.60173863, 0.27769071, 0.26425251, 0.23729359, 193.44997, 234.72206],
        [0.25952947, 0.25716761, 0.27130592, 0.054822665, 0.05442927, 0.054474957, 0.26238337,
         0.2660054, 0.2775068, 0.25197381, 0.24986187, 0.26069802, 117.68297, 140.07195],
    ),
    "COCONode": (
        [0.46977347, 0.44679317, 0.40790915, 0.070808627, 0.068686441, 0.068498217, 0.67777938,
         0.65244222, 0.62096798, 0.27554795, 0.25910738, 0.22901227, 242.61935, 289.85367],
        [0.26218116, 0.25831082, 0.27416739, 0.057440419, 0.056832556, 0.057100497, 0.25929087,
         0.26201612, 0.27675411, 0.25456995, 0.2514092, 0.2618233, 151.52475, 176.30779],
    ),
    "VOCEdge": ([0.07640745, 33.73478], [0.0868775, 20.945076]),
    "COCOEdge": ([0.07848548, 43.68736], [0.08902349, 28.473562]),
}  # fmt: skip


class SuperpixelEncoder(LinearEncoder):
    """A linear map of (features - mean) / deviation. Further columns pass as they are.

    Args:
        name: a key of ``STATISTICS``.
        kind: names the buffers, as upstream's checkpoints do.
    """

    def __init__(self, name: str, kind: Literal["node", "edge"], dim_in: int, dim: int) -> None:
        super().__init__(dim_in, dim)
        for statistic, values in zip(("mean", "std"), STATISTICS[name], strict=True):
            self.register_buffer(f"{kind}_x_{statistic}", torch.tensor(values))

    def forward(self, features: Tensor) -> Tensor:
        mean, deviation = self.buffers()
        known, rest = features.to_dense().tensor_split([len(mean)], dim=1)
        return self.encoder(torch.cat([(known - mean) / deviation, rest], dim=1))
