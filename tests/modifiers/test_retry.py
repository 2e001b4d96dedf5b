import asyncio

import pytest

from tests.support.tools import Recorder, session_of
from toolmod import ToolExecutionResponse
from toolmod.modifiers import retry

READS = {"readOnlyHint": True}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return asked


@pytest.mark.parametrize(
    ("annotations", "scope", "kind", "calls"),
    [
        (READS, {}, "tool", 3),
        ({"idempotentHint": True}, {}, "unavailable", 3),
        ({}, {"tools": "echo"}, "timeout", 3),
        ({}, {}, "tool", 1),
        ({}, {"tools": "*"}, "tool", 1),
        ({}, {"toolkits": "local"}, "tool", 1),
        (READS, {}, "denied", 1),
        (READS, {}, "invalid_arguments", 1),
        (READS, {}, None, 1),
    ],
)
def test_only_safe_calls_that_might_yet_work_are_repeated(annotations, scope, kind, calls):
    result = ToolExecutionResponse(error=kind and "no", error_kind=kind)
    tool = Recorder(annotations=annotations, result=result)
    assert session_of(tool, retry(3, **scope)).execute_tool("echo").error_kind == kind
    assert len(tool.calls) == calls


def test_pauses_double_and_have_jitter(pauses):
    tool = Recorder(annotations=READS, result=ToolExecutionResponse(error="no"))
    session = session_of(tool, retry(4, pause_seconds=2))
    session.execute_tool("echo")
    session.execute_tool("echo")
    assert all(top / 2 <= pause <= top for pause, top in zip(pauses, [2, 4, 8] * 2, strict=True))
    assert pauses[:3] != pauses[3:]
