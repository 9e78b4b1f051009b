"""The time and memory of one model on one data set, in a process whose memory is its own."""

import ctypes
import gc
import logging
import math
import multiprocessing
import os
import platform
import signal
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
import torch
from yacs.config import CfgNode

from graphgps_dgtat.data import generated_large
from graphgps_dgtat.data.cache import encode
from graphgps_dgtat.data.dataset import Dataset, Split
from graphgps_dgtat.data.preprocess import count_edges
from graphgps_dgtat.errors import InputError, is_out_of_memory
from graphgps_dgtat.experiments.bench.trainer import Trainer
from graphgps_dgtat.files import cache_root
from graphgps_dgtat.graphgym.loaders import datasets
from graphgps_dgtat.graphgym.networks.registered import model_spec
from graphgps_dgtat.ops.kernels.team import adopt_team
from graphgps_dgtat.results import provenance
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.runner import machine, pipeline
from graphgps_dgtat.runner.memory import TooLarge, check_memory
from graphgps_dgtat.training.loop import Diverged

#: Just large enough for the sparse eigensolvers, so that a dry run loads their kernels too.
_DRY_RUN_GRAPH = "hubs-1100"
_FEWEST_EPOCHS = 3
#: Encodings are timed again until they have taken so many seconds, or been timed so often.
_ENCODING_SECONDS, _ENCODING_REPEATS = 1.0, 5


class Trial:
    """Runs once on a toy, loads and encodes the data, and trains one epoch that does not count.

    Memory is counted from the end of that dry run. That leaves out the libraries and compiled
    kernels, which would flatter any ratio, and takes in the data, the encodings and training. On a
    GPU it is that of the tensors there.

    Args:
        batches: how many batches of a collection stand for all of it.
        scratch: a folder for caches of encodings, which start empty.
    """

    def __init__(self, cfg: CfgNode, batches: int, scratch: Path) -> None:
        self._cfg, self._scratch = cfg, scratch
        pipeline.activate(cfg)
        with suppress(TooLarge):  # let the real data give the reason
            self._dry_run()
        self._device = machine.choose_device(cfg)
        self._bare = _restart_peak_memory(self._device)

        whole = datasets.load_dataset(cfg)
        whole_split = pipeline.plan_run(cfg, whole, cfg.seed).split
        dataset, split = self._sample(whole, whole_split, batches)
        check_memory(cfg, dataset)
        encoding_seconds = self._time_encodings(dataset)
        self._trainer = Trainer(cfg, dataset, split)
        self._seconds: list[float] = []
        self._facts = {
            "parameters": self._trainer.parameters,
            "graphs": len(dataset.graphs),
            "nodes": sum(graph.num_nodes for graph in dataset.graphs),
            "edges": count_edges(dataset.graphs),
            "encoding_seconds": encoding_seconds,
            "encoding_factor": len(whole.graphs) / len(dataset.graphs),
            "period": self._trainer.period,
            "warm_up_seconds": round(self._trainer.epoch(), 6),
            "epoch_factor": len(whole_split.train) / len(split.train),
        }

    def advance(self, seconds: float, share: float) -> Record:
        """Train until that share of the seconds and of the fewest epochs has been timed."""
        epochs = share * max(_FEWEST_EPOCHS, self._trainer.period)
        while math.fsum(self._seconds) < share * seconds or len(self._seconds) < epochs:
            self._seconds.append(self._trainer.epoch())
        return self._facts | {
            "epoch_seconds": [round(seconds, 6) for seconds in self._seconds],
            "bare_memory": self._bare,
            "peak_memory": _peak_memory(self._device),
        }

    def _dry_run(self) -> None:
        cfg = self._cfg
        single = cfg.dataset.task != "graph"
        toy = generated_large.by_name(_DRY_RUN_GRAPH) if single else datasets.load_dataset(cfg)
        toy, split = self._sample(toy, toy.splits[0], 1)
        check_memory(cfg, toy)
        usual = str(cache_root())
        self._use_empty_cache()
        Trainer(cfg, toy, split).epoch()
        os.environ["DGTAT_CACHE"] = usual  # which may hold the data set

    def _sample(self, dataset: Dataset, split: Split, batches: int) -> tuple[Dataset, Split]:
        """A single graph as it is; of a collection, some batches of training graphs."""
        if dataset.transductive:
            return dataset, split
        order = torch.randperm(len(split.train), generator=torch.Generator().manual_seed(0))
        chosen = split.train[order[: batches * self._cfg.train.batch_size]].tolist()
        rows = torch.arange(len(chosen))
        sample = replace(dataset, graphs=[dataset.graphs[i] for i in chosen], splits=())
        return sample, Split(rows, rows[:0], rows[:0])

    def _time_encodings(self, dataset: Dataset) -> list[float]:
        """What a first launch pays: computing them, and filling a cache. The last one stays."""
        encodings = model_spec(self._cfg).encodings(self._cfg)
        times: list[float] = []
        self._use_empty_cache()
        while encodings and sum(times) < _ENCODING_SECONDS and len(times) < _ENCODING_REPEATS:
            self._use_empty_cache()
            start = time.perf_counter()
            encode(dataset, encodings)
            times.append(round(time.perf_counter() - start, 6))
        return times

    def _use_empty_cache(self) -> None:
        """The user's cache of encodings must neither answer nor be filled."""
        os.environ["DGTAT_CACHE"] = tempfile.mkdtemp(dir=self._scratch)


def _peak_memory(device: torch.device) -> int:
    on_gpu = device.type == "cuda"
    return torch.cuda.max_memory_allocated(device) if on_gpu else provenance.peak_memory()


def _restart_peak_memory(device: torch.device) -> int:
    """Hand back free memory, and on Linux forget the peak so far. Gives the bytes still held."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        return torch.cuda.memory_allocated(device)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    return psutil.Process().memory_info().rss


class Worker:
    """A ``Trial`` in another process, which works only while a call waits for it."""

    def __init__(self, cfg: CfgNode, batches: int, scratch: Path) -> None:
        # A fork saves seconds of imports, but is safe only on Linux, before threads and CUDA.
        forks = sys.platform == "linux" and cfg.accelerator == "cpu"
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self._pipe, theirs = context.Pipe()
        arguments = theirs, self._pipe, cfg, batches, scratch
        self._process = context.Process(target=_serve, args=arguments)
        self._process.start()
        theirs.close()

    def advance(self, seconds: float, share: float) -> Record:
        """As ``Trial.advance``. A trial that cannot go on gives ``{"not_run": reason}``."""
        try:
            self._pipe.send((seconds, share))
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            if self._process.exitcode >= 0:
                raise RuntimeError("a benchmark's process failed; its error is above") from None
            name = signal.Signals(-self._process.exitcode).name
            return {"not_run": f"Its process was ended by {name}, perhaps for lack of memory."}
        if isinstance(answer, InputError):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(
    pipe: Connection, other_end: Connection, cfg: CfgNode, batches: int, scratch: Path
) -> None:
    other_end.close()  # or this process would not notice the death of its parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    logging.disable(logging.INFO)
    adopt_team()
    gc.freeze()  # a collection would copy every page of objects that the fork shares
    with suppress(EOFError, ConnectionError):
        request = pipe.recv()
        try:
            trial = Trial(cfg, batches, scratch)
            while True:
                pipe.send(trial.advance(*request))
                request = pipe.recv()
        except InputError as error:
            pipe.send({"not_run": str(error)} if isinstance(error, TooLarge | Diverged) else error)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            pipe.send({"not_run": "It ran out of memory."})
