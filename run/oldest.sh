#!/usr/bin/env bash
# Runs the tests on Python 3.10, with each dependency at the lowest version that setup.py allows.
# Arguments go to pytest. PYTHON names the interpreter, and VENV the folder (default: .venv-oldest).
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv="${VENV:-.venv-oldest}"
floors="$(sed -nE '/install_requires/,/^ *\],/ s/^ *"([^>]+)>=([0-9.]+).*/\1==\2/p' setup.py)"
if [[ ! -x "$venv/bin/python" ]]; then
    python="${PYTHON:-python3.10}"
    "$python" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 10))' || {
        echo "error: Python 3.10 is needed. Name it with PYTHON=/path/to/python." >&2
        exit 1
    }
    "$python" -m venv "$venv"
fi
"$venv/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check \
    $floors --editable ".[smiles,tune]" pytest pytest-xdist
exec "$venv/bin/python" -m pytest "$@"
