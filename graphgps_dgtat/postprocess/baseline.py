"""What one would use in place of a graph network: boosted trees, or a forest for molecules."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.postprocess.features import (
    RowFeatures,
    Table,
    adjacency,
    label_table,
    only,
    over_time,
    sample,
    times,
)

#: The most rows that the boosted trees learn from, and that each tree of a forest does.
_BOOSTED_ROWS, _TREE_ROWS = 200_000, 5_000


def name_of(dataset: Dataset) -> str:
    return "boosted trees" if dataset.fingerprints is None else "a random forest"


def baseline_outputs(dataset: Dataset, train: Tensor, val: Tensor, asked: Tensor) -> Tensor:
    """Logits or values for the rows ``asked``, from scikit-learn's models.

    The trees read ``RowFeatures``, and on one graph the means of the training labels within one
    and two steps. Validation rows tell them when to stop. The forest reads Morgan counts.
    """
    table, y = (
        RowFeatures.fit(dataset, train)(dataset),
        label_table(labels(dataset), dataset.outputs),
    )
    if dataset.transductive:
        known = only(y, train)
        means = over_time(dataset, lambda then, nodes: _label_means(adjacency(then), known[nodes]))
        table = torch.cat([table, means], dim=1)
    if sparse.issparse(table):
        table = table[:, np.unique(table[train.numpy()].indices)].astype(np.float32)
    else:
        table, train, val = table.numpy(), sample(train, _BOOSTED_ROWS), sample(val, _BOOSTED_ROWS)
    if dataset.task == "multiclass":
        y = y.argmax(1).double().where(~y[:, 0].isnan(), torch.nan)[:, None]
    classes = 0 if dataset.task == "regression" else max(2, dataset.outputs * (y.size(1) == 1))
    rows = train.numpy(), val.numpy(), asked.numpy()
    found = [_one_output(table, column.numpy(), *rows, classes, y.size(1)) for column in y.T]
    output = torch.from_numpy(np.stack(found, axis=1))
    if dataset.task == "regression":
        return output
    logs = output.clamp(min=1e-6).log()
    return logs[:, 0] if dataset.task == "multiclass" else logs[..., 1] - logs[..., 0]


def _one_output(
    table: Table,
    y: np.ndarray,
    train: np.ndarray,
    val: np.ndarray,
    asked: np.ndarray,
    classes: int,
    outputs: int,
) -> np.ndarray:
    """Values [asked], or probabilities [asked, classes]."""
    from sklearn import ensemble

    train = train[~np.isnan(y[train])]
    val = val[np.isin(y[val], y[train]) if classes else ~np.isnan(y[val])]
    if len(seen := np.unique(y[train])) < 2:
        value = seen.sum()
        return (
            np.full(len(asked), value)
            if not classes
            else np.eye(classes)[[int(value)] * len(asked)]
        )
    if sparse.issparse(table):
        model = (ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor)(
            max(10, round(100 / outputs**0.5)),
            max_features="sqrt" if classes else 1 / 3,
            max_samples=min(len(train), _TREE_ROWS),
            n_jobs=torch.get_num_threads(),
            random_state=0,
        ).fit(table[train], y[train])
        model.n_jobs = 1  # threads would add the trees' answers in any order
    else:
        kind = "Classifier" if classes else "Regressor"
        model = getattr(ensemble, f"HistGradientBoosting{kind}")(
            max_iter=300,
            min_samples_leaf=min(20, 1 + len(train) // 20),
            early_stopping=len(val) > 0,
            random_state=0,
        )
        table = np.where(np.isnan(table[train]).all(0), 0, table)
        model.fit(
            table[train], y[train], **({"X_val": table[val], "y_val": y[val]} if len(val) else {})
        )
    if not classes:
        return model.predict(table[asked])
    return model.predict_proba(table[asked]) @ np.eye(classes)[seen.astype(int)]


def _label_means(links: sparse.csr_array, y: Tensor) -> Tensor:
    """Over the labelled nodes one and two steps away, without the node itself; NaN for none."""
    known = ~y.isnan()
    returns = torch.from_numpy(links.multiply(links.T).sum(axis=1))[:, None]
    sums = torch.cat([y.where(known, 0), known.double()], dim=1)
    one = times(links, sums)
    two = times(links, one) - returns * sums
    return torch.cat(
        [(a / b).where(b > 0, torch.nan) for a, b in (one.chunk(2, 1), two.chunk(2, 1))], 1
    ).float()
