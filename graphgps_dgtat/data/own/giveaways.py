"""Feature columns that only say the label again, as ``label_name`` does beside ``label``."""

import logging
import re

import numpy as np

from graphgps_dgtat.data.own.features import Features, Step
from graphgps_dgtat.data.own.labels import Labels

log = logging.getLogger(__name__)

#: Words by which a column says that it is about the label.
_WORDS = {"label", "class", "classname", "target", "y", "truth", "outcome", "answer", "category"}
#: Fewer training rows could agree by chance.
_LEAST_ROWS = 12


def without_giveaways(
    steps: list[Step], features: Features, labels: Labels, train: np.ndarray
) -> list[Step]:
    """Leave out each column that is named after the column ``label``.

    So too one that matches the training labels one to one, if its name or its gaps show that it
    was made from them.
    """
    y, names, found = labels.as_numbers(), labels.recipe["columns"], set()
    own_words, unlabelled = _WORDS.union(*map(_words, names)), np.isnan(y).all(axis=1)
    for name, column in features.columns.items():
        values = column.values
        if column.texts and column.texts[0] == "":
            values = np.where(values == 0, np.nan, values)
        if "label" in names and re.search(r"^label|(\b|_)label$", name):
            found.add(name)
        elif any(_matches(values[train], target[train]) for target in y.T):
            if _words(name) & own_words or (
                unlabelled.any() and np.isnan(values[unlabelled]).all()
            ):
                found.add(name)
            else:
                log.warning(
                    "%s: column %r alone tells the label of every training row. If it is not known "
                    "before the label is, list it in dgtat.table.ignore.",
                    *(features.table.source, name),
                )
    reason = {"left_out": "gives the label away"}
    return [{"name": s["name"]} | reason if s["name"] in found else s for s in steps]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name))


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
