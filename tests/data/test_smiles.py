import sys

import pytest
import torch

from graphgps_dgtat.data import smiles
from graphgps_dgtat.errors import InputError

Chem = pytest.importorskip("rdkit.Chem")

ODD = [
    *("C", "[Na+].[Cl-]", "[CH3]", "*C", "[2H]C([2H])=O", "CN(=O)=O", "[Fe+6]", "N->[Pt]<-N"),
    *("FS(F)(F)(F)(F)F", "C/C=C\\C=C\\F", "N[C@@H](C)C(=O)O", "C[C@H]1CC[C@@H](O)CC1"),
    *("Cl[Pt@SP1](Cl)(N)N", "C[S@](=O)c1cc[nH]c1", "C1C[C@]2(C1)C[C@@H](F)C2", "O=C1C=CC=CN1"),
]
OWN = {"describe": True, "canonical": True, "cip": True, "scaffold_stereo": False}


def tensors(graph):
    return [graph[name].tolist() for name in ("x", "edge_index", "edge_attr")]


@pytest.mark.parametrize("reading", [{}, {"describe": True}])
def test_the_graphs_are_those_of_ogb(monkeypatch, reading):
    monkeypatch.setitem(sys.modules, "outdated", None)  # or ogb asks the network for its version
    smiles2graph = pytest.importorskip("ogb.utils.mol").smiles2graph
    for string, graph in zip(ODD, smiles.parse_molecules(ODD, **reading).graphs, strict=True):
        theirs = smiles2graph(string)
        names = "node_feat", "edge_index", "edge_feat"
        assert tensors(graph) == [theirs[name].tolist() for name in names], string


@pytest.mark.parametrize("cip", [True, False])
def test_no_spelling_changes_a_graph_a_scaffold_or_a_fingerprint(cip):
    for string in ODD:
        spellings = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(string), 8, randomSeed=1)
        found = smiles.parse_molecules([string, *spellings], **OWN | {"cip": cip})
        assert all(tensors(graph) == tensors(found.graphs[0]) for graph in found.graphs), string
        assert len(found.rows) == 9 and len({*found.scaffolds}) == 1
        assert (found.fingerprints.toarray() == found.fingerprints[0].toarray()).all()


def test_two_processes_give_what_one_gives(monkeypatch):
    strings = [*ODD[:7], "no molecule", "", *ODD[7:]]
    alone = smiles.parse_molecules(strings, **OWN)
    monkeypatch.setattr(smiles, "_CHUNK", 2)
    monkeypatch.setattr(smiles, "_PER_PROCESS", 2)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    shared = smiles.parse_molecules(strings, **OWN)
    assert shared.rows.tolist() == alone.rows.tolist() == [*range(7), *range(9, len(strings))]
    assert list(map(tensors, shared.graphs)) == list(map(tensors, alone.graphs))
    assert (shared.smiles, shared.scaffolds) == (alone.smiles, alone.scaffolds)
    assert (shared.fingerprints != alone.fingerprints).nnz == 0


def test_a_benchmark_may_not_lose_a_row():
    with pytest.raises(InputError, match="'C1C' is not a molecule"):
        smiles.ogb_graphs(["C", "C1C"], torch.zeros(2, 1))
