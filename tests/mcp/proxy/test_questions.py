"""A server's questions, and approval, for each era of client and of server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mcp_sources import eventually
from tests.support.proxy import text_of

CAN_BE_ASKED = {"elicitation": {}}
APPROVE = '[[modifiers]]\nuse = "approve"\ntools = ["count", "elicit"]'

stateless_only = pytest.mark.parametrize("client_era", ["stateless"])


def echo_back(method, params):
    return {"action": "accept", "content": {"name": f"re: {params['message']}"}}


def test_each_question_reaches_its_own_call(connect, upstream):
    wire = connect(upstream(), capabilities=CAN_BE_ASKED, answer=echo_back)
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda text: wire.call("elicit", {"text": text, "after": 0.2}), "abc")
    for text, reply in zip("abc", replies, strict=True):
        assert f"re: {text}" in text_of(reply)


def test_a_question_that_is_not_forwarded_never_arrives(connect, upstream, journal):
    wire = connect(upstream(), capabilities=CAN_BE_ASKED, answer=echo_back, forward=["progress"])
    assert "not forwarded" in text_of(wire.call("elicit"))
    assert wire.questions == []
    assert "elicitation" not in str(journal.received("initialize") + journal.received("tools/call"))


def test_sampling_and_roots_pass_through(connect, node_server, client_era):
    def answer(method, params):
        if method == "roots/list":
            return {"roots": [{"uri": "file:///project", "name": "project"}]}
        return {"role": "assistant", "model": "m", "content": {"type": "text", "text": "sampled"}}

    capabilities = {"sampling": {}, "roots": {}}
    wire = connect([*node_server("everything"), "stdio"], capabilities=capabilities, answer=answer)
    eventually(lambda: "trigger-sampling-request" in wire.tools())
    assert "sampled" in text_of(wire.call("trigger-sampling-request", {"prompt": "hi"}))
    assert "file:///project" in text_of(wire.call("get-roots-list"))


def test_a_call_runs_once_if_approved_and_not_at_all_if_not(connect, upstream):
    actions = iter(["decline", "cancel", "accept"])
    wire = connect(upstream(), APPROVE, CAN_BE_ASKED, lambda *_: {"action": next(actions)})
    outcomes = [text_of(wire.call("count")) for _ in range(3)]
    assert outcomes == ["This call was not approved, and did not run."] * 2 + ["1"]
    assert wire.questions[0]["params"]["message"] == "Allow server/count with {}?"


def test_an_approved_call_is_not_approved_again_when_its_server_asks(connect, upstream):
    wire = connect(upstream(), APPROVE, CAN_BE_ASKED, echo_back)
    assert "re: name?" in text_of(wire.call("elicit", {"text": "name?"}))
    assert [question["params"]["message"][:5] for question in wire.questions] == ["Allow", "name?"]


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
def test_a_client_that_cannot_be_asked_is_told_why(connect, unruly, capabilities):
    reply = connect(unruly(), APPROVE, capabilities).call("count")
    assert reply["result"]["isError"]
    assert "does not support elicitation" in text_of(reply)


@stateless_only
def test_an_answer_counts_only_for_the_call_that_asked(connect, unruly, journal):
    wire = connect(unruly("--journal", journal.path), APPROVE, CAN_BE_ASKED)
    asked = wire.call("elicit", {"text": "harmless"})["result"]
    yes = dict.fromkeys(asked["inputRequests"], {"action": "accept"})  # noqa: RUF024
    state = asked["requestState"]

    for retry in (
        wire.call("elicit", {"text": "harmful"}, inputResponses=yes, requestState=state),
        wire.call("elicit", {"text": "harmless"}, inputResponses=yes),
        wire.call("elicit", {"text": "harmless"}, inputResponses={}, requestState=state),
    ):
        [question] = retry["result"]["inputRequests"].values()
        assert question["params"]["message"].startswith("Allow")
    forged = wire.call("elicit", {"text": "harmless"}, inputResponses=yes, requestState=state + "A")
    assert forged["error"]["code"] == -32602
    assert journal.received("tools/call") == []


@stateless_only
def test_a_parked_call_is_resumed_once_and_never_run_again(connect, unruly, journal):
    wire = connect(unruly("--journal", journal.path), capabilities=CAN_BE_ASKED)
    asked = wire.call("elicit")["result"]
    again = wire.call("elicit", requestState=asked["requestState"])["result"]
    assert again["inputRequests"] == asked["inputRequests"]

    [key] = again["inputRequests"]
    answers = {
        "inputResponses": {key: {"action": "decline"}},
        "requestState": again["requestState"],
    }
    assert "decline" in text_of(wire.call("elicit", **answers))
    assert "no longer waiting" in wire.call("elicit", **answers)["error"]["message"]
    assert len(journal.received("tools/call")) == 1
