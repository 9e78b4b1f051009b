"""Finished runs as lines of the log. Each score comes with the rows that it counts."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from graphgps_dgtat.results.records import Record
from graphgps_dgtat.results.runs import OTHER_SCORES, Runs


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
        each = (runs.of(part).judged_by(name) for name in names)
        yield f"On those {part} pairs: " + ", ".join(f"{one.label} {one.summary}" for one in each)


def _targets(runs: Runs) -> Iterator[str]:
    for name in runs.records[0].get("targets", ()):
        if target := runs.scored_by("targets", name):
            yield f"  {name}: {_scores(target)}"


def _network(runs: Runs) -> Iterator[str]:
    """How much of the score is the network's, where known labels have a part in it."""
    if network := runs.scored_by(*OTHER_SCORES["network"]):
        weights = [record["weights"] for record in network.records]
        means = (f"{name} {fmean(own[name] for own in weights):.2f}" for name in weights[0])
        yield f"The network alone: {_scores(network)}"
        yield f"Weights set by validation: {', '.join(means)}"


def _baseline(runs: Runs) -> Iterator[str]:
    if not (baseline := runs.scored_by(*OTHER_SCORES["baseline"])):
        return
    yield f"Baseline ({baseline.records[0]['baseline']['name']}, same split): {_scores(baseline)}"
    part = "test" if "test" in baseline.parts else "val"
    ours, theirs = runs.of(part).spread[0], baseline.of(part).spread[0]
    if ours is not None and theirs is not None and runs.sign * (theirs - ours) > 0:
        yield f"The baseline wins on the {part} rows."


def _scores(runs: Runs) -> str:
    def score(part: Runs) -> str:
        defined = len(part.values)
        some = f", {defined} of the runs" * (0 < defined < len(part.records))
        return f"{part.measure} {part.summary} ({part.counted}{some})"

    return f"{runs.label} {', '.join(score(runs.of(part)) for part in runs.parts)}"
