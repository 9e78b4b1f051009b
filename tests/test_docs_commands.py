"""Every ``dgtat`` and ``main.py`` command in the docs, through the real command line.

A command runs to its end, cut to two epochs, unless it asks for data that is public or large. Then
it is stopped, by when its arguments and its configs have been checked.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from graphgps_dgtat.cli import reproduce
from graphgps_dgtat.cli.main import COMMANDS, main
from graphgps_dgtat.data.benchmarks import benchmark
from graphgps_dgtat.experiments import runner
from graphgps_dgtat.experiments.bench import jobs
from graphgps_dgtat.experiments.settings import resolve
from graphgps_dgtat.graphgym.loaders import datasets, own_data
from graphgps_dgtat.runner import config
from graphgps_dgtat.runner.pipeline import train_from_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
#: The docs' names for a user's folder of tables, and for configs in a GraphGPS checkout.
OWN_FOLDERS = ("FOLDER", "my-graph")
THEIR_CONFIG = re.compile(r".*configs/GPS/.*\.yaml")
#: Of a flag that is given twice, both values are checked and the last counts.
BRIEF = {"reproduce": "--jobs 1 --runs 1", "tune": "--jobs 1 --runs 1 --trials 2"}


class NeedsData(BaseException):
    """Not an ``Exception``, which a command that outlives its failed runs would swallow."""


def arguments(line):
    """What a line of shell passes to the program, or None if it calls another."""
    if not re.search(r"(^\s*|/)dgtat |\bmain\.py ", line.partition("#")[0]):
        return None
    line = line.replace("$(mktemp -u)", "/scratch").replace("[key value ...]", "")
    words = shlex.split(re.sub(r"\[(--[^]]*)\]", r"\1", line), comments=True)
    start = next(at for at, word in enumerate(words) if Path(word).name in ("dgtat", "main.py"))
    return words[start + 1 :]


def scripts(text):
    """The commands of each fenced block, which may build on each other, and each inline one."""
    for language, block in FENCED.findall(text):
        lines = block.replace("\\\n", " ").splitlines() if language in ("", "sh", "bash") else []
        if commands := tuple(line for line in lines if arguments(line) is not None):
            yield commands
    for span in re.findall(r"`([^`]+)`", FENCED.sub("", text)):
        span = " ".join(span.split())
        # A table with the heading "dgtat --cfg configs/…" holds the rest of each command.
        if re.match(r"(?!configs/)\w+/[\w-]+\.yaml", span) and "`dgtat --cfg configs/…`" in text:
            span = f"dgtat --cfg configs/{span}"
        words = arguments(span)
        if words and "…" not in span and not (len(words) == 1 and words[0] in COMMANDS):
            yield (span,)


#: Each distinct script, and a page that has it.
SCRIPTS = {
    script: page.name for page in PAGES for script in scripts(page.read_text(encoding="utf-8"))
}


def is_small(cfg):
    generated = cfg.dataset.format == "Generated" and cfg.dataset.name in datasets._SMALL_GRAPHS
    return generated or cfg.dataset.format in own_data.FORMATS


@pytest.fixture(autouse=True)
def brief_and_offline(example_modules, monkeypatch):
    derive, load, plan = config._resolve, datasets.load_dataset, reproduce.plan

    def two_epochs(cfg):
        derive(cfg)
        cfg.optim.max_epoch = min(cfg.optim.max_epoch, 2)

    def load_if_small(cfg, *schema):
        if not is_small(cfg):
            raise NeedsData
        return load(cfg, *schema)

    def needs_data(*_):
        raise NeedsData

    def plan_if_small(cells, *args, **options):
        if not all(is_small(resolve(cell.settings)) for cell in cells):
            raise NeedsData
        return plan(cells, *args, **options)

    monkeypatch.setattr(config, "_resolve", two_epochs)
    monkeypatch.setattr(datasets, "at_hand", is_small)
    monkeypatch.setattr(datasets, "load_dataset", load_if_small)
    monkeypatch.setattr(runner, "read_pairs", needs_data)
    monkeypatch.setattr(jobs, "_Jobs", needs_data)  # minutes of new processes: see test_bench.py
    monkeypatch.setattr(reproduce, "plan", plan_if_small)
    monkeypatch.setattr(reproduce, "_PLOTS", ())  # slow, and drawn in test_reproduce.py
    monkeypatch.setattr(benchmark, "download", lambda *_: pytest.fail("a download was started"))


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    settings = ["optim.max_epoch", 2, "num_threads", 1, "out_dir", tmp_path_factory.mktemp("run")]
    return train_from_file("configs/dgtat/own.yaml", settings)


def provide(words, finished_run):
    """Make the files that the reader is taken to have."""
    reads_runs = {"predict", "explain", "compare"} & set(words)
    for word in (word.rpartition("=")[2] for word in words):  # compare takes ROW=RUN
        if Path(word).exists():
            continue
        if word in OWN_FOLDERS:
            shutil.copytree(ROOT / "configs/example", word)
        elif word == "shop":
            Path(word).mkdir()
            rows = "".join(f"c{i},{i % 2},Name {i},2020-01-01,{i}.5\n" for i in range(30))
            Path("shop/nodes.csv").write_text(f"customer,churned,name,joined,spent\n{rows}")
            Path("shop/edges.csv").write_text("source,target\nc0,c1\nc1,c2\n")
        elif word in ("molecules.csv", "candidates.csv"):
            pytest.importorskip("rdkit")
            table = (ROOT / "configs/example-molecules.csv").read_text()
            Path(word).write_text(table.replace("label", "logd"))
        elif word == "links.txt":
            Path(word).write_text("".join(f"{i} {i + 1}\n" for i in range(30)))
            Path("labels.txt").write_text("".join(f"{i} {i % 2}\n" for i in range(30)))
        elif THEIR_CONFIG.fullmatch(word):
            Path(word).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "configs/gps/zinc.yaml", word)
        elif reads_runs and re.fullmatch(r"RUN|results/[\w-]+", word):
            shutil.copytree(finished_run, word)


def outcome(line, finished_run):
    """The exit code, or "checked" if the command got as far as asking for its data."""
    words = arguments(line)
    provide(words, finished_run)
    for command in BRIEF.keys() & set(words):
        words += BRIEF[command].split()
    try:
        return main(words)
    except NeedsData:
        return "checked"
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    "script", SCRIPTS, ids=lambda script: f"{SCRIPTS[script]}: {' '.join(arguments(script[0]))}"
)
def test_the_commands_work(script, finished_run, capsys):
    for line in script:
        if "tune" in arguments(line):
            pytest.importorskip("optuna")
        result = outcome(line, finished_run)
        assert result in (0, "checked"), f"{line}\n{capsys.readouterr().err}"
        promised = re.findall(r"results/[\w/-]+\.\w+", line.partition("#")[2])
        assert result == "checked" or all(Path(path).is_file() for path in promised), line


def test_commands_are_found_in_blocks_in_text_and_in_tables():
    text = (
        "Use `dgtat predict`, `dgtat bench\nscale` or `dgtat.k`.\n"
        "```sh\ncd x  # dgtat --cfg no\ntorchrun --a main.py --cfg a \\\n  b '[c, d]'  # e\n```\n"
        "```yaml\ndgtat : 1\n```\n| `dgtat --cfg configs/…` |\n| `gcn/csl.yaml seed 1` |\n"
    )
    assert [list(map(arguments, script)) for script in scripts(text)] == [
        [["--cfg", "a", "b", "[c, d]"]],
        [["bench", "scale"]],
        [["--cfg", "configs/gcn/csl.yaml", "seed", "1"]],
    ]
    assert {"README.md", "comparisons.md", "speed.md"} <= set(SCRIPTS.values())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dgtat --cfg configs/dgtat/cora.yaml", "checked"),
        ("dgtat --cfg configs/dgtat/cora.yaml gt.n_heads 1000", 1),
        ("dgtat --cfg configs/dgtat/cora.yaml --repeats 3", 2),
        ("dgtat bench scale gt.layer 2", 1),
        ("dgtat reproduce csl --row absent", 1),
        ("dgtat tune configs/dgtat/cora.yaml --out a.yaml --space absent", 1),
    ],
)
def test_a_wrong_command_fails_before_it_asks_for_data(line, expected, finished_run):
    assert outcome(line, finished_run) == expected
