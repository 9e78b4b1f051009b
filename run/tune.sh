#!/usr/bin/env bash
# Sets up and tunes configs at one budget: FOLDER CONFIG ... [-- options of dgtat tune].
# The winner for configs/gcn/cora.yaml goes to FOLDER/gcn/cora.yaml; one that exists is skipped.
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
folder="${1:?usage: run/tune.sh FOLDER CONFIG ... [-- options]}"
shift
configs=()
while (($#)) && [[ "$1" != -- ]]; do
    configs+=("$1")
    shift
done
"$root/run/setup.sh"
for config in "${configs[@]}"; do
    out="$folder/$(basename "$(dirname "$config")")/$(basename "$config")"
    if [[ -e "$out" ]]; then
        echo "Skipping $config: $out exists."
    else
        "$root/.venv/bin/python" "$root/main.py" tune "$config" --out "$out" "${@:2}"
    fi
done
