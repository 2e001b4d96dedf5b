"""A blocking MCP client that costs next to nothing, and the commands that it starts."""

import itertools
import json
import subprocess
import sys

ECHO_SERVER = [sys.executable, "-m", "benchmarks.echo_server"]
TOOLMOD_PROXY = [sys.executable, "-m", "toolmod", "proxy"]
FASTMCP_PROXY = [sys.executable, "-m", "benchmarks.fastmcp_proxy"]

CLIENT_INFO = {"name": "bench", "version": "1"}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT_INFO}
AT_ONCE = 32


class StdioClient(subprocess.Popen):
    """Starts a server, makes the 2025-11-25 handshake and lists the tools."""

    def __init__(self, argv, **options):
        super().__init__(argv, 2**16, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self._ids = itertools.count(1)
        self.start("initialize", HANDSHAKE)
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

    def resident_mb(self):
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024

    def _send(self, **message):
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.stdin.flush()


def echo(client, calls=1, at_once=1):
    """Keep `at_once` calls open until all are answered, each with its own text."""
    texts = {}

    def take():
        reply = client.next_reply()
        assert reply["result"]["content"][0]["text"] == texts.pop(reply["id"])

    for number in range(calls):
        text = f"call {number}"
        texts[client.start("tools/call", {"name": "echo", "arguments": {"text": text}})] = text
        if len(texts) == at_once:
            take()
    while texts:
        take()
