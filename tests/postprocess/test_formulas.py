"""Each part against its formula, written densely."""

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.postprocess import baseline, kernel_ridge
from graphgps_dgtat.postprocess.calibration import best_thresholds, conformal_margins, stack
from graphgps_dgtat.postprocess.features import RowFeatures, adjacency
from graphgps_dgtat.postprocess.kernel_ridge import KernelRidge, tanimoto
from graphgps_dgtat.postprocess.spreading import STEPS, spread, spread_from_others


def graph(nodes=30, columns=3):
    dense = (torch.rand(nodes, nodes) < 0.15).fill_diagonal_(False)
    data = Data(
        x=torch.randn(nodes, columns), edge_index=dense.T.nonzero().T, y=torch.randn(nodes, 1)
    )
    return Dataset("random", [data], "node", "regression", 1), dense.double()


def counts(rows):
    return torch.randint(4, (rows, 40)) * (torch.rand(rows, 40) < 0.3)


def test_rows_hold_their_own_columns_and_the_means_of_two_hops():
    dataset, a = graph()
    own = torch.cat([dataset.graphs[0].x, a.sum(1, keepdim=True).log1p()], dim=1)
    own, t = own / own[:20].std(0, correction=0), a / a.sum(1, keepdim=True).clamp(min=1)
    found = RowFeatures.fit(dataset, torch.arange(20))(dataset)
    torch.testing.assert_close(found, torch.cat([own, t @ own, t @ t @ own], dim=1).float())


def test_wide_features_are_reduced_by_the_training_rows_alone():
    dataset, _ = graph(100, 200)
    first = RowFeatures.fit(dataset, torch.arange(80))
    dataset.graphs[0].x[80:] += 5
    assert torch.equal(RowFeatures.fit(dataset, torch.arange(80)).projection, first.projection)
    assert first(dataset).shape == (100, 3 * 65)


def test_the_kernel_between_molecules_is_equation_3():
    a, b = counts(7), counts(9)
    expected = torch.minimum(a[:, None], b).sum(2) / torch.maximum(a[:, None], b).sum(2)
    found = tanimoto(sparse.csr_array(a.numpy()), sparse.csr_array(b.numpy()))
    torch.testing.assert_close(found.float(), expected)


@pytest.mark.parametrize("molecules", [False, True])
def test_with_few_rows_the_regression_is_exact_for_each_column_and_its_gaps(molecules, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_RIDGES", (0.1,))
    table = sparse.csr_array(counts(60).numpy()) if molecules else torch.randn(60, 12)
    y = torch.randn(60, 2, dtype=torch.float64)
    y[::3, 1] = torch.nan
    model = KernelRidge.fit(table, y, torch.arange(40))
    k = model.kernel(table, table)
    for found, column in zip(model(table)[0].T, y.T, strict=True):
        rows = (~column[:40].isnan()).nonzero().flatten()
        mean, system = column[rows].mean(), k[rows][:, rows] + 0.1 * torch.eye(len(rows))
        expected = mean + k[:, rows] @ torch.linalg.solve(system, column[rows] - mean)
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_many_rows_share_few_landmarks_and_idle_columns_count_little(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_LANDMARKS", 100)
    table = torch.randn(1500, 10)
    y = (table[:, :1] * table[:, 1:2]).double()
    model = KernelRidge.fit(table, y, torch.arange(1000))
    table[-1] = 6
    guess, unfamiliar = model(table)
    assert len(model.landmarks) == 100 and model.relevance[2:].max() < model.relevance[:2].min() / 2
    assert (guess - y)[1000:-1].square().mean() < 0.1 * y.var()
    assert unfamiliar[-1] and unfamiliar.float().mean() < 0.05


def test_spreading_follows_its_recurrence_and_gives_no_node_its_own_value():
    dataset, a = graph()
    links, values = adjacency(dataset), torch.randn(30, 2, dtype=torch.float64)
    values[10:, 0] = values[20:, 1] = torch.nan
    scale, z = a.sum(1).clamp(min=1).rsqrt(), values.nan_to_num()
    for _ in range(STEPS):
        z = values.where(~values.isnan(), 0.8 * (scale[:, None] * a * scale) @ z)
    torch.testing.assert_close(spread(links, values, 0.8), z, atol=1e-5, rtol=1e-4)
    before = spread_from_others(links, values, 0.8)
    values[3] += 5
    after = spread_from_others(links, values, 0.8)
    assert torch.equal(before[3], after[3]) and not torch.equal(before, after)


def test_the_baselines_label_means_leave_out_the_node_itself_and_all_but_training_rows():
    dataset, a = graph()
    y, known = dataset.graphs[0].y.double(), (torch.arange(30) < 15).double()[:, None]
    expected = [w @ (y * known) / (w @ known) for w in (a, (a @ a).fill_diagonal_(0))]
    found = baseline._label_means(adjacency(dataset), y.where(known > 0, torch.nan))
    torch.testing.assert_close(found, torch.cat(expected, dim=1).float(), equal_nan=True)


def test_stacking_finds_the_weights_and_gives_noise_none():
    experts = torch.randn(3, 4000, 1, dtype=torch.float64)
    z, priors = 2 * experts[0] + 0.5 * experts[1] - 0.2 * experts[2] - 1, [(1, 3)] * 3
    found = stack(experts, torch.zeros(1), z.sigmoid().bernoulli(), "binary", priors)
    assert found.weights[:, 0].tolist() == pytest.approx([2, 0.5, 0], abs=0.15)
    assert found.weights[2] == 0 and float(found.bias) == pytest.approx(-1, abs=0.15)


def test_a_rare_class_gets_a_low_threshold_and_a_clear_case_keeps_a_half():
    rare = (torch.randn(2000).double() - 3.5).sigmoid()
    low, half = best_thresholds(torch.stack([rare, (rare > 0.03).double()], dim=1))
    assert 0.05 < low < 0.25 and half == 0.5


def test_intervals_cover_as_promised_or_are_not_given():
    errors = torch.from_numpy(np.random.default_rng(0).exponential(size=(41, 4000)))
    low, high = conformal_margins(errors[1:], 0.9)
    assert 0.89 < ((low <= errors[0]) & (errors[0] <= high)).float().mean() < 0.92
    assert conformal_margins(errors[:18, :1], 0.9).isnan().all()
