import subprocess
import sys
from pathlib import Path

from fuzz.__main__ import TARGETS


def test_every_fuzzer_runs():
    command = [sys.executable, "-m", "fuzz", "0"]
    output = subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True)
    assert [line.partition(":")[0] for line in output.splitlines()] == list(TARGETS)
