#!/usr/bin/env bash
# Sets up and trains each shipped config whose data is at hand for one epoch: [CONFIG ...].
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
"$root/run/setup.sh"
exec "$root/.venv/bin/python" "$root/main.py" smoke "$@"
