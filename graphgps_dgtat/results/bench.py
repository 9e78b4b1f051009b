"""The views of what ``dgtat bench`` measured."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from graphgps_dgtat.results.records import Record, device_of
from graphgps_dgtat.results.runs import code_of
from graphgps_dgtat.results.tables import Table, as_markdown, of_rows

MODEL_NAMES = {
    "dgtat": "DGTAT",
    "gps": "GPS",
    "grit": "GRIT",
    "gatv2": "GATv2",
    "sgformer": "SGFormer",
    "polynormer": "Polynormer",
    "dgtat-period-1": "DGTAT, period 1",
}


class Cost(NamedTuple):
    """A cell's medians, scaled from the sample of a collection to all of it."""

    epoch: float
    #: None for a model that stores no encodings.
    encodings: float | None
    #: Peak megabytes above the bare process; None where the system does not tell.
    memory: float | None

    @classmethod
    def of(cls, cell: Record) -> "Cost":
        encodings, memory = cell["encoding_seconds"], cell["peak_memory"] - cell["bare_memory"]
        # One median of all epochs would leave out the few that search for the top K.
        seconds, period = cell["epoch_seconds"], cell.get("period", 1)
        return cls(
            fmean(median(seconds[phase::period]) for phase in range(period)) * cell["epoch_factor"],
            median(encodings) * cell["encoding_factor"] if encodings else None,
            memory / 1e6 if memory > 0 else None,
        )


def bench_markdown(runs: Sequence[Record]) -> str:
    """The view of a benchmark's runs, and below it what a reader needs to know, as a list."""
    record = runs[0]
    views = {"epoch": _epoch, "scale": _scale, "recall": _recall, "jobs": _jobs}
    table, notes = views[record["bench"]](runs)
    settings, hardware = record["settings"], record["hardware"]
    scope, common = "Settings on single graphs", settings["single_graphs"] | settings["overrides"]
    if record["bench"] == "jobs" or all(cell.get("graphs", 1) > 1 for cell in runs):
        scope, common = "Overrides", settings["overrides"]
    if common:
        notes.append(f"{scope}: `{' '.join(f'{key} {common[key]}' for key in common)}`.")
    gpu = device_of(record)
    notes += [
        f"`{record['command']}`, with {'' if gpu == 'cpu' else f'one {gpu} and '}"
        f"{hardware['threads']} thread(s) on {hardware['cores']} "
        f"core(s) of {hardware['processor']}, {hardware['system']}, "
        f"torch {record['versions']['torch']}. Code: {code_of([record])}.",
    ]
    return as_markdown(table, left=2) + "\n" + "".join(f"- {note}\n" for note in notes)


def measured(runs: Sequence[Record]) -> list[Record]:
    """The runs of ``epoch`` or ``scale`` that have figures."""
    return [cell for cell in runs if "not_run" not in cell]


def _epoch(runs: Sequence[Record]) -> tuple[Table, list[str]]:
    ours = {cell["data"]: Cost.of(cell) for cell in measured(runs) if cell["model"] == "dgtat"}

    def figures(cell: Record) -> dict[str, str]:
        cost, base = Cost.of(cell), ours.get(cell["data"], Cost(0, None, None))
        times = sorted(seconds * cell["epoch_factor"] for seconds in cell["epoch_seconds"])
        return {
            "parameters": f"{cell['parameters']:,}",
            "s/epoch": _figure(cost.epoch),
            "time × DGTAT": _ratio(cost.epoch, base.epoch),
            "range, s": f"{_figure(times[0])} to {_figure(times[-1])}",
            "timings": str(len(times)),
            "encodings, s": _figure(cost.encodings),
            "memory, MB": _figure(cost.memory),
            "memory × DGTAT": _ratio(cost.memory, base.memory),
        }

    rows = of_rows(
        {"data": cell["data"], "model": MODEL_NAMES[cell["model"]], "parameters": ""}
        | ({"s/epoch": "not run"} if "not_run" in cell else figures(cell))
        for cell in runs
    )
    samples = {cell["data"]: cell for cell in measured(runs) if cell["graphs"] > 1}
    notes = [
        f"{data}: the shipped configs, on {cell['graphs']:,} training graphs, collation included. "
        f"Epochs are scaled by {cell['epoch_factor']:.4g} and encodings by "
        f"{cell['encoding_factor']:.4g}; memory is not."
        for data, cell in samples.items()
    ]
    return rows, [*notes, *_cost_notes(runs)]


def _scale(runs: Sequence[Record]) -> tuple[Table, list[str]]:
    rows: list[dict[str, str]] = []
    before: dict[str, Cost] = {}
    names = {"s/step": "step", "encodings, s": "encodings", "memory, MB": "memory"}
    models = [cell["model"] for cell in runs]
    for cell in sorted(runs, key=lambda cell: models.index(cell["model"])):
        row = {"model": MODEL_NAMES[cell["model"]], "graph": cell["data"], "edges": ""}
        rows.append(row)
        smaller = before.pop(cell["model"], Cost(0, None, None))
        if "not_run" in cell:
            row["s/step"] = "not run"
            continue
        row["edges"], before[cell["model"]] = f"{cell['edges']:,}", Cost.of(cell)
        for (column, name), now, then in zip(names.items(), Cost.of(cell), smaller, strict=True):
            row |= {column: _figure(now), f"{name} growth": _ratio(now, then)}
    note = (
        "The graphs are generated, with heavy-tailed degrees; their names give their nodes, and "
        "edges count both directions. Growth is the ratio to the row above."
    )
    return of_rows(rows), [note, *_cost_notes(runs)]


def _cost_notes(runs: Sequence[Record]) -> list[str]:
    notes = [
        "Times are medians after a warm-up, with the models taking turns; evaluation is left out. "
        "Encodings are uncached. Memory is each model's peak above its own bare process, with "
        "data and encodings."
    ]
    if (period := max((cell.get("period", 1) for cell in runs), default=1)) > 1:
        notes.append(
            f"DGTAT searches in one of {period} epochs. Its time is the mean of a median for each."
        )
    if any(cell["model"] in ("sgformer", "polynormer") for cell in measured(runs)):
        notes.append("SGFormer and Polynormer have one global layer beside their local ones.")
    if grit := [cell for cell in measured(runs) if cell["model"] == "grit"]:
        local = [cell["data"] for cell in grit if not cell["config"]["gt.attn.full_attn"]]
        reach = f" On {', '.join(local)} it attends only as far as they reach." if local else ""
        notes.append(f"GRIT stores no encodings: its walks are part of its epochs.{reach}")
    return notes + [
        f"{MODEL_NAMES[cell['model']]} on {cell['data']} was not run. {cell['not_run']}"
        for cell in runs
        if "not_run" in cell
    ]


def _recall(runs: Sequence[Record]) -> tuple[Table, list[str]]:
    rows = []
    target, first = runs[0]["settings"]["target"], runs[0]["layers"][0]["indexed"][0]
    notes = [
        "Recall is the share of the indexed sampler's top-k nodes, at a budget of "
        f"{first['budget']:,}, that score as high as the exact K-th best; chance is that of random "
        "nodes. Both samplers search the one index, and each was timed once."
    ]
    for cell in runs:
        names = [cell["data"], cell["structure_score"]]
        for depth, layer in enumerate(cell["layers"], 1):
            usual, enough = layer["indexed"][0], layer["indexed"][-1]
            row = {
                "data": cell["data"],
                "score": cell["structure_score"],
                "epochs": str(cell["epochs"]),
                "layer": str(depth),
                "queries": f"{cell['queries']:,}",
                "recall, %": _percent(usual["recall"]),
                "by chance, %": _percent(layer["chance"]),
                "index, s": _figure(layer["index_seconds"]),
                "indexed, s": _figure(usual["seconds"]),
                "exact, s": _figure(layer["exact_seconds"]),
                "tensor recall, %": _percent(layer["tensor"]),
            }
            rows.append(row)
            if usual["recall"] < target:
                notes.append(
                    f"{', '.join(names)}, layer {depth} is under {target:.0%}. It reaches "
                    f"{_percent(enough['recall'])}% with `dgtat.sampler_budget "
                    f"{enough['budget']}`, in {_figure(enough['seconds'])} s."
                )
    for data, cell in {cell["data"]: cell for cell in runs}.items():
        if cell["queries"] < cell["nodes"]:
            notes.append(f"{data}: the queries are a seeded sample of {cell['nodes']:,} nodes.")
        if not cell["has_features"]:
            notes.append(f"{data} has no features here: the model trained on encodings alone.")
    return of_rows(rows), notes


def _jobs(runs: Sequence[Record]) -> tuple[Table, list[str]]:
    rows: list[dict[str, str | None]] = []
    smaller: dict[str, float] = {}
    for run in sorted(runs, key=lambda run: [other["job"] for other in runs].index(run["job"])):
        row = {"job": run["job"], "size": None, "seconds": _figure(run["seconds"])}
        if "size" in run:
            row["size"] = f"{run['size']:,} {run['unit']}"
            row["growth"] = _ratio(run["seconds"], smaller.get(run["job"]))
            smaller[run["job"]] = run["seconds"]
        if rival := run.get("rival"):
            row |= {"beside": rival, "its seconds": _figure(run["rival_seconds"])}
            row["ours ÷ its"] = _ratio(run["seconds"], run["rival_seconds"])
        rows.append(row)
    return of_rows(rows), []


def _figure(value: float | None) -> str:
    """Three significant digits or a whole number, never with an exponent."""
    if not value:
        return "" if value is None else "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def _ratio(value: float | None, base: float | None) -> str:
    return _figure(value / base) if value and base else ""


def _percent(share: float) -> str:
    """Rounded down, so that a miss never reads as the target."""
    return f"{math.floor(round(share * 10_000, 6)) / 100:.2f}"
