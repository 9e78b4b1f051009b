#!/usr/bin/env bash
# Sets up and trains: run/quickstart.sh [CONFIG [--repeat N] [key value ...]]. Default: the demo.
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
"$root/run/setup.sh"
exec "$root/.venv/bin/python" "$root/main.py" --cfg "${1:-configs/dgtat/demo.yaml}" "${@:2}"
