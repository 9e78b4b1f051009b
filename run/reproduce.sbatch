#!/usr/bin/env bash
# One experiment as a Slurm array, whose tasks share out its runs. After run/setup.sh, from the
# repository's root: sbatch [--array=1-40] [--gpus=1] run/reproduce.sbatch NAME [key value ...].
# Submit it again to resume.
#SBATCH --job-name=dgtat
#SBATCH --array=1-8
#SBATCH --cpus-per-task=2
#SBATCH --mem=16G
#SBATCH --time=12:00:00
#SBATCH --signal=B:TERM@300
set -euo pipefail
exec .venv/bin/python main.py reproduce "$@" --no-estimate
