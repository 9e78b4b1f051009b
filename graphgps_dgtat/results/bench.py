"""The records of ``dgtat bench`` as Markdown."""

import math
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from graphgps_dgtat.results.records import Record, device_of
from graphgps_dgtat.results.runs import code_of
from graphgps_dgtat.results.tables import Table, as_markdown

MODEL_NAMES = {
    "dgtat": "DGTAT",
    "gps": "GPS",
    "grit": "GRIT",
    "gatv2": "GATv2",
    "sgformer": "SGFormer",
    "polynormer": "Polynormer",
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
        return cls(
            median(cell["epoch_seconds"]) * cell["epoch_factor"],
            median(encodings) * cell["encoding_factor"] if encodings else None,
            memory / 1e6 if memory > 0 else None,
        )


def bench_markdown(record: Record) -> str:
    """The table of a record, and below it what a reader needs to know, as a list."""
    table, notes = _LAYOUTS[record["bench"]](record)
    settings, hardware = record["settings"], record["hardware"]
    scope, common = "Settings on single graphs", settings["single_graphs"] | settings["overrides"]
    if all(cell.get("graphs", 1) > 1 for cell in record["cells"]):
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


def measured(record: Record) -> list[Record]:
    """The cells of an ``epoch`` or ``scale`` record that have figures."""
    return [cell for cell in record["cells"] if "not_run" not in cell]


def _epoch(record: Record) -> tuple[Table, list[str]]:
    header = ["data", "model", "parameters", "s/epoch", "× DGTAT", "range, s", "timings"]
    rows = [[*header, "encodings, s", "memory, MB", "× DGTAT"]]
    ours = {cell["data"]: Cost.of(cell) for cell in measured(record) if cell["model"] == "dgtat"}
    for cell in record["cells"]:
        row = [cell["data"], MODEL_NAMES[cell["model"]]]
        if "not_run" in cell:
            rows.append([*row, "", "not run", *[""] * 6])
            continue
        cost, base = Cost.of(cell), ours.get(cell["data"])
        times = sorted(seconds * cell["epoch_factor"] for seconds in cell["epoch_seconds"])
        row += [f"{cell['parameters']:,}", _figure(cost.epoch)]
        row += [_ratio(cost.epoch, base.epoch if base else None)]
        row += [f"{_figure(times[0])} to {_figure(times[-1])}", str(len(times))]
        row += [_figure(cost.encodings), _figure(cost.memory)]
        rows.append([*row, _ratio(cost.memory, base.memory if base else None)])
    samples = {cell["data"]: cell for cell in measured(record) if cell["graphs"] > 1}
    notes = [
        f"{data}: the shipped configs, on {cell['graphs']:,} training graphs, collation included. "
        f"Epochs are scaled by {cell['epoch_factor']:.4g} and encodings by "
        f"{cell['encoding_factor']:.4g}; memory is not."
        for data, cell in samples.items()
    ]
    return rows, [*notes, *_cost_notes(record)]


def _scale(record: Record) -> tuple[Table, list[str]]:
    header = ["model", "graph", "edges", "s/step", "growth", "encodings, s", "growth"]
    rows = [[*header, "memory, MB", "growth"]]
    for model in dict.fromkeys(cell["model"] for cell in record["cells"]):
        before: tuple[float | None, ...] = (None, None, None)
        for cell in (cell for cell in record["cells"] if cell["model"] == model):
            row = [MODEL_NAMES[model], cell["data"]]
            if "not_run" in cell:
                rows.append([*row, "", "not run", *[""] * 5])
                before = (None, None, None)
                continue
            row.append(f"{cell['edges']:,}")
            for now, then in zip(Cost.of(cell), before, strict=True):
                row += [_figure(now), _ratio(now, then)]
            rows.append(row)
            before = Cost.of(cell)
    note = (
        "The graphs are generated, with heavy-tailed degrees; their names give their nodes, and "
        "edges count both directions. Growth is the ratio to the row above."
    )
    return rows, [note, *_cost_notes(record)]


def _cost_notes(record: Record) -> list[str]:
    notes = [
        "Times are medians after a warm-up, with the models taking turns; evaluation is left out. "
        "Encodings are uncached. Memory is each model's peak above its own bare process, with "
        "data and encodings."
    ]
    if any(cell["model"] in ("sgformer", "polynormer") for cell in measured(record)):
        notes.append("SGFormer and Polynormer have one global layer beside their local ones.")
    if grit := [cell for cell in measured(record) if cell["model"] == "grit"]:
        local = [cell["data"] for cell in grit if not cell["config"]["gt"]["attn"]["full_attn"]]
        reach = f" On {', '.join(local)} it attends only as far as they reach." if local else ""
        notes.append(f"GRIT stores no encodings: its walks are part of its epochs.{reach}")
    return notes + [
        f"{MODEL_NAMES[cell['model']]} on {cell['data']} was not run. {cell['not_run']}"
        for cell in record["cells"]
        if "not_run" in cell
    ]


def _recall(record: Record) -> tuple[Table, list[str]]:
    header = ["data", "score", "epochs", "layer", "queries", "recall, %", "by chance, %"]
    tensor = "tensor" in record["cells"][0]["layers"][0]
    rows = [[*header, "index, s", "indexed, s", "exact, s", *["tensor recall, %"] * tensor]]
    target, first = record["settings"]["target"], record["cells"][0]["layers"][0]["indexed"][0]
    notes = [
        "Recall is the share of the indexed sampler's top-k nodes, at a budget of "
        f"{first['budget']:,}, that score as high as the exact K-th best; chance is that of random "
        "nodes. Both samplers search the one index, and each was timed once."
    ]
    for cell in record["cells"]:
        names = [cell["data"], cell["structure_score"]]
        for depth, layer in enumerate(cell["layers"], 1):
            usual, enough = layer["indexed"][0], layer["indexed"][-1]
            row = [*names, str(cell["epochs"]), str(depth), f"{cell['queries']:,}"]
            row += [_percent(usual["recall"]), _percent(layer["chance"])]
            times = layer["index_seconds"], usual["seconds"], layer["exact_seconds"]
            row += map(_figure, times)
            rows.append([*row, _percent(layer["tensor"])] if tensor else row)
            if usual["recall"] < target:
                notes.append(
                    f"{', '.join(names)}, layer {depth} is under {target:.0%}. It reaches "
                    f"{_percent(enough['recall'])}% with `dgtat.sampler_budget "
                    f"{enough['budget']}`, in {_figure(enough['seconds'])} s."
                )
    for data, cell in {cell["data"]: cell for cell in record["cells"]}.items():
        if cell["queries"] < cell["nodes"]:
            notes.append(f"{data}: the queries are a seeded sample of {cell['nodes']:,} nodes.")
        if not cell["has_features"]:
            notes.append(f"{data} has no features here: the model trained on encodings alone.")
    return rows, notes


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


_LAYOUTS: dict[str, Callable[[Record], tuple[Table, list[str]]]] = {
    "epoch": _epoch,
    "scale": _scale,
    "recall": _recall,
}
