"""From what a release stored to today's form. No other file knows that formats have changed.

Each function takes a stored value and returns a new one; today's form comes back as it is. Where
a default has changed, the value that the run was trained with is written down as a plain setting.

    Release    Commit     Checkpoint    Run record    Own-data schema
    0.1.0      5f5961e    1             1             1
    0.2.0      bfd8bb2    1             1             2
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphgps_dgtat.errors import InputError

#: What a run of 0.2.0 or 0.1.0 did where today's default differs, or where it had no such key.
_FORMER_DEFAULTS: dict[str, Any] = {
    "dgtat.ties": "id",
    "dgtat.rare_first": False,
    "dgtat.search_period": 1,
    "dgtat.table.comments": True,
    "dgtat.table.directed": False,
    "dgtat.table.standardize": False,
    "dgtat.stack.unlabelled_steps": 0.0,
    "dgtat.predict.calibrate": False,
}
#: What ``own.yaml`` set, or left to the defaults, where it now sets something else.
_FORMER_OWN_YAML: dict[str, Any] = {
    "optim.max_epoch": 300,
    "train.eval_period": 1,
    "train.sampler": "full_batch",
    "train.neighbor_sizes": [20, 15, 10, 5],
    "dgtat.minibatch.epoch_nodes": None,
    "dgtat.train.patience": 50,
}
#: A run's config lists every key. Nobody writes all of these by hand.
_ALWAYS_STORED = {"dgtat.train.rendezvous", "dgtat.train.ckpt_seconds", "mlflow.project"}
_SCHEMA = 3


def config(values: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by dotted name, as values or as the text of a file."""
    former = former_defaults(values)
    if values.keys() >= _ALWAYS_STORED:  # the committed records, too, searched in every pass
        former["dgtat.search_period"] = 1
    return former | dict(values)


def former_defaults(stored: Mapping[str, Any]) -> dict[str, Any]:
    """What the command behind a stored config got without asking, and no longer would."""
    if not _stored_by_a_release(stored):
        return {}
    former = _FORMER_DEFAULTS | {"dgtat.table.one_way": stored.get("dgtat.table.directed", False)}
    if stored.get("model.type") == "dgtat_graphormer":
        former["dgtat.graphormer.paths"] = "one"
    former["dgtat.predict.similar_rows"] = False  # which own.yaml and molecules.yaml now set
    if stored.get("dgtat.stack.profile"):
        former |= _FORMER_OWN_YAML
    if stored.get("dataset.format") == "SMILES":
        former["dataset.split_mode"] = "scaffold"  # which molecules.yaml set
    return former


def _stored_by_a_release(values: Mapping[str, Any]) -> bool:
    return values.keys() >= _ALWAYS_STORED and "dgtat.table.one_way" not in values


def recipes(alternatives: Sequence[Any]) -> list[dict[str, Any]]:
    """``dgtat.train.alternatives``, whose items were once command lines: "gt.layers 3 …"."""

    def settings(item: Any) -> dict[str, Any]:
        if not isinstance(item, str) or len(words := item.split()) % 2:
            raise InputError(f"dgtat.train.alternatives has {item!r}. Write 'key: value' pairs.")
        return dict(zip(words[::2], words[1::2], strict=True))

    return [item if isinstance(item, dict) else settings(item) for item in alternatives]


def checkpoint(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A checkpoint's content: the weights, and what it says of the data."""
    data = stored.get("data")
    if not (isinstance(data, Mapping) and data.get("schema")):
        return dict(stored)
    return {**stored, "data": {**data, "schema": schema(data["schema"])}}


def schema(stored: Mapping[str, Any]) -> dict[str, Any]:
    """How a model's own data is read. Before version 3, nothing was sorted or bounded."""
    version = stored.get("version")
    if version not in range(1, _SCHEMA + 1):
        raise InputError(
            f"The saved columns are in format {version}, and this version reads formats up to "
            f"{_SCHEMA}. Upgrade graphgps_dgtat."
        )
    if version == _SCHEMA:
        return dict(stored)

    def step(old: Mapping[str, Any]) -> dict[str, Any]:
        if "fill" in old:
            return {**old, "bounds": None}
        return dict(old) if "categories" in old else {**old, "left_out": "free text"}

    tables = ("nodes", "edges", "graphs", "repeats")
    return {
        **stored,
        **{table: [step(old) for old in stored.get(table, ())] for table in tables},
        "version": _SCHEMA,
        "order": "file",
        "chirality": "tag",
        "draw": "plain" if version == 1 else "stratified",
        "scaffold_by_default": False,
        "scaffold_stereo": True,
        "drop_wild_targets": False,
    }


def record(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run's record."""
    return dict(stored)


class StoredCell(NamedTuple):
    """A cell of ``reproduce``: what it asked for, its records, and its search's files by suffix."""

    name: str
    config: dict[str, Any]
    runs: dict[int | None, dict[str, Any]]
    search: dict[str, str]


def stored_cells(
    folder: Callable[[str], Mapping[str, Any]],
    cell: Mapping[str, Any],
    stated: Mapping[str, Any],
    defaults: Mapping[str, Any],
) -> Iterator[StoredCell]:
    """What a store of either release has for one row and column of an experiment.

    It kept a file for each run, with the settings that were not defaults, in a folder that was
    named after the cell's. Release 0.2.0 also listed the folders that each row and column had had.

    Args:
        folder: the content of each file in a folder of the store, by the file's name.
        cell: the fields of today's ``Cell``.
        stated: the values of the settings that its files state.
    """
    former = {key: value for key, value in _FORMER_DEFAULTS.items() if key in defaults}
    if cell["config"]["model.type"] == "dgtat_graphormer":
        former["dgtat.graphormer.paths"] = "one"
    then, config, search = {**defaults, **former}, cell["config"], cell["search"]
    asked = config | {key: value for key, value in former.items() if key not in stated}
    own = {key: value for key, value in {**asked, **stated}.items() if not key.startswith("cell.")}
    departures = {key: value for key, value in own.items() if key not in then or value != then[key]}
    budget = search and [search.choose, search.trials, search.runs, search.start_from_config]
    terms = [config.get("cell.release", ""), config.get("cell.smoothness", False), budget]
    category = config.get("cell.category")
    text = json.dumps([departures, "brec" if category else terms], sort_keys=True, default=str)
    name = f"{cell['name'][:-12]}{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    if category:
        if kept := folder(f"brec/records/{'-'.join(name.split('-')[-2:])}").get(f"{category}.json"):
            origin = {key: kept[key] for key in ("command", "versions", "hardware")}
            origin["seconds_of_all_pairs"] = kept["seconds"]
            fields = ("between", "within", "epochs")
            pairs = (dict(zip(fields, pair, strict=True)) | origin for pair in kept["pairs"])
            yield StoredCell(f"{category}-{name}", asked, dict(enumerate(pairs)), {})
        return
    places = folder("places").get(f"{cell['experiment']}.json", {}).get("cells", {})
    for other in dict.fromkeys([*places.get(" on ".join(cell["at"]), []), name]):
        files = folder(f"records/{other}")
        whole = {key: then[key] for key in config if key in then}
        runs: dict[int | None, dict[str, Any]] = {
            int(file[:-5]): _whole_record(kept, whole)
            for file, kept in files.items()
            if re.fullmatch(r"\d+\.json", file)
        }
        found = {".yaml": files.get("tuned.yaml"), ".csv": files.get("trials.csv")}
        searched = {suffix: text for suffix, text in found.items() if text}
        if other == name and files:
            if "refused.json" in files:
                runs[None] = {"problem": files["refused.json"]["reason"]}
            yield StoredCell(name, asked, runs, searched)
        elif runs:  # what it asked for is known only from what it ran
            first = runs[min(number or 0 for number in runs)]
            ran = first["config"] | {"train.auto_resume": config["train.auto_resume"]}
            ran |= {"cell.release": first["data"]["name"]} if "cell.release" in config else {}
            ran |= {"cell.smoothness": True} if "smoothness" in first else {}
            ran |= {"cell.search": "unknown"} if searched else {}
            yield StoredCell(other, ran, runs, searched)


def _whole_record(stored: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    def flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
        for key, value in tree.items():
            inner = isinstance(value, Mapping)
            yield from flat(value, f"{prefix}{key}.") if inner else [(prefix + key, value)]

    values = {**defaults, **dict(flat(stored["config"]))}
    values["gnn.dim_inner"] = values["gnn.dim_inner"] or values["gt.dim_hidden"]
    values["dgtat.table.one_way"] = values["dgtat.table.directed"]
    values["dgtat.train.alternatives"] = recipes(values["dgtat.train.alternatives"])
    return {key: value for key, value in stored.items() if key != "code"} | {"config": values}
