import asyncio
import threading
import uuid
from dataclasses import dataclass

import pytest
from pydantic import BaseModel, SecretStr

from tests.support.tools import Recorder, Tenant, call_async, call_sync, session_of
from toolmod import Approver, ConfigurationError, ToolError, before_execute
from toolmod.modifiers import approve, bind, retry, timeout


@pytest.mark.parametrize("answer", [True, False, None, "yes", 1])
@pytest.mark.parametrize("ask", [lambda a: lambda _: a, lambda a: lambda _: asyncio.sleep(0, a)])
def test_only_true_approves(answer, ask):
    tool = Recorder()
    response = session_of(tool, approve(), extensions=[Approver(ask(answer))]).execute_tool("echo")
    assert response.error_kind == (None if answer is True else "denied")
    assert len(tool.calls) == (answer is True)


def test_with_nobody_to_ask_the_call_is_denied():
    assert "nobody to ask" in session_of(Recorder(), approve()).execute_tool("echo").error


def test_a_typo_in_the_scope_cannot_let_a_tool_run_unasked():
    with pytest.raises(ConfigurationError, match="Did you mean 'echo'"):
        session_of(Recorder(), approve(tools="ecko")).tools()


def test_the_request_has_the_final_arguments_with_secrets_masked():
    @before_execute
    def clamp(tool, toolkit, params):
        params.arguments["limit"] = 50
        return params

    asked, tool = [], Recorder(properties={"limit": {}, "sign": {}, "note": {}})
    modifiers = [approve(asked.append), clamp, bind({"sign": "open sesame"}, secret=True)]
    session_of(tool, *modifiers).execute_tool("echo", {"limit": 900, "note": "\x1b[2J\u202e\n?"})
    assert asked[0].arguments == {"limit": 50, "sign": "[REDACTED]", "note": "\x1b[2J\u202e\n?"}
    assert '"note": "\\u001b[2J\\u202e\\n?"' in str(asked[0])


@pytest.mark.parametrize("call", [call_sync, call_async])
def test_one_question_covers_every_attempt_and_waiting_for_it_is_no_timeout(call):
    asked, attempts = [], []

    async def ask(request):
        asked.append(request)
        return await asyncio.sleep(0.3, True)

    async def flaky():
        attempts.append(True)
        if len(attempts) < 3:
            raise ToolError("again")

    modifiers = [retry(3, pause_seconds=0.001, tools="flaky"), timeout(0.2), approve(ask)]
    assert call(session_of(flaky, *modifiers), "flaky").successful
    assert (len(asked), len(attempts)) == (1, 3)


class Plain:
    def __init__(self, name):
        self._name, self.lock, self.me = name, threading.Lock(), self


class Model(BaseModel):
    token: SecretStr


@dataclass(slots=True)
class Nested:
    ids: dict
    client: object


@pytest.mark.parametrize(
    "context",
    [
        Tenant,
        Plain,
        lambda name: Model(token=name),
        lambda name: Nested({"user": {uuid.uuid5(uuid.NAMESPACE_DNS, name)}}, threading.Lock()),
    ],
)
def test_the_digest_is_equal_only_for_the_same_call_by_the_same_caller(context):
    def digest(caller="a", text="x", session_id=None):
        asked = []
        extensions = [context(caller), Approver(asked.append)]
        session = session_of(Recorder(), approve(), session_id=session_id, extensions=extensions)
        session.execute_tool("echo", {"text": text})
        return asked[0].digest

    assert digest() == digest()
    assert len({digest(), digest("b"), digest(text="y"), digest(session_id="s")}) == 4
