#!/usr/bin/env bash
# Makes .venv with the tested versions and the `dgtat` command. Does nothing if that is done.
# PYTHON chooses the interpreter (default: python3).
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

wanted="$PWD $(cat requirements.txt setup.py | cksum)"
if [[ -x .venv/bin/python && -f .venv/installed && "$(<.venv/installed)" == "$wanted" ]]; then
    exit 0
fi

if [[ ! -x .venv/bin/python ]]; then
    python="${PYTHON:-python3}"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || {
        echo "error: Python 3.10 or newer is needed. Name one with PYTHON=/path/to/python." >&2
        exit 1
    }
    "$python" -m venv .venv
fi

echo "Installing into $PWD/.venv; the first time takes a few minutes." >&2
install() { .venv/bin/python -m pip install --quiet --no-compile --disable-pip-version-check "$@"; }
if .venv/bin/python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    # Torch goes first, so that no other package picks a version of it.
    install "$(grep '^torch==' requirements.txt)"
    install --requirement requirements.txt
    install --no-deps --editable .
else # The pinned versions need Python 3.11, so setup.py's ranges decide.
    install --editable ".[dev,smiles,tune]"
fi
echo "$wanted" > .venv/installed
