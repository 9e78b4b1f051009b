"""Keeping a layer's top-k nodes for some training passes over one graph."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn


class SearchPeriod(nn.Module):
    """Searches in every ``period``-th pass, and whenever the graph is not that of the pass before.

    A step moves the scores little, and the search is the dearest part of a layer. Only the choice
    of nodes is kept: their scores are computed anew in each pass.
    """

    def __init__(self, period: int) -> None:
        super().__init__()
        self.period = period
        #: The graph's digest, its table of top-k nodes, and the passes that have used it. It is no
        #: part of the weights, but a run needs it to resume exactly.
        self.resume_state: dict[str, Any] = {}

    def forward(self, digest: str, search: Callable[[], Tensor]) -> Tensor:
        kept = self.resume_state
        if kept.get("digest") != digest or kept["passes"] >= self.period:
            kept = {"digest": digest, "top_k": search(), "passes": 0}
        self.resume_state = kept | {"passes": kept["passes"] + 1}
        return kept["top_k"]
