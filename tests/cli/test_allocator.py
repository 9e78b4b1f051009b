import os
import platform
import subprocess
import sys

import pytest

#: Prints whether 64 MB stayed with the process after they were freed.
PROGRAM = """
import contextlib, io, sys, psutil
from graphgps_dgtat.cli.main import main
sys.argv[1:] = ["--help"]
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
    {}
before = psutil.Process().memory_info().rss
bytes([1]) * (64 << 20)
print(psutil.Process().memory_info().rss - before > 32 << 20)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is set")
@pytest.mark.parametrize(
    ("call", "variables", "kept"),
    [("main()", {}, True), ("pass", {}, False), ("main()", {"MALLOC_MMAP_MAX_": "99"}, False)],
)
def test_only_the_command_keeps_freed_memory(call, variables, kept, pytestconfig):
    env = {key: value for key, value in os.environ.items() if "MALLOC" not in key} | variables
    command = [sys.executable, "-c", PROGRAM.format(call)]
    out = subprocess.check_output(command, env=env, cwd=pytestconfig.rootpath, text=True)
    assert out.strip() == str(kept)
