#!/usr/bin/env bash
# Sets up and runs one experiment: NAME [--quick] [--jobs N] [key value ...].
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
"$root/run/setup.sh"
exec "$root/.venv/bin/python" "$root/main.py" reproduce "$@"
