"""Resources, prompts, completion, subscriptions and logs."""

import math

import pytest

from tests.support.mcp_sources import eventually
from tests.support.proxy import META, Wire, text_of

UPDATED = "notifications/resources/updated"
TOPIC = {"name": "topic", "value": "cats"}


def read(wire, uri):
    return wire.request("resources/read", {"uri": uri})["result"]["contents"][0]["text"]


def test_a_lone_servers_answers_arrive_unchanged(connect, library, client_era):
    proxied = connect(library("a"))
    with Wire(library("a"), client_era) as direct:
        assert proxied.greeting == direct.greet()
        for method, params in [
            ("resources/list", {}),
            ("resources/templates/list", {}),
            ("resources/read", {"uri": "a://pages/7"}),
            ("prompts/list", {}),
            ("prompts/get", {"name": "summary", "arguments": {"topic": "cats"}}),
            ("prompts/get", {"name": "nothing"}),
            ("resources/read", {"uri": "a://nothing"}),
            (
                "completion/complete",
                {"ref": {"type": "ref/prompt", "name": "summary"}, "argument": TOPIC},
            ),
        ]:
            assert proxied.request(method, params) == direct.request(method, params)


def test_several_servers_are_joined_and_each_request_finds_its_own(connect, library, unruly):
    wire = connect({"a": library("a"), "plain": unruly(), "a_b": library("b")})
    assert "Ask a." in wire.greeting["instructions"] and "Ask b." in wire.greeting["instructions"]
    resources = wire.request("resources/list")["result"]["resources"]
    assert [resource["uri"] for resource in resources] == ["a://index", "b://index"]
    prompts = wire.request("prompts/list")["result"]["prompts"]
    assert [prompt["name"] for prompt in prompts] == ["a_summary", "a_b_summary"]

    assert (read(wire, "b://index"), read(wire, "b://pages/7")) == ("The index of b", "Page 7 of b")
    assert "error" in wire.request("resources/read", {"uri": "c://index"})
    prompt = wire.request("prompts/get", {"name": "a_b_summary", "arguments": {"topic": "cats"}})
    assert "Sum up cats from b" in str(prompt)
    for reference in (
        {"type": "ref/prompt", "name": "a_b_summary"},
        {"type": "ref/resource", "uri": "b://pages/{number}"},
    ):
        reply = wire.request("completion/complete", {"ref": reference, "argument": TOPIC})
        assert reply["result"]["completion"]["values"] == ["cats in b"]
    assert wire.request("unruly/echo", {"x": 1})["result"]["params"]["x"] == 1


def test_forward_limits_what_is_offered_and_what_passes(connect, library):
    wire = connect(library("a"), forward=["prompts"])
    assert wire.greeting["capabilities"].keys() == {"tools", "prompts", "completions"}
    template = {"type": "ref/resource", "uri": "a://pages/{number}"}
    for method, params in [
        ("resources/read", {"uri": "a://index"}),
        ("resources/list", {}),
        ("resources/subscribe", {"uri": "a://index"}),
        ("completion/complete", {"ref": template, "argument": TOPIC}),
    ]:
        assert wire.request(method, params)["error"]["code"] == -32601
    assert wire.request("prompts/list")["result"]["prompts"]
    wire.call("revise", _meta={META + "logLevel": "debug"})
    assert wire.heard("notifications/message") == []


def test_logs_arrive_at_the_level_that_the_client_wants(connect, library, client_era):
    wire = connect(library("a"))
    if client_era == "handshake":
        wire.request("logging/setLevel", {"level": "info"})
        wire.call("revise")
    else:
        wire.call("revise")
        wire.call("revise", _meta={META + "logLevel": "info"})
    assert [entry["data"] for entry in wire.heard("notifications/message")] == ["revising"]


@pytest.mark.parametrize("client_era", ["stateless"])
def test_a_subscription_hears_only_what_it_asked_for(connect, library):
    wire = connect({"a": library("a"), "b": library("b")})
    subscription = wire.listen(resourceSubscriptions=["b://index"])
    wire.call("a_revise")
    wire.call("b_revise")
    [update] = eventually(lambda: wire.heard(UPDATED))
    assert update == {"uri": "b://index", "_meta": {META + "subscriptionId": subscription}}
    assert wire.heard("notifications/prompts/list_changed") == []

    wire.listen(promptsListChanged=True)
    wire.call("a_revise")
    eventually(lambda: wire.heard("notifications/prompts/list_changed"))


def test_a_handshake_servers_resource_updates_reach_either_client(connect, node_server, client_era):
    wire = connect([*node_server("everything"), "stdio"])
    uri = wire.request("resources/list")["result"]["resources"][0]["uri"]
    if client_era == "handshake":
        assert wire.request("resources/subscribe", {"uri": uri})["result"] == {}
    wire.listen(resourceSubscriptions=[uri])
    wire.call("toggle-subscriber-updates")
    assert eventually(lambda: wire.heard(UPDATED))[0]["uri"] == uri


def test_params_that_no_server_could_be_sent_are_the_clients_mistake(connect, unruly):
    wire = connect(unruly())
    wire.notify("notifications/roots/list_changed", {"n": math.nan})
    assert wire.request("resources/read", {"uri": math.inf})["error"]["code"] == -32602
    assert wire.call("echo", _meta={"n": math.nan})["error"]["code"] == -32602
    wire.write(b'{"jsonrpc": "2.0", "id": "m", "method": "other", "params": {"_meta": [1]}}\n')
    assert wire.reply("m")["error"]["message"] == "_meta must be an object."
    assert "not a finite number" in text_of(wire.call("echo", {"text": math.nan}))
    assert "Traceback" not in wire.stderr


@pytest.mark.parametrize("client_era", ["handshake"])
def test_an_answer_that_cannot_be_sent_on_fails_the_servers_question(connect, unruly):
    answer = {"action": "accept", "content": {"n": math.nan}}
    wire = connect(unruly(), capabilities={"elicitation": {}}, answer=lambda *_: answer)
    assert "no valid result" in str(wire.call("elicit", {"text": "?"}))
