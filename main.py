"""Train from a config: ``python main.py --cfg FILE [--repeat N] [key value ...]``."""

import sys

from graphgps_dgtat.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
