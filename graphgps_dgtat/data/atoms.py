"""What RDKit makes of SMILES strings, from one parse of each: graphs, spellings and fingerprints.

Worker processes run this, so it imports no torch.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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
_ATOM_READERS = [read for read, _ in _ATOM_FEATURES]
_BOND_READERS = [*(read for read, _ in _BOND_FEATURES), Bond.GetBeginAtomIdx, Bond.GetEndAtomIdx]
#: Features that are 0 unless a string, or its canonical form, has one of these characters.
_SIGNS = {
    Atom.GetChiralTag: "@|",
    Atom.GetFormalCharge: "[",
    Atom.GetNumRadicalElectrons: "[",
    Bond.GetStereo: "/\\|",
}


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
    #: [entries, 2]: the columns of each fingerprint that are not 0, and their counts.
    morgan: np.ndarray
    smiles: list[str]
    scaffolds: list[str]


class _Molecule(NamedTuple):
    mol: Mol
    #: Canonical; empty unless it is described.
    smiles: str = ""
    #: The atoms' canonical order; empty unless that is asked for.
    order: Sequence[int] = ()
    #: By atom, 1 for R and 2 for S.
    hands: Mapping[int, int] = {}


def parse(strings: Sequence[str], reading: Reading) -> Parsed:
    """A string that is no molecule, or that has a bond which OGB lacks, is left out."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=RADIUS, fpSize=BITS)
    atoms: list[list[int]] = [[] for _ in _ATOM_FEATURES]
    bonds: list[list[int]] = [[] for _ in _BOND_READERS]
    orders: list[int] = []
    columns: list[int] = []
    counts: list[int] = []
    rows, sizes, spellings, scaffolds = [], [], [], []
    with rdBase.BlockLogs():
        for row, string in enumerate(strings):
            if not (molecule := _molecule(string, reading)):
                continue
            mol = molecule.mol
            signs = set(string + molecule.smiles) if reading.describe else None
            of_atoms = _read(mol.GetAtomWithIdx, mol.GetNumAtoms(), _ATOM_READERS, signs)
            of_bonds = _read(mol.GetBondWithIdx, mol.GetNumBonds(), _BOND_READERS, signs)
            if not set(of_bonds[_STEREO]).issubset(_BOND_FEATURES[_STEREO][1]):
                continue
            for at, hand in molecule.hands.items():
                of_atoms[_CHIRALITY][at] = hand
            for column, values in zip(atoms + bonds, of_atoms + of_bonds, strict=True):
                column += values
            morgan = {}
            if reading.describe:
                morgan = generator.GetCountFingerprint(mol).GetNonzeroElements()
                spellings.append(molecule.smiles)
            if (stereo := reading.scaffold_stereo) is not None:
                scaffolds.append(MurckoScaffoldSmiles(mol=mol, includeChirality=stereo))
            orders += molecule.order
            columns += morgan
            counts += morgan.values()
            rows.append(row)
            sizes.append((len(of_atoms[0]), len(of_bonds[0]), len(morgan)))
    parsed = Parsed(
        rows=np.array(rows, np.int64),
        atoms=_category_ids(atoms, _ATOM_FEATURES),
        bonds=_category_ids(bonds[:-2], _BOND_FEATURES),
        ends=np.array(bonds[-2:], np.int32).T,
        sizes=np.array(sizes, np.int64).reshape(-1, 3),
        morgan=np.array([columns, counts], np.int32).T,
        smiles=spellings,
        scaffolds=scaffolds,
    )
    return _reordered(parsed, np.array(orders, np.int64)) if reading.canonical else parsed


def _reordered(parsed: Parsed, order: np.ndarray) -> Parsed:
    """With each molecule's atoms in its part of ``order``, and its bonds sorted by their ends."""
    atoms, bonds, _ = parsed.sizes.T
    first = atoms.cumsum() - atoms
    order, shift = order + first.repeat(atoms), first.repeat(bonds)[:, None]
    ends = np.sort(order.argsort()[parsed.ends + shift])
    by_ends = np.lexsort(ends.T)
    ends = (ends[by_ends] - shift).astype(np.int32)
    return replace(parsed, atoms=parsed.atoms[order], bonds=parsed.bonds[by_ends], ends=ends)


def _molecule(string: str, reading: Reading) -> _Molecule | None:
    # RDKit would take what follows a space for a name, but for CXSMILES' |...|.
    if reading.describe and not (string.isascii() and len(string.partition(" |")[0].split()) == 1):
        return None
    mol = bare = Chem.MolFromSmiles(string)
    if mol is None or not reading.describe:
        return mol and _Molecule(mol)
    if ":" in string:  # atom-map numbers are not part of a molecule
        bare = Mol(mol)
        for atom in bare.GetAtoms():
            atom.SetAtomMapNum(0)
        bare = Chem.MolFromSmiles(Chem.MolToSmiles(bare))
    if bare is None or not bare.GetNumAtoms():
        return None
    smiles, order = Chem.MolToSmiles(bare), []
    if reading.canonical:
        mol, order = bare, json.loads(bare.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
    tags = smiles.replace("@@", "@").count("@")
    hands = _hands(mol) if tags and reading.cip else {}
    # A tag that gets no hand follows the spelling, and so must come from the canonical one.
    if reading.canonical and ("|" in string or len(hands) < tags):
        if (mol := Chem.MolFromSmiles(smiles)) is None:
            return None
        order, hands = [*range(mol.GetNumAtoms())], _hands(mol) if reading.cip else {}
    return _Molecule(mol, smiles, order, hands)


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


def _read(
    get: Callable[[int], Any], count: int, readers: Sequence[Any], signs: set[str] | None
) -> list[list[int]]:
    """A column for each reader. Calls into RDKit take most of the time, so none is wasted."""
    items = list(map(get, range(count)))  # RDKit's own iterators are slower
    return [
        [0] * count
        if signs and read in _SIGNS and signs.isdisjoint(_SIGNS[read])
        else list(map(read, items))
        for read in readers
    ]


def _category_ids(columns: list[list[int]], features: list[_Feature]) -> np.ndarray:
    ids = np.empty((len(columns[0]), len(features)), np.int8)
    for at, (column, (_, known)) in enumerate(zip(columns, features, strict=True)):
        table = np.full(256, len(known))
        table[list(known)] = range(len(known))
        ids[:, at] = table[np.fromiter(column, np.int64, len(column)).clip(-128, 127)]
    return ids
