"""What users wait for: whole commands in fresh processes, and the layer on batches new to it."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch import nn
from torch_geometric.nn import GATv2Conv
from yacs.config import CfgNode

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.bench import inputs, setups
from graphgps_dgtat.nn.dgtat.conv import DGTATConv
from graphgps_dgtat.ops.topk.links import ALL_PAIRS
from graphgps_dgtat.results.records import Record
from graphgps_dgtat.runner import machine, pipeline
from graphgps_dgtat.runner.config import read_config

log = logging.getLogger(__name__)

_DGTAT = [sys.executable, "-c", "from graphgps_dgtat.cli.main import main; exit(main())"]
_OWN, _MOLECULES, _DEMO = (f"configs/dgtat/{name}.yaml" for name in ("own", "molecules", "demo"))
#: Enough nodes for its links to be searched for, so that those kernels are compiled too.
_LINKS, _LINKS_TRAINED_ON = "configs/dgtat/links.yaml", ALL_PAIRS + 1
_ONE_EPOCH = ["optim.max_epoch", "1"]
_WIDTH, _HEADS, _LAYERS, _STEPS = 64, 4, 2, 30


def bench_jobs(names: Sequence[str], overrides: Sequence[Any], scale: float) -> list[Record]:
    """Time each group of jobs at two sizes, ten times apart and multiplied by ``scale``."""
    cfg = read_config(None, ["accelerator", "cpu", *overrides])
    if "smiles" in names and not find_spec("rdkit"):
        raise InputError("The jobs on SMILES need RDKit. Install it, or name others with --only.")
    origin = setups.origin("jobs", cfg, {"scale": scale, "single_graphs": {}}, overrides)
    runs = []
    with tempfile.TemporaryDirectory() as scratch:
        jobs = _Jobs(cfg, ["accelerator", "cpu", *map(str, overrides)], scale, Path(scratch))
        for run in (run for name in dict.fromkeys(names) for run in getattr(jobs, name)()):
            cell = " ".join(filter(None, [run["job"], str(run.get("size", ""))]))
            log.info("%s: %.3g s", cell, run["seconds"])
            runs.append({"cell": cell, **run, **origin})
    return runs


@dataclass(frozen=True)
class _Jobs:
    """Each public method is a choice of ``--only``. An untimed run first compiles the kernels."""

    cfg: CfgNode
    overrides: list[str]
    scale: float
    #: The commands' working folder, with their cache.
    folder: Path

    def table(self) -> Iterator[Record]:
        """Training with no key set, then predicting on and explaining a graph that is new."""
        self._dgtat("--cfg", _OWN, *_ONE_EPOCH)
        for nodes in self._sizes(1_000):
            old, new = (inputs.write_table_graph(self.folder / f"{n}", nodes, n) for n in (0, 1))
            train = ["--cfg", _OWN, "dataset.name", old, "out_dir", f"table-{nodes}"]
            saved = [f"table-{nodes}/own", "--data", new]
            commands = {"train": train, "predict": ["predict", *saved]}
            for name, words in (commands | {"explain": ["explain", *saved]}).items():
                job = {"job": f"{name}, table graph", "size": nodes, "unit": "nodes"}
                yield job | {"seconds": self._dgtat(*words)}

    def links(self) -> Iterator[Record]:
        """Every node's ten likeliest missing links, in a graph that is new to the model."""
        small = inputs.write_table_graph(self.folder / "links", _LINKS_TRAINED_ON, 0)
        self._dgtat("--cfg", _LINKS, "dataset.name", small, "optim.max_epoch", 4)
        self._dgtat("predict", "results/links", "--top", 10)
        for nodes in self._sizes(2_000):
            new = inputs.write_table_graph(self.folder / f"links-{nodes}", nodes, 1)
            seconds = self._dgtat("predict", "results/links", "--data", new, "--top", 10)
            yield {"job": "predict --top 10", "size": nodes, "unit": "nodes", "seconds": seconds}

    def smiles(self) -> Iterator[Record]:
        self._dgtat("--cfg", _MOLECULES, *_ONE_EPOCH)
        for count in self._sizes(200):
            file = inputs.write_smiles(self.folder / "train.csv", count, 0)
            seconds = self._dgtat("--cfg", _MOLECULES, "dataset.name", file, "out_dir", count)
            yield {"job": "train, SMILES", "size": count, "unit": "molecules", "seconds": seconds}

    def screen(self) -> Iterator[Record]:
        """Predicting on new SMILES, beside Chemprop's default model if that is on the PATH."""
        file = inputs.write_smiles(self.folder / "train.csv", 200, 0)
        self._dgtat("--cfg", _MOLECULES, "dataset.name", file, "out_dir", "screen", *_ONE_EPOCH)
        if chemprop := shutil.which("chemprop"):
            brief = ["--epochs", 1, "--warmup-epochs", 0, "--accelerator", "cpu"]
            self._timed(chemprop, "train", "-i", file, "-o", "chemprop", *brief)
        for count in self._sizes(4_000):
            file = inputs.write_smiles(self.folder / f"new-{count}.csv", count, count)
            run = {"job": "predict, SMILES", "size": count, "unit": "molecules"}
            run["seconds"] = self._dgtat("predict", "screen/molecules", "--data", file)
            if chemprop:
                words = ["-i", file, "--model-paths", "chemprop", "--accelerator", "cpu"]
                seconds = self._timed(chemprop, "predict", *words, "-o", "theirs.csv")
                run |= {"rival": "Chemprop", "rival_seconds": seconds}
            yield run

    def conv(self) -> Iterator[Record]:
        """The median forward and backward pass of two layers, which never see a batch twice."""
        pipeline.activate(self.cfg)
        device = machine.choose_device(self.cfg)
        ours = nn.ModuleList(DGTATConv(_WIDTH, _WIDTH, _HEADS) for _ in range(_LAYERS))
        theirs = nn.ModuleList(GATv2Conv(_WIDTH, _WIDTH // _HEADS, _HEADS) for _ in range(_LAYERS))

        def step(layers: nn.ModuleList, data: Any, **options: Any) -> float:
            start, x = time.perf_counter(), data.x
            for layer in layers:
                x = layer(x, data.edge_index, **options).relu()
            x.sum().backward()
            if device.type == "cuda":
                torch.cuda.synchronize(device)
            return time.perf_counter() - start

        ours, theirs = ours.to(device), theirs.to(device)
        for graphs in self._sizes(32):
            batches = (inputs.molecule_batch(graphs, _WIDTH, n).to(device) for n in range(_STEPS))
            times = [(step(ours, data, batch=data.batch), step(theirs, data)) for data in batches]
            seconds, rival = (round(median(side), 6) for side in zip(*times[2:], strict=True))
            run = {"job": "DGTATConv, new batch", "size": graphs, "unit": "graphs"}
            yield run | {"seconds": seconds, "rival": "GATv2Conv", "rival_seconds": rival}

    def start(self) -> Iterator[Record]:
        """Each command on next to no work, beside the import of PyG alone."""
        self._dgtat("--cfg", _DEMO, *_ONE_EPOCH, "out_dir", "start")
        seconds = self._timed(sys.executable, "-c", "import torch_geometric")
        run, beside = "start/demo", {"rival": "importing PyG", "rival_seconds": seconds}
        commands = {
            "--help": ["--help"],
            "a wrong key": ["--cfg", _DEMO, "optim.bas_lr", "1"],
            "compare": ["compare", run],
            "cache": ["cache"],
            "check": ["check", "--cfg", _DEMO],
            "train": ["--cfg", _DEMO, *_ONE_EPOCH],
            "predict": ["predict", run],
            "explain": ["explain", run],
            "export": ["export", run, "exported"],
            "reproduce": ["reproduce", "distant-twins", "--report"],
        }
        for name, words in commands.items():
            seconds = self._timed(*_DGTAT, *words, refused=name == "a wrong key")
            yield {"job": f"start-up, {name}", "seconds": seconds} | beside

    def _sizes(self, smaller: int) -> list[int]:
        return [max(round(smaller * self.scale), 1) * factor for factor in (1, 10)]

    def _dgtat(self, *words: Any) -> float:
        return self._timed(*_DGTAT, *words, *self.overrides)

    def _timed(self, *words: Any, refused: bool = False) -> float:
        """Seconds from the start of a process to its end."""
        environment = os.environ | {
            "DGTAT_CACHE": str(self.folder / "cache"),
            "OMP_NUM_THREADS": str(self.cfg.num_threads),
            "MKL_NUM_THREADS": str(self.cfg.num_threads),
        }
        if words[0] == sys.executable:  # this very copy of the package, installed or not
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        start, command = time.perf_counter(), list(map(str, words))
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True)
        if bool(done.returncode) != refused:
            message = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"A job of the benchmark failed. {message}")
        return round(time.perf_counter() - start, 3)
