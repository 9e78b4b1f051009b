"""The tables of config keys in docs/, written from the schema.

After changing a key, run ``python -m graphgps_dgtat.runner.reference`` in the checkout.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from graphgps_dgtat.config.key import Key
from graphgps_dgtat.config.values import show
from graphgps_dgtat.files import write_text
from graphgps_dgtat.graphgym import registry, schema, upstream

#: The keys that name a registered part, and its kind.
_KINDS = {
    **{"dataset.node_encoder_name": "node_encoder", "dataset.edge_encoder_name": "edge_encoder"},
    **{"gnn.layer_type": "layer", "gnn.head": "head", "gnn.act": "act", "dgtat.sampler": "sampler"},
    **{"model.graph_pooling": "pooling", "model.loss_fun": "loss", "train.mode": "train"},
    **{"optim.optimizer": "optimizer", "optim.scheduler": "scheduler"},
}
_GENERATED = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- end generated -->)", re.DOTALL)


def key_tables() -> str:
    """One table for each section of the keys that take effect."""
    sections: dict[str, list[str]] = defaultdict(list)
    for name, key in schema.IMPLEMENTED.items():
        section = ".".join(name.split(".")[:-1][: 2 if name.startswith("dgtat.") else 1])
        sections[section].append(_row(f"`{name}`", _code([key.default]), _values(name), key.help))
    return "".join(
        f"\n### {f'`{section}`' if section else 'Top level'}\n\n"
        f"| Key | Default | Values | Meaning |\n|---|---|---|---|\n{''.join(rows)}"
        for section, rows in sorted(sections.items())
    )


def support_table() -> str:
    """What becomes of each key of GraphGym, GraphGPS and GRIT."""
    theirs = {name for name in schema.IMPLEMENTED if not name.startswith("dgtat.")}
    idle = {name for name in theirs if schema.KEYS[name].help.startswith("No effect")}
    rows = [
        _row("Takes effect; [configs](configs.md) lists the values", _grouped(theirs - idle)),
        _row("No effect; [configs](configs.md) says why", _grouped(idle)),
    ]
    for reason, defaults in upstream.NO_EFFECT.items():
        if names := defaults.keys() - schema.IMPLEMENTED.keys():
            rows.append(_row(f"No effect. {reason}", _grouped(names)))
    fixed = [f"`{name}: {show(schema.KEYS[name].default)}`" for name in sorted(schema.REFUSED)]
    rows.append(_row("Refused at any value but this one", ", ".join(fixed)))
    return f"\n| Treatment | Keys |\n|---|---|\n{''.join(rows)}"


PAGES: dict[str, Callable[[], str]] = {"configs.md": key_tables, "porting.md": support_table}


def refreshed(page: Path) -> str:
    """The text of a page with its generated part brought up to date."""
    before, after = _GENERATED.split(page.read_text(encoding="utf-8"))
    return f"{before}{PAGES[page.name]()}\n{after}"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def _code(values: Iterable[object]) -> str:
    return ", ".join(f"`{show(value)}`" for value in values)


def _values(name: str) -> str:
    key: Key = schema.KEYS[name]
    if name == "model.type":
        return _code(schema.MODELS)
    if kind := _KINDS.get(name):
        ours = (entry for entry in registry.table(kind) if str(entry).startswith(registry.PREFIX))
        return _code(entry.removeprefix(f"{registry.PREFIX}_") for entry in ours) + ", or your own"
    if key.choices is not None:
        return _code(key.choices)
    if key.minimum is not None and key.maximum is not None:
        return f"{key.minimum} to {key.maximum}"
    if key.minimum is not None:
        return f"≥ {key.minimum}"
    return "" if key.maximum is None else f"≤ {key.maximum}"


def _grouped(names: Iterable[str]) -> str:
    """Dotted names, with those of one section joined as ``gt.{layers, n_heads}``."""
    sections: dict[str, list[str]] = defaultdict(list)
    for name in sorted(names):
        section, dot, rest = name.partition(".")
        sections[section + dot if dot else ""].append(rest or name)
    return ", ".join(
        f"`{section}{{{', '.join(rests)}}}`"
        if section and len(rests) > 1
        else _code(section + rest for rest in rests)
        for section, rests in sorted(sections.items())
    )


if __name__ == "__main__":
    for _page in (Path("docs", name) for name in PAGES):
        write_text(_page, refreshed(_page))
