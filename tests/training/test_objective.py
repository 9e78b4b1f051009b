import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from graphgps_dgtat.errors import InputError
from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.views import ViewSettings, drop_nodes


def mean_loss(task, loss, output, target):
    total, weight = Objective(task, loss).terms(output, target)
    return total / weight


def test_cross_entropy_skips_unlabelled_rows():
    output, y = torch.randn(5, 3), torch.tensor([0, -1, 2, 2, -1])
    expected = F.cross_entropy(output, y, ignore_index=-1)
    assert_close(mean_loss("multiclass", "", output, y), expected)


def test_class_weights_come_from_the_batch():
    output, y = torch.randn(4, 3), torch.tensor([0, 0, 0, 1])
    weights = torch.tensor([0.25, 0.75, 0.0])
    expected = F.cross_entropy(output, y, weights)
    assert_close(mean_loss("multiclass", "weighted_cross_entropy", output, y), expected)
    expected = F.binary_cross_entropy_with_logits(output[:, 0], y.float(), weights[y])
    assert_close(mean_loss("binary", "weighted_cross_entropy", output[:, :1], y), expected)


@pytest.mark.parametrize(("task", "outputs"), [("multiclass", 3), ("binary", 1)])
def test_a_batch_of_one_class_gets_the_plain_loss(task, outputs):
    output, y = torch.randn(2, outputs), torch.tensor([1, 1])
    plain = mean_loss(task, "cross_entropy", output, y)
    assert plain > 0 and mean_loss(task, "weighted_cross_entropy", output, y) == plain


@pytest.mark.parametrize(
    ("task", "loss", "plain"),
    [
        ("multilabel", "cross_entropy", F.binary_cross_entropy_with_logits),
        ("regression", "l1", F.l1_loss),
        ("regression", "smoothl1", F.smooth_l1_loss),
        ("regression", "mse", F.mse_loss),
    ],
)
def test_missing_targets_reach_neither_loss_nor_gradient(task, loss, plain):
    output, y = torch.randn(2, 2, requires_grad=True), torch.tensor([[1, torch.nan], [0, 1]])
    value = mean_loss(task, loss, output, y)
    assert_close(value, plain(output.flatten()[[0, 2, 3]], torch.tensor([1.0, 0, 1])))
    value.backward()
    assert output.grad.ne(0).tolist() == [[True, False], [True, True]]


def test_a_loss_or_metric_of_another_task_is_refused():
    with pytest.raises(InputError, match="loss 'l1' does not fit a binary task"):
        Objective("binary", "l1")
    with pytest.raises(InputError, match="metric 'accuracy' does not fit"):
        Objective("regression", metric="accuracy")


def test_consistency_is_grands_formula_with_a_fixed_target():
    views = torch.randn(3, 7, 4, dtype=torch.float64, requires_grad=True)
    p = views.softmax(-1)
    powered = p.mean(0) ** (1 / 0.3)
    target = (powered / powered.sum(1, keepdim=True)).detach()
    expected = sum((view - target).square().sum(1).mean() for view in p) / 3
    value = Objective("multiclass").disagreement(views, 0.3).mean()
    assert_close(value, expected)
    assert_close(torch.autograd.grad(value, views), torch.autograd.grad(expected, views))


def test_one_logit_disagrees_as_two_classes_do():
    views = torch.randn(2, 5, 1) * 100
    two = Objective("multiclass").disagreement(F.pad(views, (0, 1)), 0.1)
    assert_close(Objective("binary").disagreement(views, 0.1), two)


def test_consistency_warms_up():
    settings = ViewSettings(consistency=2.0, warmup=4)
    assert [settings.consistency_at(epoch) for epoch in (0, 1, 4, 9)] == [0, 0.5, 2, 2]


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_whole_rows_are_dropped_alike_in_dense_and_sparse_features():
    x = torch.rand(2000, 5).round()
    x[:, 0] = 1
    torch.manual_seed(3)
    dense = drop_nodes(x, 0.75)
    kept = dense[:, 0] > 0
    assert kept.float().mean() == pytest.approx(0.25, abs=0.04)
    assert_close(dense, 4 * x * kept[:, None])
    torch.manual_seed(3)
    sparse = drop_nodes(x.to_sparse_csr(), 0.75)
    assert sparse.layout == torch.sparse_csr
    assert_close(sparse.to_dense(), dense)


def test_dropped_category_ids_are_those_of_another_node():
    x = torch.arange(1, 2001)[:, None].repeat(1, 2)
    dropped = drop_nodes(x, 0.3)
    assert (dropped != x).float().mean() == pytest.approx(0.3, abs=0.04)
    assert dropped.min() >= 1 and dropped[:, 0].equal(dropped[:, 1])
