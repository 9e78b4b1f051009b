"""The choices of run/setup.sh, with a fake Python, pip, uname and nvidia-smi."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TORCH = re.search(r"^torch==(.+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)[1]
TOOLS = ("bash", "awk", "basename", "cat", "cksum", "cp", "dirname", "head", "mkdir", "rm", "sed")
#: Its pip finds PyPI's torch, the build in $AT_HAND, and unless $OFFLINE those of PyTorch's index.
PYTHON = """
echo "$*" >> calls
case "$*" in
    -) cat >> calls; exit ;;
    "-m venv"*) mkdir -p .venv/bin; cp "$0" .venv/bin/python; exit ;;
    *torch==*+*--index-url*) [[ -z "$OFFLINE" ]] || exit 1 ;;
    *torch==*+*) [[ "$*" == *"+$AT_HAND" ]] || exit 1 ;;
    *torch==*) ;;
    *) exit ;;
esac
[[ "$*" =~ torch=+([^ ]+) ]]
rm -rf .venv/lib
mkdir -p ".venv/lib/python3/site-packages/torch-${BASH_REMATCH[1]}.dist-info"
"""


class Clone:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        self.bin.mkdir()
        (folder / "run").mkdir()
        for name in ("run/setup.sh", "requirements.txt", "setup.py"):
            shutil.copy(ROOT / name, folder / name)
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.fake("python3", PYTHON)
        self.fake("uname", "echo Linux")

    def fake(self, name, script):
        (self.bin / name).write_text(f"#!/usr/bin/env bash\n{script}")
        (self.bin / name).chmod(0o755)

    def set_up(self, **env):
        """The build that ends up installed."""
        (calls := self.folder / "calls").write_text("")
        env = {"PATH": self.bin, "AT_HAND": "none", **env}
        self.done = subprocess.run(
            [self.folder / "run/setup.sh"], env=env, capture_output=True, text=True
        )
        self.calls = calls.read_text()
        found = next(self.folder.glob(".venv/lib/*/*/torch-*"), None)
        return found and (found.stem.removeprefix(f"torch-{TORCH}").lstrip("+") or "pypi")


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


@pytest.mark.parametrize(
    ("nvidia_smi", "build"),
    [
        ("echo 580.65.06, 9.0", "pypi"),
        ("echo 580.65.06, 12.0", "pypi"),
        ("echo 535.104.05, 8.0", "cu126"),
        ("echo 580.65.06, 7.0; echo 580.65.06, 8.6", "cu126"),
        ("echo 470.82.01, 7.5", "cpu"),
        ("echo No devices were found; exit 6", "cpu"),
    ],
)
def test_the_build_suits_the_gpu_and_is_then_checked(clone, nvidia_smi, build):
    clone.fake("nvidia-smi", nvidia_smi)
    assert clone.set_up() == build and clone.done.returncode == 0
    assert clone.calls.count("unusable_gpu()") == 1


def test_without_a_gpu_it_is_the_cpu_build_with_bytecode(clone):
    assert clone.set_up() == "cpu" and clone.done.returncode == 0
    assert "--index-url https://download.pytorch.org/whl/cpu" in clone.calls
    assert "compileall" in clone.calls


def test_a_build_that_pip_has_at_hand_needs_no_other_index(clone):
    assert clone.set_up(AT_HAND="cpu") == "cpu" and "--index-url" not in clone.calls


def test_macos_has_one_build(clone):
    clone.fake("uname", "echo Darwin")
    assert clone.set_up() == clone.set_up(TORCH_BUILD="cpu") == "pypi" and not clone.calls


def test_a_choice_stays_until_another_is_made(clone):
    assert clone.set_up(TORCH_BUILD="cu126") == "cu126"
    assert clone.set_up() == clone.set_up(TORCH_BUILD="cu126") == "cu126" and not clone.calls
    with (clone.folder / "setup.py").open("a") as file:
        file.write("# changed\n")
    assert clone.set_up() == "cu126" and "--requirement" in clone.calls
    assert clone.set_up(TORCH_BUILD="pypi") == "pypi"
    assert clone.set_up(TORCH_BUILD="auto") == "cpu"


def test_only_a_build_that_was_not_asked_for_is_replaced_when_out_of_reach(clone):
    assert clone.set_up(OFFLINE="1", TORCH_BUILD="cpu") is None and clone.done.returncode == 1
    assert clone.set_up(OFFLINE="1") == "pypi" and "out of reach" in clone.done.stderr


def test_an_unknown_build_is_refused(clone):
    assert clone.set_up(TORCH_BUILD="12.6") is None and "such as cu126" in clone.done.stderr


def test_no_torch_installs_whose_weights_only_is_known_to_be_unsafe():
    floor = re.search(r'"torch>=(\d+)\.(\d+)', (ROOT / "setup.py").read_text()).groups()
    assert tuple(map(int, floor)) >= (2, 10)
