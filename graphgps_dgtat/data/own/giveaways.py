"""Feature columns that only say the label again, as ``label_name`` does beside ``label``."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from graphgps_dgtat.data.own.features import Column, Features

log = logging.getLogger(__name__)

#: Words by which a column says that it is about the label.
_WORDS = {"label", "class", "classname", "target", "y", "truth", "outcome", "answer", "category"}
#: Fewer training rows could agree by chance.
_LEAST_ROWS = 12


def giveaways(
    features: Features, order: np.ndarray, y: np.ndarray, train: np.ndarray, labels: Sequence[str]
) -> set[str]:
    """The columns that must be left out.

    Such a column is named after the column ``label``. Or it matches the training labels one to
    one, and its name or its gaps show that it was made from them.

    Args:
        order: the table's row for each row of ``y``, which is float [rows, targets] with NaN gaps.
        labels: the names of the label columns.
    """
    own_words = _WORDS.union(*map(_words, labels))
    unlabelled, found = order[np.isnan(y).all(axis=1)], set()
    for name, column in features.columns.items():
        if "label" in labels and re.search(r"^label|(\b|_)label$", name):
            found.add(name)
        elif any(_matches(_numbers(column)[order[train]], target[train]) for target in y.T):
            blank_alike = len(unlabelled) and np.isnan(_numbers(column)[unlabelled]).all()
            if blank_alike or _words(name) & own_words:
                found.add(name)
            else:
                log.warning(
                    "%s: column %r alone tells the label of every training row. If it is not known "
                    "before the label is, list it in dgtat.table.ignore.",
                    *(features.table.source, name),
                )
    return found


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name))


def _numbers(column: Column) -> np.ndarray:
    if column.texts and column.texts[0] == "":
        return np.where(column.values == 0, np.nan, column.values)
    return column.values


def _matches(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether each determines the other: as a renaming of classes, or by rising or falling."""
    known = ~np.isnan(values + target)
    if known.sum() < max(_LEAST_ROWS, len(known) / 2):
        return False
    # Nearly every column fails on its first rows.
    for rows in np.flatnonzero(known)[:50], known:
        pairs = np.unique(values[rows] + 1j * target[rows])
        if len({len(pairs), len(np.unique(pairs.real)), len(np.unique(pairs.imag))}) > 1:
            return False
    monotonic = len(np.unique(np.sign(np.diff(pairs.imag)))) == 1
    return len(pairs) > 1 and (monotonic or 3 * len(pairs) <= known.sum())
