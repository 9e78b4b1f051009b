"""What RDKit makes of SMILES strings, from one parse of each: graphs, spellings and fingerprints.

Worker processes run this, so it imports no torch.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import Atom, Bond, Mol, rdCIPLabeler, rdFingerprintGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

#: Morgan counts of this radius, folded to so many columns.
RADIUS, BITS = 2, 2048
#: RDKit needs about a second for so many steps of the Cahn-Ingold-Prelog rules.
_CIP_STEPS = 1_250_000
_HANDS = {"R": 1, "r": 1, "S": 2, "s": 2}


_Feature = tuple[Callable[..., Any], Sequence[int]]


def _numbers(kind: Any, *names: str) -> list[int]:
    return [int(kind.names[name]) for name in names]


#: OGB's features: how each is read, and its values in the order of their ids. Any other value
#: gets the next id.
_ATOM_FEATURES: list[_Feature] = [
    (Atom.GetAtomicNum, range(1, 119)),
    (Atom.GetChiralTag, range(4)),
    (Atom.GetTotalDegree, range(11)),
    (Atom.GetFormalCharge, range(-5, 6)),
    (Atom.GetTotalNumHs, range(9)),
    (Atom.GetNumRadicalElectrons, range(5)),
    (Atom.GetHybridization, _numbers(Chem.HybridizationType, "SP", "SP2", "SP3", "SP3D", "SP3D2")),
    (Atom.GetIsAromatic, range(2)),
    (Atom.IsInRing, range(2)),
]
_BOND_FEATURES: list[_Feature] = [
    (Bond.GetBondType, _numbers(Chem.BondType, "SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")),
    (
        Bond.GetStereo,
        _numbers(
            Chem.BondStereo, *(f"STEREO{end}" for end in ["NONE", "Z", "E", "CIS", "TRANS", "ANY"])
        ),
    ),
    (Bond.GetIsConjugated, range(2)),
]
_CHIRALITY, _STEREO = 1, 1
#: Features that are 0 in a molecule whose canonical SMILES has no bracket.
_IN_BRACKETS = (Atom.GetChiralTag, Atom.GetFormalCharge, Atom.GetNumRadicalElectrons)


@dataclass(frozen=True)
class Reading:
    """How to read molecules. With nothing set, the graphs are those of OGB's ``smiles2graph``."""

    #: Check each string, and give its canonical SMILES and its fingerprint.
    describe: bool = False
    #: List atoms and bonds in an order that the spelling does not change. Needs ``describe``.
    canonical: bool = False
    #: Say R or S in place of OGB's tag, which depends on the order of an atom's neighbours.
    cip: bool = False
    #: Give Bemis-Murcko scaffolds, with their stereochemistry or without; None for no scaffolds.
    scaffold_stereo: bool | None = None


@dataclass
class Parsed:
    """M molecules with N atoms and B bonds in all. Numbers are narrow, as millions may wait."""

    #: [M]: the positions of the strings that gave a molecule.
    rows: np.ndarray
    #: [N, 9] and [B, 3]: OGB's category ids.
    atoms: np.ndarray
    bonds: np.ndarray
    #: [B, 2]: each bond's atoms, numbered within their molecule.
    ends: np.ndarray
    #: [M, 3]: each molecule's number of atoms, of bonds and of entries in ``morgan``.
    sizes: np.ndarray
    #: [entries, 2]: the columns of each fingerprint that are not 0, ascending, and their counts.
    morgan: np.ndarray
    smiles: list[str]
    scaffolds: list[str]


def parse(strings: Sequence[str], reading: Reading) -> Parsed:
    """A string that is no molecule, or that has a bond which OGB lacks, is left out."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=RADIUS, fpSize=BITS)
    atoms: list[list[int]] = [[] for _ in _ATOM_FEATURES]
    bonds: list[list[int]] = [[] for _ in range(len(_BOND_FEATURES) + 2)]
    rows, sizes, morgan, spellings, scaffolds = [], [], [], [], []
    with rdBase.BlockLogs():
        for row, string in enumerate(strings):
            molecule, smiles, hands = _molecule(string, reading)
            if molecule is None or not (own_bonds := _bond_columns(molecule)):
                continue
            own_atoms = _atom_columns(molecule, plain=reading.describe and "[" not in smiles)
            for at, hand in hands.items():
                own_atoms[_CHIRALITY][at] = hand
            for column, values in zip(atoms + bonds, own_atoms + own_bonds, strict=True):
                column += values
            counts = {}
            if reading.describe:
                counts = generator.GetCountFingerprint(molecule).GetNonzeroElements()
                morgan += sorted(counts.items())
                spellings.append(smiles)
            if (stereo := reading.scaffold_stereo) is not None:
                scaffolds.append(MurckoScaffoldSmiles(mol=molecule, includeChirality=stereo))
            rows.append(row)
            sizes.append((len(own_atoms[0]), len(own_bonds[0]), len(counts)))
    totals = np.array(sizes, np.int64).reshape(-1, 3)
    ends, order = np.array(bonds[-2:], np.int32).T, np.arange(len(bonds[0]))
    if reading.canonical:
        ends.sort()
        order = np.lexsort([*ends.T, np.arange(len(rows)).repeat(totals[:, 1])])
    return Parsed(
        rows=np.array(rows, np.int64),
        atoms=_category_ids(atoms, _ATOM_FEATURES),
        bonds=_category_ids(bonds[:-2], _BOND_FEATURES)[order],
        ends=ends[order],
        sizes=totals,
        morgan=np.array(morgan, np.int32).reshape(-1, 2),
        smiles=spellings,
        scaffolds=scaffolds,
    )


def _molecule(string: str, reading: Reading) -> tuple[Mol | None, str, dict[int, int]]:
    """The molecule in the order that is asked for, its canonical SMILES, and its atoms' hands."""
    # RDKit would take what follows a space for a name, but for CXSMILES' |...|.
    if reading.describe and not (string.isascii() and len(string.partition(" |")[0].split()) == 1):
        return None, "", {}
    molecule = bare = Chem.MolFromSmiles(string)
    if molecule is None or not reading.describe:
        return molecule, "", {}
    if ":" in string:  # atom-map numbers are not part of a molecule
        bare = Mol(molecule)
        for atom in bare.GetAtoms():
            atom.SetAtomMapNum(0)
        bare = Chem.MolFromSmiles(Chem.MolToSmiles(bare))
    if bare is None or not bare.GetNumAtoms():
        return None, "", {}
    smiles = Chem.MolToSmiles(bare)
    if reading.canonical:
        order = json.loads(bare.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
        molecule = Chem.RenumberAtoms(bare, order)
    if "@" not in smiles:
        return molecule, smiles, {}
    hands = _hands(molecule) if reading.cip else {}
    # A tag that gets no hand follows the spelling, and so must come from the canonical one.
    if reading.canonical and ("|" in string or len(hands) < smiles.replace("@@", "@").count("@")):
        molecule = Chem.MolFromSmiles(smiles)
        hands = _hands(molecule) if reading.cip and molecule else {}
    return molecule, smiles, hands


def _hands(molecule: Mol) -> dict[int, int]:
    """1 for R and 2 for S, by atom; nothing if the rules would take too many steps."""
    labelled = Mol(molecule)  # the labeller also rewrites the bonds' stereochemistry
    try:
        rdCIPLabeler.AssignCIPLabels(labelled, maxRecursiveIterations=_CIP_STEPS)
    except RuntimeError:
        return {}
    atoms = map(labelled.GetAtomWithIdx, range(labelled.GetNumAtoms()))
    codes = {at: a.GetProp("_CIPCode") for at, a in enumerate(atoms) if a.HasProp("_CIPCode")}
    return {at: _HANDS[code] for at, code in codes.items() if code in _HANDS}


def _atom_columns(molecule: Mol, plain: bool) -> list[list[int]]:
    atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))  # GetAtoms is slow
    return [
        [0] * len(atoms) if plain and read in _IN_BRACKETS else list(map(read, atoms))
        for read, _ in _ATOM_FEATURES
    ]


def _bond_columns(molecule: Mol) -> list[list[int]]:
    """The features and then the two ends; nothing if OGB lacks a bond's stereochemistry."""
    bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
    readers = [*(read for read, _ in _BOND_FEATURES), Bond.GetBeginAtomIdx, Bond.GetEndAtomIdx]
    columns = [list(map(read, bonds)) for read in readers]
    return columns if set(columns[_STEREO]).issubset(_BOND_FEATURES[_STEREO][1]) else []


def _category_ids(columns: list[list[int]], features: list[_Feature]) -> np.ndarray:
    ids = np.empty((len(columns[0]), len(features)), np.int8)
    for at, (column, (_, known)) in enumerate(zip(columns, features, strict=True)):
        table = np.full(256, len(known))
        table[list(known)] = range(len(known))
        ids[:, at] = table[np.fromiter(column, np.int64, len(column)).clip(-128, 127)]
    return ids
