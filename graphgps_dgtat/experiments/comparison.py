"""The tables of ``compare``: a line for each folder, or a paper's models by data sets."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from graphgps_dgtat import migrations
from graphgps_dgtat.config.tree import flatten
from graphgps_dgtat.config.values import show
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.results import tables
from graphgps_dgtat.results.layout import Layout, Row, Slot
from graphgps_dgtat.results.report import Report
from graphgps_dgtat.results.runs import OTHER_SCORES, Runs, code_of

#: Keys that tell runs apart, or their logs or machines, but not models.
_INCIDENTAL = re.compile(
    r"seed|name_tag|run_multiple_splits|(out|run)_dir|cfg_dest|model\.type|accelerator|print"
    r"|num_(threads|workers)|dgtat\.memory_gb|dataset\.(split_index|dir)"
    r"|train\.(auto_resume|enable_ckpt|ckpt_\w+)|(wandb|mlflow|share)\..*"
)
#: With more keys than this between two rows, their folders name them better.
_MOST_KEYS = 3


def listing(groups: Sequence[Runs]) -> dict[str, str]:
    """A line for each folder, as the text of each file. The CSV has plain numbers and fractions."""
    shown: list[dict[str, str]] = []
    raw: list[dict[str, Any]] = []
    for runs in groups:
        names = {"name": runs.name, "model": runs.model, "data": runs.data}
        val, test, count = runs.of("val"), runs.of("test"), len(runs.records)
        epoch, whole = runs.mean_of("seconds_per_epoch"), runs.mean_of("seconds")
        about = {"validation rows": val.counted, "test rows": test.counted}
        baseline = test.scored_by(*OTHER_SCORES["baseline"])
        shown.append(
            {**names, "metric": runs.label, "validation": val.summary, "test": test.summary}
            | {"runs": str(count), "parameters": runs.parameters}
            | {"s/epoch": f"{epoch:.3f}", "s/run": f"{whole:.1f}", **about}
            | ({"baseline's test": baseline.summary} if baseline else {})
        )
        scores = zip(("val", "val_std", "test", "test_std"), val.spread + test.spread, strict=True)
        figures = {name: score and score / runs.scale for name, score in scores}
        figures |= {"runs": count, "parameters": round(runs.mean_of("parameters"))}
        figures |= {"seconds_per_epoch": epoch, "seconds": whole}
        if baseline and (mean := baseline.spread[0]) is not None:
            figures["baseline_test"] = mean / runs.scale
        rounded = {name: figure and round(figure, 10) for name, figure in figures.items()}
        raw.append(
            {**names, "metric": runs.metric, **rounded, **about, "code": code_of(runs.records)}
        )
    table = tables.of_rows(shown)
    code = f"Code: {code_of(record for runs in groups for record in runs.records)}."
    return {
        "comparison.md": f"{tables.as_markdown(table, 4)}\n{tables.markdown_text(code)}\n",
        "comparison.csv": tables.as_csv(tables.of_rows(raw)),
        "comparison.tex": tables.as_latex(table, 4, code),
    }


def paper_table(groups: Sequence[Runs], rows: Mapping[str, str], against: str = "") -> Report:
    """The table, with each row's paired difference from the row, or the folder, ``against``.

    Args:
        rows: the rows that the user chose, by the folder's name.
    """
    labels = _labels([runs for runs in groups if runs.name not in rows]) | dict(rows)
    columns: dict[str, Runs] = {}
    cells: dict[tuple[str, str], Runs] = {}
    for runs in groups:
        label, first = labels[runs.name], columns.setdefault(runs.data.casefold(), runs)
        if runs.metric != first.metric:
            raise InputError(
                f"{first.name} and {runs.name} were judged by {first.metric} and {runs.metric}, "
                "which cannot share a column. Choose one with --metric."
            )
        if (other := cells.setdefault((label, first.data), runs)) is not runs:
            raise InputError(f"{other.name} and {runs.name} are both {label} on {first.data}.")
    order = list(dict.fromkeys(label for label, _ in cells))
    against = against if against in order else labels.get(against, against)
    if against and against not in order:
        raise InputError(f"--against {against} is no row. The rows are: {'; '.join(order)}.")
    layout = Layout(
        name="comparison",
        columns=[runs.data for runs in columns.values()],
        rows=[Row(x, x, None, {}, [against] * (against not in ("", x))) for x in order],
        slots={at: Slot(runs.name, runs=runs) for at, runs in cells.items()},
        notes=_differences(cells),
    )
    return Report(layout)


def _settings(runs: Runs) -> dict[str, str]:
    """The text of each setting; ``2 or 3`` where the runs chose different recipes."""
    values = defaultdict(set)
    for record in runs.records:
        for name, value in migrations.config(flatten(record.get("config", {}))).items():
            values[name].add(show(value))
    return {k: " or ".join(sorted(v)) for k, v in values.items() if not _INCIDENTAL.fullmatch(k)}


def _differing(rivals: Sequence[Runs]) -> list[str]:
    """Among the keys that all of them have."""
    first, *others = map(_settings, rivals)
    shared = sorted(name for name in first if all(name in other for other in others))
    return [name for name in shared if any(other[name] != first[name] for other in others)]


def _stated(runs: Runs, keys: Sequence[str]) -> list[str]:
    settings = _settings(runs)
    return [f"{key} {settings[key]}" for key in keys if key in settings]


def _labels(groups: Sequence[Runs]) -> dict[str, str]:
    """The model, with the settings in which its runs on one data set differ; else the folder."""
    alike: dict[tuple[str, str], list[Runs]] = defaultdict(list)
    keys: dict[str, set[str]] = defaultdict(set)
    for runs in groups:
        alike[runs.model, runs.data.casefold()].append(runs)
    for (model, _), rivals in alike.items():
        keys[model].update(_differing(rivals))
    labels: dict[str, str] = {}
    for (model, _), rivals in alike.items():
        texts = {r.name: ", ".join([model, *_stated(r, sorted(keys[model]))]) for r in rivals}
        usable = len({*texts.values()}) == len(rivals) and len(keys[model]) <= _MOST_KEYS
        labels |= texts if usable else {name: name for name in texts}
    return labels


def _differences(cells: dict[tuple[str, str], Runs]) -> list[str]:
    """For each row, a sentence on what sets it apart from the first row of each column."""
    firsts: dict[str, tuple[str, Runs]] = {}
    said = defaultdict(list)
    for (label, column), runs in cells.items():
        first_label, first = firsts.setdefault(column, (label, runs))
        changes = _stated(runs, _differing([first, runs]))
        if len(changes) > _MOST_KEYS:
            changes = [f"{len(changes)} other settings"]
        changes = [f"model.type {runs.model}"] * (runs.model != first.model) + changes
        if runs is not first:
            said[label, first_label, ", ".join(changes) or "the same settings"].append(column)
    return [
        f"Compared with '{first}' on {', '.join(columns)}, '{label}' has {changes}."
        for (label, first, changes), columns in said.items()
    ]
