"""A blocking MCP client for HTTP, with the `start` and `next_reply` of the one for stdio."""

import itertools
import json
from collections import deque
from http.client import HTTPConnection

from benchmarks.stdio_client import CLIENT_INFO, HANDSHAKE

STATELESS = "2026-07-28"
ERAS = (HANDSHAKE["protocolVersion"], STATELESS)
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
}


class HttpClient:
    """Gives each open request a connection, which is kept. Replies are read in order."""

    def __init__(self, port, version):
        self._port, self._version = port, version
        self._ids = itertools.count(1)
        self._idle, self._busy = [], deque()
        self._headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": version,
        }
        if version != STATELESS:
            self.start("initialize", HANDSHAKE)
            self.next_reply()
            self._post({"method": "notifications/initialized"}, {})
            self._read()

    def start(self, method, params):
        """Send a request and return its id."""
        request_id, routing = next(self._ids), {}
        if self._version == STATELESS:
            params = params | {"_meta": ENVELOPE}
            routing = {"Mcp-Method": method, "Mcp-Name": params["name"]}
        self._post({"id": request_id, "method": method, "params": params}, routing)
        return request_id

    def next_reply(self):
        """The reply to the oldest open request: its body, or the last event of its stream."""
        return json.loads(self._read().rpartition(b"data: ")[2])

    def close(self):
        """Close the connections."""
        while self._idle:
            self._idle.pop().close()

    def _post(self, message, routing):
        connection = self._idle.pop() if self._idle else HTTPConnection("127.0.0.1", self._port)
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        connection.request("POST", "/mcp", body, self._headers | routing)
        self._busy.append(connection)

    def _read(self):
        connection = self._busy.popleft()
        response = connection.getresponse()
        if session_id := response.getheader("Mcp-Session-Id"):
            self._headers["Mcp-Session-Id"] = session_id
        self._idle.append(connection)
        return response.read()
