import pandas as pd
import pytest
import torch

from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.own.molecules import read_molecules
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.smiles import scaffolds_of
from graphgps_dgtat.data.splits import scaffold_split
from graphgps_dgtat.data.subset import subset
from graphgps_dgtat.errors import InputError

pytest.importorskip("rdkit")

TABLE = """Name,NR-a,NR-b,Mass,SMILES,note,note
ethanol,1,,46,CCO ,,
broken,0,0,1,C1CC,,
salt,0,1,58,[Na+].[Cl-],,
two words,0,0,1,CC O,,
none,0,0,1,,,
methane,,0,16,C,,
"""


@pytest.fixture
def molecules(tmp_path, fitted):
    def write_and_read(text=TABLE, schema=None, **options):
        (tmp_path / "m.csv").write_text(text)
        options = TableOptions(standardize=False, **options)
        dataset = fitted(read_molecules(tmp_path / "m.csv", options, schema))
        check_dataset(dataset)
        return dataset

    return write_and_read


def test_a_table_with_gaps_and_rows_that_are_no_molecules(molecules, caplog):
    dataset = molecules(label=["nr-*"])
    graphs = [dataset.graphs[dataset.ids.index(id)] for id in ("1", "3", "6")]
    assert (dataset.task, len(dataset.ids)) == ("multilabel", 3)
    assert [graph.y[0].nan_to_num(9).tolist() for graph in graphs] == [[1, 9], [0, 1], [9, 0]]
    assert [sorted(graph.x[:, 0].add(1).tolist()) for graph in graphs] == [[6, 6, 8], [11, 17], [6]]
    assert [graph.edge_attr.shape for graph in graphs] == [(4, 3), (0, 3), (0, 3)]
    assert dataset.skipped == [(1, "2", "C1CC"), (3, "4", "CC O"), (4, "5", "")]
    assert "m.csv, line 3: 'C1CC' is not a molecule" in caplog.text


def test_a_row_that_is_no_molecule_adds_no_class(molecules):
    dataset = molecules("smiles,label,split\nC,1,train\nN,0,val\nO,1,test\nTotal,2,all\n")
    assert (dataset.task, dataset.label_names, dataset.unseen_classes) == ("binary", ["0", "1"], [])
    with pytest.raises(InputError, match="line 4: the split 'tran'"):
        molecules("smiles,label,split\nC,1,train\nC1,0,val\nO,0,tran\n")


def test_molecules_have_the_time_of_their_row(molecules):
    dataset = molecules("smiles,label,year\nC,1.5,2003\nC1,2,1990\nN,0.5,2001\n", time="year")
    assert dict(zip(dataset.smiles, dataset.times.tolist(), strict=True)) == {"C": 2003, "N": 2001}


def test_other_columns_are_features_only_on_request(molecules):
    assert molecules(label=["nr-a"]).graphs.x.shape == (6, 9)
    dataset = molecules(label=["nr-a"], features=["mass"], id="name")
    masses = {
        id: graph.x[:, -1].tolist() for id, graph in zip(dataset.ids, dataset.graphs, strict=True)
    }
    assert masses == {"ethanol": [46] * 3, "salt": [58] * 2, "methane": [16]}
    assert dataset.graphs.x[:, :-1].sum(dim=1).tolist() == [9] * 6
    new = molecules("smiles mass\nC 16\n", dataset.schema, id="name")
    assert torch.equal(new.graphs.x, dataset.graphs[dataset.ids.index("methane")].x)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("mol,label\nC,1\n", {}, "no header with 'smiles'.* dgtat.table.smiles"),
        (TABLE, {}, "dgtat.table.label; there are 'name', 'nr-a'"),
        (TABLE, {"smiles": "mass", "label": ["nr-a"]}, "holds no molecule"),
    ],
)
def test_mistakes_are_named(molecules, text, options, message):
    with pytest.raises(InputError, match=message):
        molecules(text, **options)


def test_no_scaffold_is_in_two_parts():
    rings = ["c1ccccc1"] * 4 + ["C1CC1"] * 2 + ["C1CCC1", "C1CCCC1"]
    smiles = ["C" * at + ring for at, ring in enumerate(rings)]
    split = scaffold_split(torch.arange(8), scaffolds_of(smiles), [0.5, 0.25, 0.25])
    assert [part.tolist() for part in split.parts.values()] == [[0, 1, 2, 3], [4, 5], [6, 7]]


def test_stereoisomers_are_on_one_side_of_a_scaffold_split():
    decalins = ["C1CC[C@H]2CCCC[C@@H]2C1", "C1CC[C@H]2CCCC[C@H]2C1", "C1CCC2CCCCC2C1"]
    smiles = [*decalins, *(f"C1{'C' * size}1" for size in range(2, 5))]
    assert scaffold_split(
        torch.arange(6), scaffolds_of(smiles), [0.5, 0.25, 0.25]
    ).train.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("spellings", "other"),
    [
        (["N[C@@H](C)C(=O)O", "C[C@H](N)C(=O)O", "[H][C@@](C)(N)C(O)=O"], "N[C@H](C)C(=O)O"),
        (["C/C=C/F", "F/C=C/C", "C(\\F)=C/C"], "C/C=C\\F"),
        (["C[C@H]1CC[C@@H](O)CC1", "O[C@H]1CC[C@@H](C)CC1"], "C[C@H]1CC[C@H](O)CC1"),
        (["c1ccccc1O", "OC1=CC=CC=C1", "[OH:1][c:2]1ccccc1"], "c1ccccc1N"),
    ],
)
def test_a_molecule_has_one_graph_and_its_isomer_another(molecules, spellings, other):
    dataset = molecules("smiles,label\n" + "".join(f"{s},0.5\n" for s in [*spellings, other]))
    *same, apart = (
        [tensor.tolist() for tensor in (graph.x, graph.edge_index, graph.edge_attr)]
        for graph in (dataset.graphs[at] for at in dataset.file_rows.argsort())
    )
    assert all(graph == same[0] for graph in same) and apart != same[0]


def test_features_and_split_are_those_of_ogb(real_data, molecules):
    table = pd.read_csv(real_data / "ogbg_molbace/mapping/mol.csv.gz")
    theirs = find("OGB", "ogbg-molbace").load(real_data)
    ours = molecules(table[:40].assign(label=[0, 1] * 20).to_csv(index=False))

    def bonds(graph):
        """Each as the features of its atoms, but for chirality, and its own."""
        atoms = graph.x[:, [0, *range(2, 9)]]
        return sorted(torch.cat([*atoms[graph.edge_index], graph.edge_attr], dim=1).tolist())

    for graph, row in zip(ours.graphs, ours.file_rows.tolist(), strict=True):
        assert bonds(graph) == bonds(theirs.graphs[row])
    rows = torch.arange(len(table))
    split = scaffold_split(rows, scaffolds_of(list(table.smiles), stereo=True), [0.8, 0.1, 0.1])
    for part, rows in theirs.splits[0].parts.items():
        assert split.parts[part].tolist() == sorted(rows.tolist())


def test_fingerprints_and_scaffolds_stay_with_their_molecules(molecules):
    from rdkit.Chem import MolFromSmiles, rdFingerprintGenerator

    strings = ["OCC", "broken", "Cc1ccccc1", "CCCCCCCC", "[CH3:1]C1CC1", "N[C@@H](C)C(=O)O"]
    whole = molecules("smiles,label\n" + "".join(f"{s},0.5\n" for s in strings))
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    for dataset in whole, subset(whole, 3):
        counts = [morgan.GetCountFingerprintAsNumPy(MolFromSmiles(s)) for s in dataset.smiles]
        assert dataset.fingerprints.toarray().tolist() == [row.tolist() for row in counts]
        assert dataset.scaffolds == scaffolds_of(dataset.smiles)
    assert whole.fingerprints.max() > 1
