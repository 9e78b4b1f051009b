"""Finished runs as lines of the log. Each score comes with the rows that it counts."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem
from statistics import fmean

from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.runs import Runs


def run_line(record: Record) -> str:
    """One finished run."""
    return (
        f"Run {record['run']}: {_scores(Runs([record]))}; best at epoch {record['best_epoch']} "
        f"of {record['epochs']}, in {record['seconds']:.1f} s"
    )


def closing_lines(records: Sequence[Record]) -> str:
    """All runs of an experiment."""
    runs, count = Runs(records), len(records)
    lines = *_rankings(runs), *_targets(runs), *_network(runs), *_baseline(runs)
    memory = max(record["peak_memory"] for record in records)
    return (
        f"{runs.model} on {runs.data}, {count} run{'s' * (count > 1)}, "
        f"scored at the best validation epoch\n"
        f"  {_scores(runs)}\n"
        + "".join(f"  {line}\n" for line in lines)
        + f"  {runs.parameters} parameters, {runs.mean_of('seconds'):.1f} s a run, "
        f"{runs.mean_of('seconds_per_epoch'):.3g} s a training epoch, "
        f"{memory / 1e9:.2f} GB at the peak"
    )


def _rankings(runs: Runs) -> Iterator[str]:
    """Links are known by several scores."""
    if runs.records[0]["data"].get("task") == "link_pred":
        part = runs.parts[-1]
        names = ("auc", "ap", "mrr", "hits@20", "hits@50", "hits@100")
        each = (
            Runs([record | {"metric": name} for record in runs.records], part) for name in names
        )
        yield f"On those {part} pairs: " + ", ".join(f"{one.label} {one.summary}" for one in each)


def _targets(runs: Runs) -> Iterator[str]:
    if all("targets" in record for record in runs.records):
        for name in runs.records[0]["targets"]:
            yield f"  {name}: {_scores(_with(runs, 'targets', name))}"


def _network(runs: Runs) -> Iterator[str]:
    """How much of the score is the network's, where known labels have a part in it."""
    if all("weights" in record for record in runs.records):
        weights = {
            name: fmean(r["weights"][name] for r in runs.records)
            for name in runs.records[0]["weights"]
        }
        yield f"The network alone: {_scores(_with(runs, 'network'))}"
        yield "Weights set by validation: " + ", ".join(f"{k} {v:.2f}" for k, v in weights.items())


def _baseline(runs: Runs) -> Iterator[str]:
    if not all("baseline" in record for record in runs.records):
        return
    name = runs.records[0]["baseline"]["name"]
    baseline = _with(runs, "baseline", "scores")
    yield f"Baseline ({name}, same split): {_scores(baseline)}"
    part = "test" if "test" in baseline.parts else "val"
    ours, theirs = runs.of(part).spread[0], baseline.of(part).spread[0]
    if ours is not None and theirs is not None and runs.sign * (theirs - ours) > 0:
        yield f"The baseline wins on the {part} rows."


def _with(runs: Runs, *path: str) -> Runs:
    """The runs, with the scores that their records hold under ``path``."""
    return Runs([record | {"scores": reduce(getitem, path, record)} for record in runs.records])


def _scores(runs: Runs) -> str:
    def score(part: Runs) -> str:
        defined = len(part.values)
        some = f", {defined} of the runs" * (0 < defined < len(part.records))
        return f"{part.measure} {part.summary} ({part.counted}{some})"

    return f"{runs.label} {', '.join(score(runs.of(part)) for part in runs.parts)}"
