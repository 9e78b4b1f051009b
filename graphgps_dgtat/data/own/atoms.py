"""From a SMILES string to a graph that is the same however the molecule is spelt."""

from contextlib import suppress
from typing import Any

from graphgps_dgtat.data.benchmarks.smiles import Featurizer

#: The column of OGB's atom features that holds the chirality, and its two values.
_CHIRALITY = 1
_HANDS = {"R": 1, "r": 1, "S": 2, "s": 2}
#: RDKit needs about a second for so many steps of the Cahn-Ingold-Prelog rules.
_CIP_STEPS = 1_250_000


def canonical_smiles(smiles: str) -> str | None:
    """RDKit's one spelling, whose atoms follow their canonical ranks; None for no molecule."""
    from rdkit import Chem

    # RDKit would take what follows a space for a name, but for CXSMILES' |...|.
    if not smiles.isascii() or len(smiles.partition(" |")[0].split()) != 1:
        return None
    molecule = Chem.MolFromSmiles(smiles)
    if molecule is not None and ":" in smiles:  # atom-map numbers are not part of a molecule
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
        molecule = Chem.MolFromSmiles(Chem.MolToSmiles(molecule))
    return None if molecule is None else Chem.MolToSmiles(molecule)


def molecule_graph(smiles: str, featurize: Featurizer, cip: bool) -> dict[str, Any] | None:
    """OGB's graph, or None if it has no atom or a bond that OGB lacks.

    Args:
        cip: say R or S in place of OGB's tag, which depends on the order of an atom's neighbours.
    """
    from rdkit.Chem import MolFromSmiles, rdCIPLabeler

    try:
        graph = featurize(smiles)
    except (AttributeError, ValueError):
        return None
    if cip and "@" in smiles:
        molecule = MolFromSmiles(smiles)
        with suppress(RuntimeError):  # too many steps: the canonical spelling's tags stay
            rdCIPLabeler.AssignCIPLabels(molecule, maxRecursiveIterations=_CIP_STEPS)
            for atom in molecule.GetAtoms():
                if atom.HasProp("_CIPCode") and (hand := _HANDS.get(atom.GetProp("_CIPCode"))):
                    graph["node_feat"][atom.GetIdx(), _CHIRALITY] = hand
    return graph if graph["num_nodes"] else None
