"""50,000 calls through the stdio proxy, while its servers are killed."""

import json
import os
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.stdio_client import AT_ONCE, ECHO_SERVER, TOOLMOD_PROXY, StdioClient
from benchmarks.timing import report

CALLS = 50_000
CALLS_PER_KILL = 1_000
WARM_CALLS = 10_000
MOST_GROWTH_MB = 2


class Soak:
    def __init__(self, client):
        self.client = client
        self.tools = [name for name in client.tools if name.endswith("echo")]
        self.texts = {}
        self.answers = Counter()
        self.failed = self.mixed_up = self.kills = 0
        self.latest_pid = None

    def call(self):
        number, tools = len(self.texts), self.tools
        params = {"name": tools[number % len(tools)], "arguments": {"text": f"call {number}"}}
        self.texts[self.client.start("tools/call", params)] = params["arguments"]["text"]

    def take(self, reply):
        self.answers[reply["id"]] += 1
        result = reply.get("result", {"isError": True})
        if result.get("isError"):
            self.failed += 1
        else:
            self.mixed_up += result["content"][0]["text"] != self.texts[reply["id"]]
            self.latest_pid = result["_meta"]["pid"]

    def run_until(self, calls):
        while len(self.texts) < calls:
            self.call()
            if len(self.texts) >= AT_ONCE:
                self.take(self.client.next_reply())
            if len(self.texts) % CALLS_PER_KILL == CALLS_PER_KILL // 2:
                os.kill(self.latest_pid, signal.SIGKILL)
                self.kills += 1

    def finish(self):
        """Read to the end of the output, where a second answer to a call would show."""
        self.client.stdin.close()
        while reply := self.client.next_reply():
            self.take(reply)


def run():
    server = {"command": ECHO_SERVER[0], "args": ECHO_SERVER[1:]}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "servers.json")
        config.write_text(json.dumps({"mcpServers": {"one": server, "two": server}}))
        with StdioClient([*TOOLMOD_PROXY, "-c", config], stderr=subprocess.DEVNULL) as client:
            soak = Soak(client)
            soak.run_until(WARM_CALLS)
            warm = client.resident_mb()
            soak.run_until(CALLS)
            growth = client.resident_mb() - warm
            soak.finish()
    once = sum(soak.answers[request_id] == 1 for request_id in soak.texts)
    report("servers killed", f"{soak.kills}")
    report("calls answered exactly once", f"{once:,}", "all", once == len(soak.answers) == CALLS)
    report("with an error", f"{soak.failed:,}")
    report("with another call's result", f"{soak.mixed_up}", "none", not soak.mixed_up)
    report(f"memory after {WARM_CALLS:,} calls", f"{warm:.1f} MB")
    target = f"at most {MOST_GROWTH_MB} MB"
    report("its growth from there", f"{growth:.1f} MB", target, growth <= MOST_GROWTH_MB)
