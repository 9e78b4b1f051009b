"""How long the runs of a cell take on this machine."""

import logging
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import torch

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.definition import Cell
from graphgps_dgtat.experiments.settings import resolve
from graphgps_dgtat.experiments.unrecorded import longest_run
from graphgps_dgtat.results.provenance import machine
from graphgps_dgtat.results.records import device_of
from graphgps_dgtat.results.store import Store
from graphgps_dgtat.runner.machine import choose_device, device_name

log = logging.getLogger(__name__)

#: Trials differ widely in size and in when they stop, so fewer do not show a search's pace.
_PACE_TRIALS = 5


class TooSlow(InputError):
    """A search that would go on for longer than its limit."""


class Cost(NamedTuple):
    """Seconds of a run that stops as early as it can, and of one to plan with."""

    shortest: float
    longest: float
    #: The runs of a search that has yet to be made.
    trial_runs: int = 0
    #: Where it was timed, as ``device_name`` gives it.
    device: str = "cpu"

    @property
    def earliest_result(self) -> float:
        return (self.trial_runs + 1) * self.shortest

    def beyond(self, limit: float) -> str:
        """The reason that a table gives for leaving the cell out."""
        what = "The search and a first run take" if self.trial_runs else "A run takes"
        finding = f"{what} {duration(self.earliest_result)} or more, by an estimate"
        return _beyond(finding, limit, self.device)


def cost_of(cell: Cell, store: Store, dataset: Dataset) -> Cost | None:
    """From the cell's runs on this device, or else from two epochs. None if those fail."""
    cfg, records = resolve(cell.settings), store.records(cell.name).values()
    device = device_name(choose_device(cfg))
    if seconds := [record["seconds"] for record in records if device_of(record) == device]:
        return Cost(min(seconds), fmean(seconds), device=device)
    try:
        longest = longest_run(cfg, dataset)
    except InputError as error:  # its runs will fail, and be listed
        log.warning("%s: %s", cell.label, error)
        return None
    patience = cfg.dgtat.train.patience
    share = min((patience + 1) / cfg.optim.max_epoch, 1) if patience else 1
    search = None if store.winner(cell.name).exists() else cell.search
    trial_runs = search.trials * search.runs if search else 0
    return Cost(share * longest, longest, trial_runs, device)


def check_pace(seconds: Sequence[float], trials: int, limit: float, device: str = "cpu") -> None:
    """Refuse the rest of a search of ``trials``, given how long each finished one took."""
    left = trials - len(seconds)
    if len(seconds) >= _PACE_TRIALS and (rest := left * fmean(seconds)) > limit:
        pace = f"going by its first {len(seconds)} trials of {trials}"
        finding = f"The rest of the search takes about {duration(rest)}, {pace}"
        raise TooSlow(_beyond(finding, limit, device))


def _beyond(finding: str, limit: float, device: str) -> str:
    threads = f"{torch.get_num_threads()} thread(s) of {machine()['processor']}"
    hardware = threads if device == "cpu" else f"one {device}"
    return f"{finding} with {hardware}; that is beyond the limit of {duration(limit)}."


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
