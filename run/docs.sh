#!/usr/bin/env bash
# Writes the tables and plots in records/experiments/tables from the records beside them.
set -euo pipefail
cd "$(dirname "$0")/.."
exec .venv/bin/python main.py reproduce all --report out_dir records >/dev/null
