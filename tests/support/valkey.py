"""A real Valkey server on loopback."""

import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools/valkey/bin"


class Valkey:
    """`with Valkey(*flags) as server`. Its `url` outlives a `stop`; its data doesn't."""

    def __init__(self, *flags):
        program = shutil.which("valkey-server") or shutil.which("valkey-server", path=TOOLS)
        if program is None:
            pytest.skip(
                "Needs valkey-server: install it, or micromamba and run scripts/setup test."
            )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self._command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._command += map(str, flags)

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.01)
        raise RuntimeError(f"valkey-server exited with status {self._process.returncode}.")

    def stop(self, *_):
        self._process.kill()
        self._process.wait()

    __enter__, __exit__ = start, stop

    @contextmanager
    def frozen(self):
        """Meanwhile it accepts connections, and answers nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)
