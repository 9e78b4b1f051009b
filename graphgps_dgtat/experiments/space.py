"""A search space: which keys are tried with which values, and at what budget."""

from dataclasses import dataclass
from pathlib import Path

from graphgps_dgtat.config.values import show, suggest
from graphgps_dgtat.config.yaml_file import Entry
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.experiments.sections import Section
from graphgps_dgtat.experiments.settings import Settings, checked, of_file, resolve
from graphgps_dgtat.graphgym import schema
from graphgps_dgtat.runner.identity import LOCAL

#: Choosing among these would pick the luckiest seed, or the easiest data, split or score.
_NEVER_TUNED = (
    *("seed", "run_multiple_splits", "dgtat.rotate_splits", "metric_best", "model.type"),
    *("dataset.format", "dataset.name", "dataset.task", "dataset.task_type", "dgtat.table"),
    *("dataset.split", "dataset.split_mode", "dataset.split_index", *LOCAL),
)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    whole: bool


#: A range of numbers, or the text of each choice.
Values = Range | tuple[str, ...]


@dataclass(frozen=True)
class Search:
    """A space, applied to one config."""

    space: str
    #: What all trials share.
    settings: Settings
    choose: dict[str, Values]
    trials: int
    #: Seeds of each trial, which with ``dgtat.rotate_splits`` are splits too.
    runs: int
    #: Whether the first trial is ``settings`` as they stand.
    start_from_config: bool


def read_search(space: str, config: Path | None, overrides: Settings) -> Search:
    """The file ``space`` for the model of ``config``. An overridden key is held, not searched."""
    file = Section.of_file(space, "search")
    file.allow("trials", "runs", "start_from_config", "keep", "set", "groups")
    file.require("trials", "groups")
    settings = of_file(config)
    if keep := file.value("keep", []):
        _check_sections(file, keep)
        settings = {name: value for name, value in settings.items() if _among(name, keep)}
    settings |= file.settings("set") | overrides
    model = resolve(settings).model.type
    choose: dict[str, Values] = {}
    for _, group in file.sections("groups"):
        group.allow("models", "choose")
        keys = group.section("choose")
        values = {name: _values(keys, name) for name in keys.members if name not in overrides}
        models = group.value("models", [model])
        for name in models:
            if name not in (model, *schema.MODELS) and (hint := suggest(name, schema.MODELS)):
                raise InputError(f"{group.place}: models lists {name}, which is unknown.{hint}")
        if model in models:
            choose |= values
    if not choose:
        raise InputError(
            f"{file.place} leaves nothing to choose for model.type {model}. "
            "Add it to a group's models, or use another space."
        )
    return Search(
        Path(space).stem,
        settings,
        choose,
        file.value("trials", 1, minimum=1),
        file.value("runs", 1, minimum=1),
        file.value("start_from_config", False),
    )


def _among(name: str, sections: list[str] | tuple[str, ...]) -> bool:
    return any(f"{name}.".startswith(f"{section}.") for section in sections)


def _check_sections(file: Section, keep: list[str]) -> None:
    for section in keep:
        if not any(_among(name, [section]) for name in schema.KEYS):
            hint = suggest(section, schema.KEYS)
            raise InputError(f"{file.place}: keep lists {section}, which is no config key.{hint}")


def _values(keys: Section, name: str) -> Values:
    if _among(name, _NEVER_TUNED):
        raise InputError(
            f"{keys.place}: {name} cannot be tuned, as trials must be judged on equal terms. "
            "Remove it."
        )
    member = keys.members[name]
    if isinstance(member, Entry):
        if not isinstance(member.text, list) or not member.text:
            raise InputError(f"{member.place}: {name} needs a list, or {{low: …, high: …}}.")
        for text in member.text:
            checked(Entry(name, text, member.place))
        return tuple(dict.fromkeys(map(show, member.text)))
    ends = keys.section(name)
    ends.allow("low", "high", "log")
    ends.require("low", "high")
    low, high, log = ends.value("low", 0.0), ends.value("high", 0.0), ends.value("log", False)
    if low >= high or (log and low <= 0):
        raise InputError(f"{ends.place}: low must be below high, and above 0 with log.")
    for end in (low, high):
        checked(Entry(name, str(end), ends.place))
    key = schema.KEYS.get(name)
    return Range(low, high, log, whole=key is not None and (key.kind or type(key.default)) is int)
