"""Generated files and batches of the kinds that users bring. No default was tuned on them."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.utils import to_undirected

from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.tables import as_csv

_GROUPS, _NUMBERS, _EDGES_PER_NODE = 4, 8, 5
#: Pieces of SMILES. Each ring and each linker continues the chain at its last atom.
_RINGS = "c1ccc(cc1) c1cc(F)c(cc1) c1cnc(nc1) c1ccc(s1) C1CCN(CC1) N1CCN(CC1) c1cc2ccc(cc2[nH]1)"
_LINKERS = "C CC O C(=O)N S(=O)(=O) NC(=O)C OCC C(C)(C) C(=O) C/C=C/C CN(C) [C@@H](C)"
_STARTS, _ENDS = "C CO CC(C) FC(F)(F) N#C CCN(C)C CC(=O)N", "C CCO C(=O)O C(N)=O C1CC1 CC#N"


def write_table_graph(folder: Path, nodes: int, seed: int) -> Path:
    """Nodes with noisy numbers and a category, and heavy-tailed edges that favour one's class."""
    random = np.random.default_rng(seed)
    group = np.arange(nodes) % _GROUPS
    numbers = random.normal(size=(nodes, _NUMBERS)) + 0.8 * np.eye(_GROUPS, _NUMBERS)[group]
    region = (group + random.integers(6, size=nodes)).tolist()
    rows = [
        [f"n{seed}-{at}", f"class {group[at]}", f"region {region[at]}", *values]
        for at, values in enumerate(numbers.round(3).tolist())
    ]
    header = ["id", "label", "region", *(f"x{at}" for at in range(_NUMBERS))]
    write_text(folder / "nodes.csv", as_csv([header, *rows]))

    source = np.arange(nodes).repeat(_EDGES_PER_NODE)
    target = (nodes * random.random(len(source)) ** 2).astype(int)
    alike = random.random(len(source)) < 0.4
    target[alike] = (target - group[target] + group[source])[alike] % nodes
    edges = [[rows[i][0], rows[j][0]] for i, j in zip(source, target, strict=True) if i != j]
    write_text(folder / "edges.csv", as_csv([["source", "target"], *edges]))
    return folder


def write_smiles(path: Path, count: int, seed: int) -> Path:
    """Drug-like chains of two to four rings, with about 27 heavy atoms and an additive label."""
    random = np.random.default_rng(seed)

    def draw(pieces: str) -> str:
        choices = pieces.split()
        return choices[random.integers(len(choices))]

    rows: list[list[str | float]] = [["smiles", "label"]]
    for rings in random.integers(2, 5, size=count):
        middle = "".join(draw(_LINKERS) + draw(_RINGS) for _ in range(rings - 1))
        smiles = draw(_STARTS) + draw(_RINGS) + middle + draw(_ENDS)
        value = 0.3 * smiles.count("c") - smiles.count("O") - smiles.count("N") + random.normal()
        rows.append([smiles, round(value, 3)])
    write_text(path, as_csv(rows))
    return path


def molecule_batch(graphs: int, width: int, seed: int) -> Batch:
    """Graphs shaped like molecules: branched chains of 15 to 35 nodes, closed into some rings."""
    random, members = np.random.default_rng(seed), []
    for size in random.integers(15, 36, size=graphs):
        node = np.arange(1, size)
        parent = np.maximum(node - 1 - (random.random(size - 1) < 0.25), 0)
        closing = random.choice(node[5:], 3, replace=False)
        edges = torch.from_numpy(np.stack([np.r_[node, closing], np.r_[parent, closing - 5]]))
        x = torch.from_numpy(random.standard_normal((size, width), dtype=np.float32))
        members.append(Data(x, to_undirected(edges)))
    return Batch.from_data_list(members)
