"""PCQM4Mv2 (Hu et al., 2021), divided as GraphGPS divides it.

The official test labels are secret. So the official validation part serves as the test part, and
validation molecules are taken out of the training part.
"""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from graphgps_dgtat.data.benchmarks.benchmark import Benchmark, Layout
from graphgps_dgtat.data.benchmarks.pickles import load_torch
from graphgps_dgtat.data.benchmarks.smiles import featurizer, pack_molecules
from graphgps_dgtat.data.benchmarks.store import Contents
from graphgps_dgtat.data.splits import consecutive_split

_URL = "https://dgl-data.s3-accelerate.amazonaws.com/dataset/OGB-LSC/pcqm4m-v2.zip"
_SHUFFLE_SEED = 42
_HELD_OUT = 150_000


def pcqm4mv2(subset: bool) -> Benchmark:
    """All labelled molecules, or a tenth of the training and a third of the validation ones."""
    files = ["raw/data.csv.gz", "split_dict.pt"]
    return Benchmark(
        "PCQM4Mv2-subset" if subset else "PCQM4Mv2-full",
        [Layout("pcqm4m-v2", files, partial(_read, subset=subset))],
        [_URL],
        collection=True,
        level="graph",
        task="regression",
        metric="mae",
    )


def _read(paths: list[Path], subset: bool) -> Contents:
    import pandas as pd

    featurize = featurizer()
    official = load_torch(paths[1])
    shuffled = np.random.default_rng(_SHUFFLE_SEED).permutation(np.asarray(official["train"]))
    val, train, test = shuffled[:_HELD_OUT], shuffled[_HELD_OUT:], np.asarray(official["valid"])
    if subset:
        train, val = train[: len(train) // 10], val[: len(val) // 3]
    table = pd.read_csv(paths[0]).iloc[np.concatenate([train, val, test])]
    y = torch.tensor(table[["homolumogap"]].to_numpy(np.float32))
    split = consecutive_split([len(train), len(val), len(test)], "GraphGPS's, tested on 'valid'")
    return Contents(pack_molecules(list(table["smiles"]), y, featurize), [split])
