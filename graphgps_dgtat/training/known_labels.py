"""Training labels as a model's input (Shi et al., 2021). No node is ever shown its own."""

from collections.abc import Iterator, Mapping
from copy import copy

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from graphgps_dgtat.training.batches import Batch, Source

#: To answer for nodes whose labels are input, so many passes each hide a part of those.
FOLDS = 5


def labels_of(y: Tensor, nodes: Tensor) -> Tensor:
    """``y`` [N] at ``nodes``, and -1 elsewhere."""
    return torch.full_like(y, -1).index_copy_(0, nodes, y[nodes])


def with_known_labels(
    sources: Mapping[str, Source], known: Tensor, hidden_share: float, blank_share: float, seed: int
) -> dict[str, Source]:
    """The same batches of one graph, with ``known_labels`` [N]: a class, or -1.

    A training step hides a random share of the known labels, and only those nodes count in its
    loss. The other parts see them all.

    Args:
        known: the class of each training node, and -1 for every other.
        blank_share: of the steps, which hide them all, as a new graph may have no labels.
    """
    labelled = (known >= 0).nonzero().flatten()
    latest: list[Data] = []

    def without(batch: Batch, hidden: Tensor) -> Batch:
        shown = known.index_fill(0, hidden, -1)
        return _only(batch, shown[_asked(batch)] < 0)._replace(data=_showing(batch.data, shown))

    def training(epoch: int) -> Iterator[Batch]:
        count = max(1, round(hidden_share * len(labelled)))
        for step, batch in enumerate(sources["train"](epoch)):
            random = np.random.default_rng([seed, epoch, step, 2])
            order = random.permutation(len(labelled))
            hidden = order if random.random() < blank_share else order[:count]
            yield without(batch, labelled[hidden])

    def held_out(source: Source) -> Source:
        def batches(epoch: int) -> Iterator[Batch]:
            for batch in source(epoch):
                if not latest or latest[0] is not batch.data:  # parts may share a pass
                    latest[:] = batch.data, _showing(batch.data, known)
                asked = _asked(batch)
                is_known = known[asked] >= 0
                yield _only(batch, ~is_known)._replace(data=latest[1])
                for fold in range(min(FOLDS, int(is_known.sum()))):
                    yield without(_only(batch, is_known), asked[is_known][fold::FOLDS])

        return batches

    return {name: training if name == "train" else held_out(s) for name, s in sources.items()}


def _rows(batch: Batch) -> Tensor:
    return torch.arange(len(batch.data.y)) if batch.rows is None else batch.rows.cpu()


def _asked(batch: Batch) -> Tensor:
    """The node behind each row that counts."""
    nodes = batch.data.get("node_batch")
    return _rows(batch) if nodes is None else nodes.nodes[_rows(batch)]


def _only(batch: Batch, kept: Tensor) -> Batch:
    weights = None if batch.weights is None else batch.weights[kept]
    return Batch(batch.data, _rows(batch)[kept], weights)


def _showing(data: Data, labels: Tensor) -> Data:
    data = copy(data)
    data.known_labels = labels
    return data
