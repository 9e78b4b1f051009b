#!/usr/bin/env bash
# Runs the CUDA tests and benchmarks, and writes their records to OUT (default: results/gpu).
# WHEELS names a folder to install from without a network: see docs/speed.md.
# Pubmed and ZINC are timed too if DGTAT_DATA is set. Arguments go to each benchmark.
set -euo pipefail
[[ -z "${WHEELS:-}" ]] || export PIP_NO_INDEX=1 PIP_FIND_LINKS="$(cd "$WHEELS" && pwd)"
cd "$(dirname "${BASH_SOURCE[0]}")/.."
run/setup.sh
out="${OUT:-results/gpu}"

.venv/bin/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("error: torch sees no GPU.")'
failed=0
bench() { .venv/bin/python main.py bench "$@" accelerator cuda || failed=1; }
.venv/bin/python -m pytest tests/devices -m cuda --junit-xml "$out/tests.xml" || failed=1
bench scale --models dgtat gatv2 --seconds 1 --out "$out/scale.csv" "$@"
bench scale --models dgtat --seconds 1 --out "$out/scale-compiled.csv" "$@" dgtat.train.compile true
if [[ -n "${DGTAT_DATA:-}" ]]; then
    bench epoch --data pubmed zinc --seconds 2 --out "$out/epoch.csv" "$@"
    bench epoch --data pubmed zinc --models dgtat --seconds 2 --out "$out/epoch-compiled.csv" "$@" \
        dgtat.train.compile true
fi
exit "$failed"
