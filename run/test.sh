#!/usr/bin/env bash
# Sets up and runs the tests; arguments go to pytest. DGTAT_DATA adds the tests on public data.
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
"$root/run/setup.sh"
cd "$root"
exec .venv/bin/python -m pytest "$@"
