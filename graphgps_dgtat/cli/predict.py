"""``dgtat predict``: a table of a saved run's answers."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.tables import as_csv
from graphgps_dgtat.runner.predict import (
    Predictions,
    average,
    embedding_table,
    open_for_prediction,
    predict,
)

log = logging.getLogger(__name__)

#: The parts whose scores are printed. No training row is in any of them.
_SCORED = {
    "val": "validation rows, which chose the epoch",
    "test": "test rows",
    "new val": "rows that the run has not seen, and that the data marks val",
    "new test": "rows that the run has not seen, and that the data marks test",
    "new": "labelled rows that the run has not seen",
}


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dgtat predict",
        description="Write a saved model's prediction for every node or graph, as CSV.",
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a results folder, or one seed's folder")
    add("--data", metavar="PATH", help="a new folder or file (default: the training data)")
    add("--out", type=Path, metavar="FILE", help="default: predictions.csv, in the seed's folder")
    add("--embeddings", type=Path, metavar="FILE", help="also write each row's embedding, as CSV")
    add("--average", action="store_true", help="average over all seeds (default: take the first)")
    add("--unfinished", action="store_true", help="accept a run that was stopped, or diverged")
    add("--overwrite", action="store_true", help="replace the files if they exist")
    add("overrides", nargs="*", metavar="key value", help="for the saved config")
    args = parser.parse_intermixed_args(argv)

    run = open_for_prediction(args.run, args.data, args.overrides, unfinished=args.unfinished)
    suffix = f"-{Path(args.data).resolve().stem}" if args.data else ""
    out = (
        args.out or (run.folder.parent if args.average else run.folder) / f"predictions{suffix}.csv"
    )
    for option, path in {"--out": out, "--embeddings": args.embeddings}.items():
        if path is not None:
            if path.suffix.lower() != ".csv":
                raise InputError(f"{option} {path} must name a file that ends in .csv.")
            check_free(path, args.overwrite, option)
    if args.embeddings and args.embeddings.resolve() == out.resolve():
        raise InputError(f"The predictions go to {out}. Choose another --embeddings.")

    dataset = run.dataset()
    if args.embeddings:
        vectors = embedding_table(run, dataset)
        write_text(args.embeddings, as_csv(vectors))
        log.info("Wrote the embeddings of %s to %s", run.folder, args.embeddings)
    predictions = average(run.seeds(), dataset) if args.average else predict(run, dataset)
    write_text(out, as_csv(predictions.table()))
    _log_scores(predictions)
    log.info("Wrote %s predictions to %s", f"{len(predictions.output):,}", out)
    return 0


def _log_scores(predictions: Predictions) -> None:
    metric = predictions.objective.metric
    for part, rows in _SCORED.items():
        count = len(predictions.labelled(part))
        if count and (value := predictions.scores(part)[metric]) is not None:
            log.info("%s %s: %.5f, on %s %s", part, metric, value, f"{count:,}", rows)
