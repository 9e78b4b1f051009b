"""``dgtat predict``: a table of a saved run's answers."""

import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from graphgps_dgtat.cli.outputs import check_free
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.tables import as_csv
from graphgps_dgtat.runner.ensemble import average
from graphgps_dgtat.runner.predict import (
    embedding_table,
    links,
    open_for_prediction,
    predict,
)
from graphgps_dgtat.runner.predictions import Predictions
from graphgps_dgtat.runner.saved import SavedRun

log = logging.getLogger(__name__)

#: The parts whose scores are printed. No training row is in any of them.
_SCORED = {
    "val": "validation rows, which chose the epoch",
    "test": "test rows",
    "new val": "rows that the run has not seen, and that the data marks val",
    "new test": "rows that the run has not seen, and that the data marks test",
    "new": "labelled rows that the run has not seen",
}


def run(args: Namespace) -> None:
    saved = open_for_prediction(args.run, args.data, args.overrides, unfinished=args.unfinished)
    suffix = f"-{Path(args.data).resolve().stem}" if args.data else ""
    suffix += f"-{args.pairs.stem}" if args.pairs else ""
    folder = saved.folder.parent if args.average else saved.folder
    out = args.out or folder / f"predictions{suffix}.csv"
    check_free(out, args.overwrite, ".csv")
    if args.embeddings:
        check_free(args.embeddings, args.overwrite, ".csv", option="--embeddings")
    if args.embeddings and args.embeddings.resolve() == out.resolve():
        raise InputError(f"The predictions go to {out}. Choose another --embeddings.")

    if saved.data["task"] == "link_pred":
        _write_links(saved, args, out)
        return
    if args.pairs or args.top is not None:
        raise InputError(
            "--pairs and --top need a model of links: train configs/dgtat/links.yaml. For the "
            "labels of new edges, add them to the table of edges, and give that to --data."
        )
    dataset = saved.dataset()
    if args.embeddings:
        vectors = embedding_table(saved, dataset)
        write_text(args.embeddings, as_csv(vectors))
        log.info("Wrote the embeddings of %s to %s", saved.folder, args.embeddings)
    predictions = average(saved.seeds(), dataset) if args.average else predict(saved, dataset)
    write_text(out, as_csv(table := predictions.table()))
    _log_scores(predictions)
    log.info("Wrote %s predictions to %s", f"{len(table) - 1:,}", out)


def _write_links(saved: SavedRun, args: Namespace, out: Path) -> None:
    if args.embeddings:
        raise InputError("A model of links scores pairs, and has no embeddings to write.")
    if (count := 10 if args.top is None else args.top) < 1:
        raise InputError(f"--top must be at least 1, not {count}.")
    expected = links(saved.seeds() if args.average else [saved])
    table = expected.of_file(args.pairs) if args.pairs else expected.top(count)
    write_text(out, as_csv(table))
    log.info("Wrote %s pairs to %s", f"{len(table) - 1:,}", out)


def _log_scores(predictions: Predictions) -> None:
    objective = replace(predictions.objective, only_deciding=True)  # others would import SciPy
    predictions, metric = replace(predictions, objective=objective), objective.metric
    for part, rows in _SCORED.items():
        count = len(predictions.labelled(part))
        if count and (value := predictions.scores(part)[metric]) is not None:
            log.info("%s %s: %.5f, on %s %s", part, metric, value, f"{count:,}", rows)
