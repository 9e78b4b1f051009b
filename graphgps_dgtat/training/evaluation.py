"""Scoring a model on splits."""

import copy
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.training.batches import Source, sent
from graphgps_dgtat.training.metrics import Scores, Sums
from graphgps_dgtat.training.norms import single_rows_allowed
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.processes import ALONE, Processes
from graphgps_dgtat.training.smoothing import watching_head


@dataclass
class Pass:
    """What a model gave, batch by batch, on the rows of a split that count."""

    outputs: list[Tensor] = field(default_factory=list)
    targets: list[Tensor] = field(default_factory=list)
    seconds: float = 0.0
    sums: list[Sums] = field(default_factory=list)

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

    def means(self, processes: Processes) -> Scores:
        """The scores that ``sums`` add up to, over all batches and all processes."""
        batches = [sums for share in processes.gather(self.sums) for sums in share]
        means: Scores = {}
        for name in batches[0] if batches else ():
            total, weight = map(sum, zip(*(sums[name] for sums in batches), strict=True))
            means[name] = total / weight if weight else None
        return means


def evaluate(
    model: nn.Module,
    sources: Mapping[str, Source],
    objective: Objective,
    processes: Processes = ALONE,
    *,
    smoothing: bool = False,
) -> dict[str, Scores]:
    """The loss and the metrics of each split, in evaluation mode."""
    with single_rows_allowed(model):
        passes = run_splits(model, sources, objective=objective, smoothing=smoothing)
    return {split: score_pass(done, objective, processes) for split, done in passes.items()}


@torch.no_grad()
def run_splits(
    model: nn.Module,
    sources: Mapping[str, Source],
    after_split: Callable[[str], None] = lambda split: None,
    *,
    objective: Objective | None = None,
    smoothing: bool = False,
) -> dict[str, Pass]:
    """Run the model on every batch; batches in a row with the same ``data`` share one pass.

    Args:
        objective: needed to score links and sequences; without it, outputs are kept as they are.
        smoothing: whether to measure how alike the nodes are, in batches of whole graphs.
    """
    model.eval()
    device = device_of(model)
    passes = {split: Pass() for split in sources}
    latest = None
    with ExitStack() as stack:
        measure = stack.enter_context(watching_head(model)) if smoothing else lambda data: {}
        for split, source in sources.items():
            done, start = passes[split], time.perf_counter()
            for batch in source(0):
                if batch.data is not latest:
                    latest, data = batch.data, placed(batch.data, device)
                    output = model(copy.copy(data))
                answers = objective.answers(output, data) if objective else (output, data.y)
                picked, target = map(batch.pick, answers)
                done.add(*objective.kept(picked, target) if objective else (picked, target))
                if objective and batch.rows is None:
                    done.sums.append(objective.sums(output, data) | measure(data))
            done.seconds = time.perf_counter() - start
            after_split(split)
    return passes


def score_pass(done: Pass, objective: Objective, processes: Processes) -> Scores:
    """The loss and the metrics of a whole split, which so do not depend on the batch size."""
    output, target = done.joined(processes)
    means = done.means(processes)
    if "loss" not in means:
        total, weight = objective.terms(output, target)
        means["loss"] = float(total) / weight if weight else None
    return {"loss": means.pop("loss"), **objective.scores(output, target), **means}


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


def placed(data: Data, device: torch.device) -> Data:
    """A shallow copy on ``device``, whose fields a model is free to assign."""
    data = copy.copy(data)
    return data if device.type == "cpu" else data.apply(lambda tensor: sent(tensor, device))
