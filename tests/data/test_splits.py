import numpy as np
import pytest
import torch
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold
from torch_geometric.data import Data

from graphgps_dgtat.data import splits
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.errors import InputError

TEXAS = torch.arange(5).repeat_interleave(torch.tensor([33, 1, 18, 101, 30]))


def parts(split):
    return [ids.tolist() for ids in (split.train, split.val, split.test)]


@pytest.mark.parametrize("shares", [(0.8, 0.1, 0.1), (0.6, 0.2, 0.2), (0.7, 0.2, 0.1)])
@pytest.mark.parametrize(("rows", "seed"), [(20, 0), (183, 1), (2708, 2)])
def test_a_random_split_is_two_shuffle_splits(shares, rows, seed):
    train, rest = next(ShuffleSplit(train_size=shares[0], random_state=seed).split(range(rows)))
    second = ShuffleSplit(train_size=shares[1] / (1 - shares[0]), random_state=seed)
    val, test = (rest[ids] for ids in next(second.split(rest)))
    split = splits.random_split(torch.arange(rows), shares, seed)
    assert parts(split) == [train.tolist(), val.tolist(), test.tolist()]
    assert split.origin == f"random, seed {seed}"


@pytest.mark.parametrize(
    ("shares", "sizes"),
    [((5, 3, 2), [5, 3, 2]), ((0.7, 0.3, 0), [7, 3, 0]), ((9, 1, 0), [9, 1, 0])],
)
def test_counts_and_an_absent_test_part(shares, sizes):
    rows = 3 * torch.arange(10)
    train, val, test = parts(splits.random_split(rows, shares, 0))
    assert [len(train), len(val), len(test)] == sizes
    assert sorted(train + val + test) == rows.tolist()


@pytest.mark.parametrize(
    ("shares", "message"),
    [((5, 3, 3), "4 labelled rows"), ((0.8, 0.1, 0.1), "0 for validation"), ((1, 0, 0), "needs")],
)
def test_unusable_shares(shares, message):
    with pytest.raises(InputError, match=message):
        splits.random_split(torch.arange(4), shares, 0)


@pytest.mark.parametrize(("kind", "classes"), [(KFold, None), (StratifiedKFold, TEXAS)])
def test_folds_rotate_and_cope_with_a_class_of_one(kind, classes, recwarn):
    ours = splits.fold_splits(torch.arange(183), 5, classes)
    assert not recwarn
    drawn = kind(5, shuffle=True, random_state=123).split(range(183), classes)
    folds = [held_out.tolist() for _, held_out in drawn]
    for index, (train, val, test) in enumerate(map(parts, ours)):
        assert (val, test) == (folds[(index + 1) % 5], folds[index])
        assert sorted(train + val + test) == list(range(183))


@pytest.mark.parametrize(("rows", "message"), [(4, "cannot fill 5"), (8, "cv-kfold-5")])
def test_too_many_folds(rows, message):
    with pytest.raises(InputError, match=message):
        splits.fold_splits(torch.arange(rows), 5, torch.arange(rows) % 2)


def test_integer_masks_mask_and_columns_are_splits():
    train = torch.tensor([[1, 0], [0, 0], [1, 0], [0, 1]])
    first, second = splits.splits_from_masks(train, 1 - train, 0 * train)
    assert parts(first) == [[0, 2], [1, 3], []] and parts(second) == [[3], [0, 1, 2], []]


def test_rows_without_any_label_are_found():
    nan = torch.nan
    nodes = Dataset("", [Data(y=torch.tensor([1, -1, 0]))], "node", "binary", 1)
    targets = torch.tensor([[[nan, nan]], [[nan, -1]]])
    graphs = Dataset("", [Data(y=y) for y in targets], "graph", "regression", 2)
    classes = torch.tensor([[0, -1], [-1, -1]])
    both = Dataset("", [Data(y=y) for y in classes], "node", "binary", 1)
    assert [splits.labelled_rows(d).tolist() for d in (nodes, graphs, both)] == [[0, 2], [1], [0]]


def test_few_labels_are_drawn_class_by_class_training_first():
    y = torch.arange(30) % 3
    random, pools = np.random.RandomState(4), [np.arange(c, 30, 3) for c in range(3)]
    train = np.concatenate([random.choice(pool, 2, False) for pool in pools])
    val = np.concatenate([random.choice(np.setdiff1d(pool, train), 3, False) for pool in pools])
    test = np.setdiff1d(range(30), [*train, *val])
    split = splits.few_label_split(y, 4, train=2, val=3, per_class=True)
    assert parts(split) == [train.tolist(), val.tolist(), test.tolist()]
    with pytest.raises(InputError, match="Class 1 has 1 labelled"):
        splits.few_label_split(TEXAS, 0, train=2, val=3, per_class=True)


@pytest.mark.parametrize("shares", [[0.8, 0.1, 0.1], [0.6, 0.2, 0.2], [1900, 100, 0]])
def test_a_stratified_split_shares_out_even_a_rare_class(shares):
    classes = torch.tensor([0] * 1500 + [1] * 494 + [2] * 5 + [3])
    rows = torch.arange(2000) + 7
    for seed in range(5):
        split = splits.stratified_split(rows, shares, seed, classes, blind=False)
        plain = splits.random_split(rows, shares, seed)
        assert torch.cat(list(split.parts.values())).sort().values.equal(rows)
        for name, part in split.parts.items():
            counts = classes[part - 7].bincount(minlength=4)
            assert len(part) == len(plain.parts[name])
            assert (counts - classes.bincount() * len(part) / 2000).abs().max() < 2
            assert (counts[2] > 0, counts[3]) == (len(part) > 0, name == "train")


@pytest.mark.parametrize("seed", range(20))
def test_a_blind_split_still_has_a_rare_class_in_every_part(seed):
    classes = torch.tensor([0] * 96 + [1] * 4)
    split = splits.stratified_split(torch.arange(100), [0.6, 0.2, 0.2], seed, classes, blind=True)
    assert [(len(part), bool(classes[part].any())) for part in split.parts.values()] == [
        *((60, True), (20, True), (20, True))
    ]
