import pandas as pd
import pytest
import torch

from graphgps_dgtat.data.benchmarks.catalog import find
from graphgps_dgtat.data.checks import check_dataset
from graphgps_dgtat.data.own.molecules import read_molecules
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.splits import scaffold_split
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
def molecules(tmp_path):
    def write_and_read(text=TABLE, schema=None, **options):
        (tmp_path / "m.csv").write_text(text)
        dataset = read_molecules(tmp_path / "m.csv", TableOptions(**options), schema)
        check_dataset(dataset)
        return dataset

    return write_and_read


def test_a_table_with_gaps_and_rows_that_are_no_molecules(molecules, caplog):
    dataset = molecules(label=["nr-*"])
    assert (dataset.task, dataset.ids) == ("multilabel", ["1", "3", "6"])
    assert dataset.graphs.y.nan_to_num(9).tolist() == [[1, 9], [0, 1], [9, 0]]
    assert [graph.x[:, 0].add(1).tolist() for graph in dataset.graphs] == [[6, 6, 8], [11, 17], [6]]
    assert [graph.edge_attr.shape for graph in dataset.graphs] == [(4, 3), (0, 3), (0, 3)]
    assert dataset.skipped == [(1, "2", "C1CC"), (3, "4", "CC O"), (4, "5", "")]
    assert "m.csv, line 3: 'C1CC' is not a molecule" in caplog.text


def test_other_columns_are_features_only_on_request(molecules):
    assert molecules(label=["nr-a"]).graphs.x.shape == (6, 9)
    dataset = molecules(label=["nr-a"], features=["mass"], id="name")
    assert dataset.ids == ["ethanol", "salt", "methane"]
    assert dataset.graphs.x[:, -1].tolist() == [46, 46, 46, 58, 58, 16]
    assert dataset.graphs.x[:, :-1].sum(dim=1).tolist() == [9] * 6
    new = molecules("smiles mass\nC 16\n", dataset.schema, id="name")
    assert torch.equal(new.graphs.x, dataset.graphs[2].x)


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
    split = scaffold_split(torch.arange(8), smiles, [0.5, 0.25, 0.25])
    assert [part.tolist() for part in split.parts.values()] == [[0, 1, 2, 3], [4, 5], [6, 7]]


def test_graphs_and_split_are_those_of_ogb(real_data, molecules):
    table = pd.read_csv(real_data / "ogbg_molbace/mapping/mol.csv.gz")
    theirs = find("OGB", "ogbg-molbace").load(real_data)
    ours = molecules(table[:40].assign(label=[0, 1] * 20).to_csv(index=False))
    for key in ("x", "edge_index", "edge_attr"):
        assert all(torch.equal(ours.graphs[at][key], theirs.graphs[at][key]) for at in range(40))
    split = scaffold_split(torch.arange(len(table)), list(table.smiles), [0.8, 0.1, 0.1])
    for part, rows in theirs.splits[0].parts.items():
        assert split.parts[part].tolist() == sorted(rows.tolist())
