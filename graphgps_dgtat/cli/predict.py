"""``dgtat predict``: a table of a saved run's answers."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.tables import as_csv
from graphgps_dgtat.runner.predict import Predictions, open_for_prediction, predict

log = logging.getLogger(__name__)


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dgtat predict",
        description="Write a saved model's prediction for every node or graph, as CSV.",
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a results folder, or one seed's folder")
    add("--data", metavar="PATH", help="a new folder or NPZ file (default: the training data)")
    add("--out", type=Path, metavar="FILE", help="default: predictions.csv, in the seed's folder")
    add("--overwrite", action="store_true", help="replace the file if it exists")
    add("overrides", nargs="*", metavar="key value", help="for the saved config")
    args = parser.parse_intermixed_args(argv)

    run = open_for_prediction(args.run, args.data, args.overrides)
    suffix = f"-{Path(args.data).resolve().stem}" if args.data else ""
    out = args.out or run.folder / f"predictions{suffix}.csv"
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out {out} must name a file that ends in .csv.")
    check_free(out, args.overwrite)

    predictions = predict(run)
    write_text(out, as_csv(predictions.table()))
    _log_scores(predictions)
    log.info("Wrote %s predictions to %s", f"{len(predictions.output):,}", out)
    return 0


def _log_scores(predictions: Predictions) -> None:
    metric = predictions.objective.metric
    for part in ("val", "test") if predictions.parts else (None,):
        if (value := predictions.scores(part)[metric]) is not None:
            log.info("%s %s: %.5f", part or "Labelled rows,", metric, value)
