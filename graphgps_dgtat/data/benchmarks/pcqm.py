"""PCQM4Mv2 (Hu et al., 2021), divided as GraphGPS divides it.

The official test labels are secret. So the official validation part serves as the test part, and
validation molecules are taken out of the training part.
"""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.form import ATOMS, BONDS, Form
from graphgps_dgtat.data.benchmarks.pickles import load_torch
from graphgps_dgtat.data.benchmarks.smiles import featurizer, pack_molecules
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.splits import consecutive_split

_URL = "https://dgl-data.s3-accelerate.amazonaws.com/dataset/OGB-LSC/pcqm4m-v2.zip"
_SHUFFLE_SEED = 42
_HELD_OUT = 150_000


def pcqm4mv2(subset: bool) -> Benchmark:
    """All labelled molecules, or a tenth of the training and a third of the validation ones."""
    return _benchmark("subset" if subset else "full")


def pcqm4mv2_inference() -> Benchmark:
    """The three parts are the official "valid", "test-dev" and "test-challenge"."""
    return _benchmark("inference")


def _benchmark(kind: str) -> Benchmark:
    return Benchmark(
        f"PCQM4Mv2-{kind}",
        [Layout("pcqm4m-v2", ["raw/data.csv.gz", "split_dict.pt"], partial(_read, kind=kind))],
        [_URL],
        collection=True,
        level="graph",
        task="regression",
        metric="mae",
        form=Form(ATOMS, 1, BONDS),
    )


def _read(paths: list[Path], kind: str) -> Contents:
    import pandas as pd

    featurize = featurizer()
    official = load_torch(paths[1])
    shuffled = np.random.default_rng(_SHUFFLE_SEED).permutation(np.asarray(official["train"]))
    val, train, test = shuffled[:_HELD_OUT], shuffled[_HELD_OUT:], np.asarray(official["valid"])
    origin = "GraphGPS's, tested on 'valid'"
    if kind == "inference":
        train, val, test = (official[part] for part in ("valid", "test-dev", "test-challenge"))
        origin = "valid, test-dev and test-challenge"
    elif kind == "subset":
        train, val = train[: len(train) // 10], val[: len(val) // 3]
    table = pd.read_csv(paths[0]).iloc[np.concatenate([train, val, test])]
    y = torch.tensor(table[["homolumogap"]].to_numpy(np.float32))
    split = consecutive_split([len(train), len(val), len(test)], origin)
    return Contents(pack_molecules(list(table["smiles"]), y, featurize), [split])
