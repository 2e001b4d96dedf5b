"""A client with a handshake, and a server that has none."""

import os
import signal
import sys
from pathlib import Path

import pytest

from tests.support.mcp_sources import eventually
from tests.support.proxy import text_of

SERVER = [sys.executable, Path(__file__).parents[2] / "support" / "stateless_server.py"]
LOG, UPDATED = "notifications/message", "notifications/resources/updated"


@pytest.fixture
def client_era():
    return "handshake"


def test_the_client_never_sees_structured_content_that_is_no_object(connect):
    wire = connect(SERVER)
    tools = wire.request("tools/list")["result"]["tools"]
    assert [tool.keys() & {"outputSchema"} for tool in tools] == [set(), set()]
    numbers, nothing = wire.call("list"), wire.call("maybe")
    assert text_of(numbers).replace(" ", "") == "[1,2]"
    assert "structuredContent" not in numbers["result"] | nothing["result"]


def test_subscriptions_and_the_log_level_outlast_a_restart(connect):
    wire = connect(SERVER)
    wire.request("logging/setLevel", {"level": "error"})
    assert wire.request("resources/subscribe", {"uri": "a://b"})["result"] == {}
    wire.call("list")
    assert wire.heard(UPDATED) == [{"uri": "a://b"}]

    os.kill(wire.heard(LOG)[0]["data"], signal.SIGKILL)
    eventually(lambda: wire.call("list") and len(wire.heard(UPDATED)) > 1)
    assert {entry["level"] for entry in wire.heard(LOG)} == {"error"}
    assert len({entry["data"] for entry in wire.heard(LOG)}) == 2


def test_no_unsubscription_ends_the_news_of_changed_lists(connect):
    wire = connect(SERVER)
    wire.request("resources/subscribe", {"uri": ""})
    wire.request("resources/unsubscribe", {"uri": ""})
    wire.call("list")
    eventually(lambda: wire.heard("notifications/tools/list_changed"))
