#!/usr/bin/env bash
# Writes the tables and plots in records/experiments/tables from the records beside them.
set -euo pipefail
cd "$(dirname "$0")/.."
for file in configs/experiments/*.yaml; do
    .venv/bin/python main.py reproduce "$(basename "$file" .yaml)" --report out_dir records | tail -n 1
done
