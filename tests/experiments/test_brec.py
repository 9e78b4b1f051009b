import csv
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import global_add_pool
from torch_geometric.utils import from_networkx

from graphgps_dgtat.cli.main import main
from graphgps_dgtat.data.benchmarks.brec import read_pairs
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments import brec, runner
from graphgps_dgtat.results.brec import CATEGORIES, Comparison

RING = nx.cycle_graph(6)
TRIANGLES = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))


def test_the_statistic_is_the_mahalanobis_length_of_the_mean():
    rows = torch.randn(32, 16).double() + 0.5
    mean, covariance = rows.numpy().mean(0), np.cov(rows.numpy(), rowvar=False)
    assert brec.t_squared(rows) == pytest.approx(mean @ np.linalg.solve(covariance, mean))
    assert brec.t_squared(torch.full((32, 16), 0.5)) == pytest.approx(16 * 0.25 / 1e-7)


def test_a_pair_that_fails_the_reliability_check_does_not_count():
    verdicts = [Comparison(*scores, 1).separated for scores in [(99, 1), (70, 1), (999, 99)]]
    assert verdicts == [True, False, False]


def test_a_relabelling_is_the_same_graph_in_another_order():
    graph = nx.path_graph(12)
    other = nx.Graph(brec.relabelled(from_networkx(graph)).edge_index.T.tolist())
    assert nx.is_isomorphic(graph, other) and not nx.utils.edges_equal(graph.edges, other.edges)


class ReadsNodeOrder(nn.Linear):
    """Its outputs differ from one numbering to the next, and say nothing of the graph."""

    def forward(self, data):
        owner = data.batch[data.edge_index[0]]
        ends = (data.edge_index - data.ptr[owner]).T.float()
        return global_add_pool(super().forward(ends).sin(), owner)


def test_outputs_that_differ_only_through_the_numbering_separate_nothing():
    model, ring = (
        ReadsNodeOrder(2, 16),
        Data(edge_index=from_networkx(RING).edge_index, num_nodes=6),
    )
    adam = torch.optim.Adam(model.parameters())
    verdict = brec.compare(model, (ring, ring), lambda graph: graph, adam, 1)
    assert verdict.between > 0 and verdict.reliable and not verdict.separated


def test_the_command_separates_only_unlike_graphs_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ring, triangles = (nx.to_graph6_bytes(g, header=False).strip() for g in (RING, TRIANGLES))
    Path("data/BREC/raw").mkdir(parents=True)
    np.save("data/BREC/raw/basic.npy", np.array([ring, triangles, ring, ring] * 30).astype(str))
    seeds, compare = [], runner.compare_pair

    def spy(cfg, pair, seed):
        seeds.append(seed)
        return compare(cfg, pair, seed)

    monkeypatch.setattr(runner, "compare_pair", spy)
    words = ["reproduce", "brec", "dataset.dir", "data", "optim.max_epoch", "1", "num_threads", "1"]
    for runs in "12":
        assert main([*words, "--column", "basic", "--runs", runs]) == 0
    assert seeds == [0, 0, 0, 1, 1, 1]
    tables = Path("results/experiments/tables")
    pairs = csv.DictReader((tables / "brec.csv").read_text().splitlines())
    assert [pair["separated"] for pair in pairs] == ["1", "0"] * 3
    page = (tables / "brec.md").read_text()
    assert page.count("1 of 2; 58 not run") == 3 and "optim.max_epoch 1" in page
    assert main([*words, "--column", "CFI"]) == 0
    assert "cfi.npy is missing" in capsys.readouterr().out and len(seeds) == 6


@pytest.mark.parametrize("content", [["E?"] * 3, ["not graph6"] * 4, [object()] * 4])
def test_a_file_that_holds_no_pairs_is_refused(tmp_path, content):
    (tmp_path / "BREC/raw").mkdir(parents=True)
    np.save(tmp_path / "BREC/raw/dr.npy", np.array(content))
    with pytest.raises(InputError, match=r"dr\.npy does not hold 2 pairs"):
        read_pairs(tmp_path, "dr", 2)


@pytest.mark.skipif(not Path(os.environ.get("DGTAT_DATA", ""), "BREC").is_dir(), reason="no BREC")
def test_the_real_pairs_have_equal_degrees():
    for file, count in [*CATEGORIES.values()][
        :4
    ]:  # the small graphs, in each layout that the files have
        for pair in read_pairs(Path(os.environ["DGTAT_DATA"]), file, count):
            first, second = (graph.edge_index[0].bincount().sort().values for graph in pair)
            assert first.equal(second) and not pair[0].edge_index.equal(pair[1].edge_index)
