import gzip

import pytest

from graphgps_dgtat.data.own.formats import format_of
from graphgps_dgtat.data.own.molecule_files import read_molecule_table
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.errors import InputError


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="m.smi", **options):
        path, data = tmp_path / name, text.encode()
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        assert format_of(path, "CSV") == "SMILES"
        table = read_molecule_table(path, TableOptions(**options))
        return {name: table.text(name).to_pylist() for name in table.columns}

    return write_and_read


@pytest.mark.parametrize(
    ("text", "ids", "labels"),
    [
        ("CCO\nC#N\n", None, None),
        ("# solvents\nCCO ethanol\r\n\r\nC#N\r\n", ["ethanol", "2"], None),
        ("CCO 702\nC#N 768\n", ["702", "768"], None),
        ("CCO -0.3\nC#N 2\n", None, ["-0.3", "2"]),
        ("CCO\tligand\nC#N\tligand\n", ["ligand", "ligand"], None),
        ("CCO a 1\nC#N b\n", ["a", "b"], ["1", ""]),
        ("CCO,a,1\nC#N,b,0\n", ["a", "b"], ["1", "0"]),
        ("CCO 1,2-x\nC#N 2,3-y\n", ["1,2-x", "2,3-y"], None),
        ("CCO ethyl alcohol\nC#N b\n", ["ethyl alcohol", "b"], None),
        ("CCO ethyl alcohol 0.5\nC#N b 1\n", ["ethyl alcohol", "b"], ["0.5", "1"]),
        ("CCO\tethyl alcohol\t0.5\nC#N\tb\t1\n", ["ethyl alcohol", "b"], ["0.5", "1"]),
        ("SMILES Name label\nCCO ethyl alcohol 0\nC#N b 1\n", ["ethyl alcohol", "b"], ["0", "1"]),
        ("#smiles zinc_id\nCCO Z1\nC#N Z2\n", ["Z1", "Z2"], None),
        ("canonical_smiles;label\nCCO;0,5\nC#N;1\n", None, ["0,5", "1"]),
    ],
)
def test_smi_files(read, text, ids, labels):
    table = read(text)
    assert (table["smiles"], table.get("id"), table.get("label")) == (["CCO", "C#N"], ids, labels)


def test_smi_columns_go_by_position(read):
    assert read("CCO 7\nC 9\n", label=["1"]) == {"smiles": ["CCO", "C"], "1": ["7", "9"]}
    assert "1" not in read("CCO a\nC b\n", label=["1"])
    assert read("C up\nN down\nO up\nS up\n")["label"] == ["up", "down", "up", "up"]
    assert "label" not in read("CCO a 1 2\nC b 3 4\n")
    assert read("C[C@H](N)O |&1:1,r| a\nC b\n")["smiles"] == ["C[C@H](N)O |&1:1,r|", "C"]
    with pytest.raises(InputError, match="line 2: 3 fields where 4"):
        read("CCO a 1 2\nC b 4\n")


def test_stereochemistry_comes_from_3d_coordinates(read):
    chem = pytest.importorskip("rdkit.Chem.AllChem")
    molecule = chem.AddHs(chem.MolFromSmiles("C[C@H](N)C(=O)O"))
    chem.EmbedMolecule(molecule, randomSeed=1)
    chem.RemoveStereochemistry(molecule)
    assert read(chem.MolToMolBlock(molecule), "m.sdf")["smiles"] == ["C[C@H](N)C(=O)O"]


@pytest.mark.parametrize(("name", "v3000"), [("m.sdf", False), ("m.SD.gz", True)])
def test_sd_files(read, name, v3000):
    chem = pytest.importorskip("rdkit.Chem")
    smiles = ["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", "", "C/C=C\\C"]
    titles, text = ["one form", "", "broken", "butene"], ""
    for at, (string, title) in enumerate(zip(smiles, titles, strict=True)):
        block = chem.MolToMolBlock(chem.MolFromSmiles(string or "CS"), forceV3000=v3000)
        fields = f">  <pIC50>  ({at})\n{at}.5\n\n> <Smiles>\nC\n\n" + "> <note>\nα\nβ\n\n" * (
            at == 1
        )
        text += f"{title}{block.replace(' S ', ' Qq')}{fields}$$$$\n"
    table = read(text.replace("\n", "\r\n") + "\n", name)
    assert table["smiles"] == smiles
    assert table["id"] == ["one form", "2", "broken", "butene"]
    assert (table["pic50"], table["note"]) == (["0.5", "1.5", "2.5", "3.5"], ["", "α β", "", ""])
