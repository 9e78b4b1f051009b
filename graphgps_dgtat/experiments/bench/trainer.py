"""The training loop's own epochs, without its evaluations, schedule and checkpoints."""

import math
import time

import torch
from yacs.config import CfgNode

from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.nn.dgtat.search_period import SearchPeriod
from graphgps_dgtat.runner import machine, pipeline, training
from graphgps_dgtat.runner.memory import check_memory
from graphgps_dgtat.training.loop import Diverged
from graphgps_dgtat.training.norms import single_rows_allowed
from graphgps_dgtat.training.seeding import seed_everything
from graphgps_dgtat.training.steps import Stepper


class Trainer:
    """A fresh model that learns from ``split.train`` at the constant rate ``optim.base_lr``."""

    def __init__(self, cfg: CfgNode, dataset: Dataset, split: Split) -> None:
        self.device = machine.choose_device(cfg)
        seed_everything(self.device, cfg.seed)
        self.model = pipeline.build_model(cfg, dataset).to(self.device)
        self.parameters = sum(weight.numel() for weight in self.model.parameters())
        check_memory(cfg, dataset, self.parameters)
        self.settings = settings = training.loop_settings(cfg, dataset)
        inputs = pipeline.model_inputs(cfg, dataset)
        self.sources = training.make_sources(cfg, inputs, split, cfg.seed, device=self.device)
        self._stepper = Stepper(self.model, settings.objective, settings.optim, settings.views)
        self._epochs = 0
        periods = [part.period for part in self.model.modules() if isinstance(part, SearchPeriod)]
        #: After so many epochs the work repeats: only some of them search for the top K.
        self.period = max(periods, default=1)

    def epoch(self) -> float:
        """Train for one epoch, and return the seconds until the device has done it."""
        epoch, self._epochs = self._epochs, self._epochs + 1
        start = time.perf_counter()
        with single_rows_allowed(self.model):
            batches = self.sources["train"](epoch)
            _, losses = self._stepper.epoch(batches, epoch, self.settings.optim.lr)
        if not math.isfinite(losses["loss"] or 0.0):
            raise Diverged(f"The loss is not finite in epoch {epoch}. Lower optim.base_lr.")
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter() - start
