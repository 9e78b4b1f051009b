"""``dgtat reproduce brec``, whose columns are categories of pairs, and whose runs are pairs."""

import argparse
import logging
from functools import partial

from graphgps_dgtat.cli.workers import in_parallel
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.brec import runner
from graphgps_dgtat.experiments.definition import chosen
from graphgps_dgtat.experiments.settings import Settings
from graphgps_dgtat.files import write_text
from graphgps_dgtat.results.brec import CATEGORIES
from graphgps_dgtat.results.store import Store

log = logging.getLogger(__name__)


def reproduce_brec(
    args: argparse.Namespace, overrides: Settings, store: Store, deadline: float
) -> int:
    """Run the pairs that ``reproduce``'s arguments ask for, and write the table."""
    if args.estimate or args.data_dir:
        raise InputError("brec has no --estimate, and takes dataset.dir in place of --data-dir.")
    if args.quick:
        overrides = {"optim.max_epoch": 3} | overrides
    models = runner.models(overrides, store.root)
    rows = chosen("row", args.row, list(runner.ROWS))
    columns = chosen("column", args.column, [category.label for category in CATEGORIES])
    wanted = [model for model in models if model.label in rows]
    for model in wanted if args.redo_stale else []:
        if model.is_stale():
            print(f"The runs of {model.label} are moved to {model.store.set_aside(model.cell)}")
    if not args.report:
        most = args.runs or (1 if args.quick else None)
        categories = [category for category in CATEGORIES if category.label in columns]
        in_parallel(partial(runner.work, wanted, categories, most, deadline), args.jobs)
    files = runner.files(models, overrides)
    for name, text in files.items():
        write_text(store.tables / name, text)
    print(f"\n{files['brec.md']}\n{', '.join(files)} are in {store.tables}")
    if stale := "; ".join(model.label for model in wanted if model.is_stale()):
        log.warning("Stale, as their code has changed: %s. --redo-stale trains them anew.", stale)
    return 0
