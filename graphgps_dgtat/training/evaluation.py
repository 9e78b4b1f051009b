"""Scoring a model on splits."""

import copy
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.training.batches import Source
from graphgps_dgtat.training.metrics import Scores
from graphgps_dgtat.training.norms import single_rows_allowed
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.processes import ALONE, Processes


@dataclass
class Pass:
    """What a model gave, batch by batch, on the rows of a split that count."""

    outputs: list[Tensor] = field(default_factory=list)
    targets: list[Tensor] = field(default_factory=list)
    seconds: float = 0.0

    def add(self, output: Tensor, target: Tensor) -> None:
        self.outputs.append(output.detach())
        self.targets.append(target)

    def joined(self, processes: Processes) -> tuple[Tensor, Tensor]:
        """The outputs and targets of all batches and all processes, on the CPU."""
        own = torch.cat(self.outputs).cpu(), torch.cat(self.targets).cpu()
        if processes.size == 1:
            return own
        outputs, targets = zip(*processes.gather(own), strict=True)
        return torch.cat(outputs), torch.cat(targets)


def evaluate(
    model: nn.Module,
    sources: Mapping[str, Source],
    objective: Objective,
    processes: Processes = ALONE,
) -> dict[str, Scores]:
    """The loss and the metrics of each split, in evaluation mode."""
    with single_rows_allowed(model):
        passes = run_splits(model, sources)
    return {split: score_pass(done, objective, processes) for split, done in passes.items()}


@torch.no_grad()
def run_splits(
    model: nn.Module,
    sources: Mapping[str, Source],
    after_split: Callable[[str], None] = lambda split: None,
) -> dict[str, Pass]:
    """Run the model on every batch; batches in a row with the same ``data`` share one pass."""
    model.eval()
    device = device_of(model)
    passes = {split: Pass() for split in sources}
    latest = None
    for split, source in sources.items():
        start = time.perf_counter()
        for batch in source(0):
            if batch.data is not latest:
                latest, data = batch.data, placed(batch.data, device)
                target, output = data.y, model(data)
            passes[split].add(batch.pick(output), batch.pick(target))
        passes[split].seconds = time.perf_counter() - start
        after_split(split)
    return passes


def score_pass(done: Pass, objective: Objective, processes: Processes) -> Scores:
    """The loss and the metrics of a whole split, which so do not depend on the batch size."""
    output, target = done.joined(processes)
    total, weight = objective.terms(output, target)
    return {"loss": float(total) / weight if weight else None, **objective.scores(output, target)}


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


def placed(data: Data, device: torch.device) -> Data:
    """A shallow copy on ``device``, whose fields a model is free to assign."""
    data = copy.copy(data)
    return data if device.type == "cpu" else data.to(device)
