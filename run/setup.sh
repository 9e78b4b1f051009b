#!/usr/bin/env bash
# Makes .venv with the tested versions and the `dgtat` command. Does nothing if that is done.
# PYTHON chooses the interpreter (default: python3), and TORCH_BUILD the build of torch:
#   auto              the one that suits this machine's GPU and driver; cpu if it has no GPU
#   cpu, cu126, ...   that build, from https://download.pytorch.org/whl unless pip has it at hand
#   pypi              the one on PyPI, which on Linux is for CUDA 13 and takes several gigabytes
# Without TORCH_BUILD, a build that is installed stays, and a new .venv gets auto.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

fail() { echo "error: $*" >&2; exit 1; }
install() { .venv/bin/python -m pip install --quiet --no-compile --disable-pip-version-check "$@"; }

suitable_build() {
    [[ "$(uname -s)" == Linux ]] || { echo pypi; return; }
    local gpus
    gpus="$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null)" ||
        gpus=""
    # CUDA 13 needs driver 580 and compute capability 7.5 in every GPU; CUDA 12 needs driver 525.
    awk -F', ' '$1 + 0 < 525 { none = 1 } $1 + 0 < 580 || $2 + 0 < 7.5 { old = 1 }
        END { print (none ? "cpu" : old ? "cu126" : "pypi") }' <<< "$gpus"
}

installed_build() {
    local folder
    for folder in .venv/lib/*/site-packages/torch-*.dist-info; do
        [[ -d "$folder" ]] || continue
        folder="$(basename "$folder" .dist-info)"
        if [[ "$folder" == *+* ]]; then echo "${folder#*+}"; else echo pypi; fi
    done | head -n 1
}

install_torch() { # VERSION BUILD
    if [[ "$2" == pypi ]]; then
        install "torch===$1" # with ==, any build of that version would do
    else
        install "torch==$1+$2" 2>/dev/null ||
            install "torch==$1+$2" --retries 1 --index-url "https://download.pytorch.org/whl/$2"
    fi
}

asked="${TORCH_BUILD:-}" have="$(installed_build)"
[[ "$asked" =~ ^(auto|pypi|cpu|cu[0-9]+|rocm[0-9.]+)?$ ]] ||
    fail "TORCH_BUILD must be auto, cpu, pypi, or a CUDA version such as cu126, not $asked."
build="${asked:-${have:-auto}}"
[[ "$build" != auto ]] || build="$(suitable_build)"
[[ "$build $(uname -s)" != "cpu Darwin" ]] || build=pypi # which is the only build for macOS

wanted="$PWD $(cat requirements.txt setup.py run/setup.sh | cksum)"
if [[ -x .venv/bin/python && "$build" == "$have" && -f .venv/installed ]]; then
    [[ "$(<.venv/installed)" != "$wanted" ]] || exit 0
fi

if [[ ! -x .venv/bin/python ]]; then
    python="${PYTHON:-python3}"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "Python 3.10 or newer is needed. Name one with PYTHON=/path/to/python."
    "$python" -m venv .venv
fi

echo "Installing into $PWD/.venv, with torch's $build build (TORCH_BUILD chooses another)." >&2
echo "The first time takes a few minutes." >&2
rm -f .venv/installed
# Torch goes first, so that no other package chooses a version of it.
version="$(sed -n 's/^torch==//p' requirements.txt)"
if ! install_torch "$version" "$build"; then
    [[ "${asked:-auto}" == auto ]] || fail "The $build build of torch $version was not installed."
    echo "warning: The $build build is out of reach, so pip takes the build that it finds." >&2
    install "torch==$version"
fi
if .venv/bin/python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    install --requirement requirements.txt
    install --no-deps --editable .
else # The other pinned versions need Python 3.11, so setup.py's ranges decide.
    install --editable ".[dev,smiles,tune]"
fi
# Bytecode halves the start-up time. Pip would compile on one core, and the packages' tests too.
# Some packages ship files for other versions of Python, which fail to compile and are never read.
.venv/bin/python -m compileall -qq -j 0 -x '/tests?/' .venv/lib graphgps_dgtat 2>/dev/null || true
echo "$wanted" > .venv/installed

if command -v nvidia-smi > /dev/null; then
    .venv/bin/python - >&2 << 'PYTHON'
import torch
from graphgps_dgtat.runner.machine import unusable_gpu

if torch.cuda.is_available():
    torch.cuda.init()  # which warns if this build has no kernels for the GPU
elif problem := unusable_gpu():
    print("warning:", problem)
PYTHON
fi
