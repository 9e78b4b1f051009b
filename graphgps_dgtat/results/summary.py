"""Finished runs as lines of the log. Each score comes with the rows that it counts."""

from collections.abc import Sequence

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
    memory = max(record["peak_memory"] for record in records)
    return (
        f"{runs.model} on {runs.data}, {count} run{'s' * (count > 1)}, "
        f"scored at the best validation epoch\n"
        f"  {_scores(runs)}\n"
        f"  {runs.parameters} parameters, {runs.mean_of('seconds'):.1f} s a run, "
        f"{runs.mean_of('seconds_per_epoch'):.3g} s a training epoch, "
        f"{memory / 1e9:.2f} GB at the peak"
    )


def _scores(runs: Runs) -> str:
    def score(part: Runs) -> str:
        defined = len(part.values)
        some = f", {defined} of the runs" * (0 < defined < len(part.records))
        return f"{part.measure} {part.summary} ({part.counted}{some})"

    return f"{runs.label} {', '.join(score(runs.of(part)) for part in runs.parts)}"
