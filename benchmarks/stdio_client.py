"""A blocking MCP client that costs next to nothing."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

ECHO_SERVER = [sys.executable, str(Path(__file__).with_name("echo_server.py"))]
TOOLMOD_PROXY = [sys.executable, "-m", "toolmod", "proxy"]


class StdioClient(subprocess.Popen):
    """Starts a server, makes the 2025-11-25 handshake and lists the tools."""

    def __init__(self, argv, **options):
        super().__init__(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self._ids = itertools.count(1)
        offer = {"protocolVersion": "2025-11-25", "capabilities": {}}
        self.start("initialize", {**offer, "clientInfo": {"name": "bench", "version": "1"}})
        self.next_reply()
        self._send(method="notifications/initialized")
        self.start("tools/list", {})
        self.tools = [tool["name"] for tool in self.next_reply()["result"]["tools"]]

    def start(self, method, params):
        """Send a request and return its id."""
        request_id = next(self._ids)
        self._send(id=request_id, method=method, params=params)
        return request_id

    def next_reply(self):
        """The next message that is not a notification, or None at the end of the output."""
        for line in self.stdout:
            if "id" in (message := json.loads(line)):
                return message
        return None

    def _send(self, **message):
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.stdin.flush()
