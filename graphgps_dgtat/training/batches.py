"""What the loop is fed: for each split, a function from the epoch to that epoch's batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.data import Batch as Joined
from torch_geometric.data import Data

from graphgps_dgtat.training.processes import ALONE, Processes


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """``tensor`` on ``device``. A copy to a GPU goes through pinned memory, and is not awaited."""
    if not tensor.is_cpu or device.type == "cpu":
        return tensor.to(device)
    if device.type == "cuda" and tensor.layout == torch.strided:
        tensor = tensor.contiguous().pin_memory()
    return tensor.to(device, non_blocking=True)


class Batch(NamedTuple):
    """A model's input, and the ids of the rows of its output and ``data.y`` that count, or all."""

    data: Data
    rows: Tensor | None = None
    #: A factor on each such row's gradient. The logged loss stays the plain mean.
    weights: Tensor | None = None

    def pick(self, values: Tensor) -> Tensor:
        """The rows of ``values`` that count."""
        if self.rows is None:
            return values
        return values.index_select(0, sent(self.rows, values.device))

    def weigh(self, picked: Tensor) -> Tensor:
        """The same outputs [rows, outputs], with ``weights`` applied to their gradients."""
        if self.weights is None:
            return picked
        weights = sent(self.weights, picked.device).to(picked.dtype)
        return picked.detach() + weights[:, None] * (picked - picked.detach())

    def muted(self) -> "Batch":
        """The same input with no row that counts, for a process whose share has run out."""
        return Batch(self.data, torch.empty(0, dtype=torch.long))


#: Gives this process's batches for an epoch, at least one. They must depend on nothing but the
#: epoch and a seed, or a resumed run would differ from an uninterrupted one.
Source = Callable[[int], Iterable[Batch]]


def whole_graph(data: Data, rows: Tensor) -> Source:
    """One batch an epoch. Splits that are given the same ``data`` share a pass in evaluation."""
    batches = (Batch(data, rows),)
    return lambda epoch: batches


def _joined(graphs: Sequence[Data], ids: list[int]) -> Joined:
    return Joined.from_data_list([graphs[at] for at in ids])


def graph_batches(
    graphs: Sequence[Data],
    ids: Tensor,
    batch_size: int,
    *,
    seed: int | None = None,
    workers: int = 0,
    processes: Processes = ALONE,
) -> Source:
    """Batches of the graphs ``ids``: shuffled anew in each epoch if there is a seed, else in order.

    Every batch is dealt out among the processes, so their number does not change what a step sees.
    A collection may have its own, quicker ``batch(ids)``.
    """

    join = getattr(graphs, "batch", None) or partial(_joined, graphs)

    def load(groups: list[list[int]]) -> Iterator[Batch]:
        loader: DataLoader[Data] = DataLoader(
            groups,  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=join,
            num_workers=workers,
            generator=torch.Generator(),  # or the loader would draw from the global one
        )
        return map(Batch, loader)

    def batches(epoch: int) -> Iterator[Batch]:
        order = ids.numpy()
        if seed is not None:
            order = np.random.default_rng([seed, epoch]).permutation(order)
        shares = [
            order[start : start + batch_size][processes.rank :: processes.size].tolist()
            for start in range(0, len(order), batch_size)
        ]
        if shares := [share for share in shares if share]:
            return load(shares)
        return map(Batch.muted, load([order[:1].tolist()]))

    return batches
