"""One epoch of updates."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from graphgps_dgtat.training.batches import Batch
from graphgps_dgtat.training.evaluation import Pass, device_of, placed
from graphgps_dgtat.training.metrics import Scores
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.optimizers import OptimSettings, make_optimizer
from graphgps_dgtat.training.processes import ALONE, Processes
from graphgps_dgtat.training.views import ViewSettings, drop_nodes


class _Views(nn.Module):
    """The outputs of all views in one call, as DistributedDataParallel allows one to a step."""

    def __init__(self, model: nn.Module, settings: ViewSettings, compiled: bool) -> None:
        super().__init__()
        self.model, self.settings = model, settings
        # Not the module itself, which stays as it is for evaluation and for checkpoints.
        self._call = torch.compile(model.__call__, dynamic=True) if compiled else model.__call__

    def forward(self, data: Data) -> list[Tensor]:
        outputs = []
        for _ in range(self.settings.count):
            view = copy.copy(data)
            if self.settings.node_dropout:
                view.x = drop_nodes(data.x, self.settings.node_dropout)
            outputs.append(self._call(view))
        return outputs


class Stepper:
    """Updates a model so that any number of processes take the steps that one would."""

    def __init__(
        self,
        model: nn.Module,
        objective: Objective,
        optim: OptimSettings,
        views: ViewSettings,
        processes: Processes = ALONE,
    ) -> None:
        self.model, self.objective, self.optim, self.views = model, objective, optim, views
        self.processes, self.device = processes, device_of(model)
        self.optimizer = make_optimizer(model, optim)
        self.optimizer.zero_grad()
        self._forward = processes.replicate(_Views(model, views, optim.compiled))

    def epoch(
        self,
        batches: Iterable[Batch],
        epoch: int,
        lr: float,
        after_batch: Callable[[], None] = lambda: None,
    ) -> tuple[Pass, Scores]:
        """Learn from each batch. Gives the first view's outputs, and the mean of each loss.

        A loss that is not finite ends the epoch, before it reaches the weights.
        """
        start = time.perf_counter()
        self._forward.train()
        for group in self.optimizer.param_groups:
            group["lr"] = lr * group["lr_factor"]
        done, sums, waiting = Pass(), [0.0] * 4, 0
        for batch in self._in_step(batches):
            step = self._backward(batch, self.views.consistency_at(epoch), done)
            sums = [old + new for old, new in zip(sums, step, strict=True)]
            if not math.isfinite(sum(step)):
                return done, {"loss": math.nan}
            waiting += bool(step[1] or step[3])
            if waiting == self.optim.accumulation:
                self._update()
                waiting = 0
            after_batch()
        if waiting:
            self._update()
        self.processes.share_buffers(self.model)
        done.seconds = time.perf_counter() - start
        losses = {"loss": sums[0] / sums[1] if sums[1] else None}
        if self.views.consistency:
            losses["consistency"] = sums[2] / sums[3] if sums[3] else None
        return done, losses

    def resume_states(self) -> dict[str, Any]:
        """What any of the model's modules keeps from step to step, beside its weights."""
        modules = self.model.named_modules()
        return {name: part.resume_state for name, part in modules if hasattr(part, "resume_state")}

    def resume(self, states: Mapping[str, Any]) -> None:
        for name, state in states.items():
            self.model.get_submodule(name).resume_state = state

    def _in_step(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The batches, then muted repeats of the last while any other process has more."""
        if self.processes.size == 1:
            yield from batches
            return
        remaining = iter(batches)
        batch, fresh = next(remaining), True
        while self.processes.sum(torch.tensor(int(fresh), device=self.device)):
            yield batch
            following = next(remaining, None)
            batch, fresh = following or batch.muted(), following is not None

    def _backward(self, batch: Batch, consistency: float, done: Pass) -> list[float]:
        """Add a batch's gradients. Gives the sum and weight of both losses, over all processes."""
        data = placed(batch.data, self.device)
        views = self._outputs(data)
        answers = [self.objective.answers(view, data) for view in views]
        picked = [batch.weigh(batch.pick(output)) for output, _ in answers]
        target = batch.pick(answers[0][1])
        done.add(*self.objective.kept(picked[0], target))

        terms = [self.objective.terms(output, target, self.processes) for output in picked]
        totals, weight = [total for total, _ in terms], terms[0][1]
        total = sum(totals[1:], totals[0])
        # DistributedDataParallel averages over processes what should be summed.
        loss = total * (self.processes.size / len(views) / (weight or 1))
        apart = rows = 0.0
        if consistency:
            by_row = self._disagreement(torch.stack(views), batch.rows)
            by_row = by_row if len(target) else by_row[:0]
            rows = float(self.processes.sum(torch.tensor(len(by_row), device=self.device)))
            loss = loss + by_row.sum() * (self.processes.size * consistency / (rows or 1))
            apart = float(self.processes.sum(by_row.sum()))
        loss.backward()
        return [float(self.processes.sum(total)) / len(views), weight, apart, rows]

    def _outputs(self, data: Data) -> list[Tensor]:
        if not self.optim.bfloat16:
            return self._forward(data)
        with torch.autocast(self.device.type, torch.bfloat16):
            return [view.float() for view in self._forward(data)]

    def _disagreement(self, views: Tensor, labelled: Tensor | None) -> Tensor:
        """The consistency loss of each row that it covers."""
        settings = self.views
        if settings.confidence is not None:
            covered = self.objective.confidence(views) > settings.confidence
            covered[slice(None) if labelled is None else labelled] = False
            views = views[:, covered]
        return self.objective.disagreement(views, settings.temperature, settings.distance)

    def _update(self) -> None:
        if self.optim.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.optim.clip_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
