"""From what a release stored to today's form. No other file knows that formats have changed.

Each function takes a stored value and returns a new one; today's form comes back as it is. Where
a default has changed, the value that the run was trained with is written down as a plain setting.

    Release    Commit     Checkpoint    Run record    Own-data schema
    0.1.0      5f5961e    1             1             1
    0.2.0      bfd8bb2    1             1             2
"""

from collections.abc import Mapping
from typing import Any

#: What a run of 0.2.0 or 0.1.0 did where today's default differs, or where it had no such key.
_FORMER_DEFAULTS: dict[str, Any] = {
    "dgtat.ties": "id",
    "dgtat.rare_first": False,
    "dgtat.table.directed": False,
    "dgtat.table.standardize": False,
}
#: A run's config lists every key. Nobody writes all of these by hand.
_ALWAYS_STORED = {"dgtat.train.rendezvous", "dgtat.train.ckpt_seconds", "dgtat.table.smiles"}


def config(values: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by dotted name, as values or as the text of a file."""
    values = dict(values)
    if _stored_by_a_release(values):
        values = _FORMER_DEFAULTS | values
        values["dgtat.table.one_way"] = values["dgtat.table.directed"]
    return values


def _stored_by_a_release(values: Mapping[str, Any]) -> bool:
    return values.keys() >= _ALWAYS_STORED and "dgtat.table.one_way" not in values


def record(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run's record."""
    return dict(stored)
