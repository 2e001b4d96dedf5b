"""A raw JSON-RPC client for a process on stdio, which shows exactly what was on the wire."""

import itertools
import json
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

from tests.support.mcp_sources import eventually

META = "io.modelcontextprotocol/"


def proxy_command(*arguments):
    return [sys.executable, "-m", "toolmod", "proxy", *map(str, arguments)]


def write_config(path, servers, rest="", **settings):
    """Write a toolmod.toml for `servers`, each a command, with the same `settings` for all."""
    tables = (
        {"command": str(argv[0]), "args": list(map(str, argv[1:])), **settings}
        for argv in servers.values()
    )
    text = "".join(
        f"[servers.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items())
        for name, table in zip(servers, tables, strict=True)
    )
    path.write_text(text + rest, encoding="utf-8")
    return path


def text_of(reply):
    return reply["result"]["content"][0]["text"]


class Wire:
    """A client of the era "handshake" or "stateless". `answer(method, params)` takes questions."""

    def __init__(self, argv, era="handshake", capabilities=None, answer=None, **options):
        self.era, self.capabilities, self.answer = era, capabilities or {}, answer
        self.messages, self.questions = [], []
        self._replies = {}
        self._ids = itertools.count(1)
        self._arrival = threading.Condition()
        self._writing = threading.Lock()
        self._stderr = tempfile.NamedTemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._stderr}
        self.process = subprocess.Popen(list(map(str, argv)), **pipes, **options)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            print(self.stderr, file=sys.stderr)

    @property
    def stderr(self):
        with open(self._stderr.name, encoding="utf-8", errors="replace") as file:
            return file.read()

    def greet(self, version="2025-11-25"):
        """Start as the era does, and return the server's result."""
        if self.era == "stateless":
            return self.request("server/discover")["result"]
        info = {"name": "wire", "version": "1"}
        offer = {"protocolVersion": version, "capabilities": self.capabilities, "clientInfo": info}
        result = self.request("initialize", offer)["result"]
        self.notify("notifications/initialized")
        return result

    def write(self, data):
        with self._writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def notify(self, method, params=None):
        self._send(method=method, params=params or {})

    def start(self, method, params=None):
        """Send a request and return its id."""
        params = dict(params or ())
        if self.era == "stateless":
            params["_meta"] = {
                META + "protocolVersion": "2026-07-28",
                META + "clientCapabilities": self.capabilities,
                META + "clientInfo": {"name": "wire", "version": "1"},
                **params.get("_meta", {}),
            }
        request_id = next(self._ids)
        self._send(id=request_id, method=method, params=params)
        return request_id

    def reply(self, request_id):
        """Wait for the whole reply."""
        with self._arrival:
            arrived = self._arrival.wait_for(lambda: request_id in self._replies, 40)
        assert arrived, f"No reply to request {request_id}. {self.stderr}"
        return self._replies[request_id]

    def request(self, method, params=None):
        """The final reply. With an `answer`, that is after every round of questions."""
        params, follow_up = params or {}, {}
        while True:
            reply = self.reply(self.start(method, params | follow_up))
            result = reply.get("result", {})
            if result.get("resultType") != "input_required" or self.answer is None:
                return reply
            follow_up = {key: result[key] for key in ["requestState"] if key in result}
            questions = result["inputRequests"].items()
            follow_up["inputResponses"] = {key: self._put(question) for key, question in questions}

    def call(self, name, arguments=None, **params):
        return self.request("tools/call", {"name": name, "arguments": arguments or {}, **params})

    def tools(self):
        return [tool["name"] for tool in self.request("tools/list")["result"]["tools"]]

    def heard(self, method):
        """The params of each notification of this kind so far."""
        return [m.get("params", {}) for m in self.messages if m.get("method") == method]

    def listen(self, **wanted):
        """In the stateless era, subscribe and return the subscription's id."""
        if self.era != "stateless":
            return None
        count = len(self.heard("notifications/subscriptions/acknowledged"))
        request_id = self.start("subscriptions/listen", {"notifications": wanted})
        eventually(lambda: len(self.heard("notifications/subscriptions/acknowledged")) > count)
        return request_id

    def _send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _put(self, question):
        self.questions.append(question)
        return self.answer(question["method"], question.get("params", {}))

    def _read(self):
        for line in self.process.stdout:
            message = json.loads(line)
            for one in message if isinstance(message, list) else [message]:
                self.messages.append(one)
                if "method" not in one:
                    with self._arrival:
                        self._replies[one["id"]] = one
                        self._arrival.notify_all()
                elif "id" in one and self.answer is not None:
                    self._send(id=one["id"], result=self._put(one))
