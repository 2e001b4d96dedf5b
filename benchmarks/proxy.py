"""The latency that the stdio proxy adds to a call, beside FastMCP's proxy."""

import os
import sys
from contextlib import ExitStack
from functools import partial

from benchmarks.stdio_client import ECHO_SERVER, TOOLMOD_PROXY, StdioClient
from benchmarks.timing import interleaved, report

COMMANDS = {
    "direct": ECHO_SERVER,
    "toolmod": [*TOOLMOD_PROXY, "--", *ECHO_SERVER],
    "FastMCP": [sys.executable, "-m", "benchmarks.fastmcp_proxy", *ECHO_SERVER],
}


def echo(client):
    client.start("tools/call", {"name": "echo", "arguments": {"text": "hello"}})
    assert client.next_reply()["result"]["content"][0]["text"] == "hello"


def run():
    offline = os.environ | {"FASTMCP_CHECK_FOR_UPDATES": "off"}
    with ExitStack() as stack:
        ways = {
            name: partial(echo, stack.enter_context(StdioClient(argv, env=offline)))
            for name, argv in COMMANDS.items()
        }
        best = interleaved(ways, repeats=20, rounds=100)
    ours, theirs = best["toolmod"] - best["direct"], best["FastMCP"] - best["direct"]
    report("a direct call", f"{best['direct'] * 1e6:,.0f} µs")
    report("added by toolmod", f"{ours * 1e6:,.0f} µs")
    report("added by FastMCP", f"{theirs * 1e6:,.0f} µs")
    report("toolmod's, over FastMCP's", f"{ours / theirs:.2f}", "at most 0.25", ours <= theirs / 4)
