"""Making MCP sources, and watching their servers."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from toolmod import Toolbox
from toolmod.mcp import MCPSource


def source_of(argv, **settings):
    return MCPSource("server", command=argv[0], args=argv[1:], **settings)


def scripted(mode="reject", **settings):
    script = Path(__file__).with_name("scripted_server.py")
    return source_of([sys.executable, script, mode], **settings)


@contextmanager
def session_of(source, **options):
    with Toolbox([source], **options) as toolbox:
        yield toolbox.session()


def names(session):
    return [tool.name for tool in session.tools()]


def eventually(condition):
    """Return the condition's value once it is true."""
    deadline = time.monotonic() + 20
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.01)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.returncode == 0 and not state.stdout.strip().startswith("Z")


class Journal:
    """What the unruly server recorded."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def events(self, kind):
        entries = map(json.loads, self.path.read_text().split("\n")[:-1])
        return [entry for entry in entries if entry["event"] == kind]

    def received(self, method):
        messages = [entry["message"] for entry in self.events("received")]
        return [message for message in messages if message.get("method") == method]
