import asyncio
import json
import math

import pytest

from tests.support.mcp_sources import eventually, names, scripted, session_of
from toolmod import Limits, Toolbox, ToolExecuteParams

pytestmark = pytest.mark.anyio

OK = '{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"ok$PAD"}]}}'
ID_LAST = '{"result":{"content":[{"type":"text","text":"ok$PAD"}]},"jsonrpc":"2.0","id":$ID}'


def test_a_server_keeps_its_state_between_calls(server):
    with session_of(server()) as session:
        assert [session.execute_tool("count").text for _ in range(3)] == ["1", "2", "3"]


def test_arguments_and_metadata_arrive_as_sent_in_the_servers_era(server, era):
    arguments = {"text": "é\n\u2028", "huge": 2**70, "null": None}
    with session_of(server()) as session:
        call = ToolExecuteParams(arguments=arguments, metadata={"example.com/trace": 1})
        params = session.execute_tool("whoami", call).data["params"]
    assert params["arguments"] == arguments
    assert params["_meta"]["example.com/trace"] == 1
    assert ("io.modelcontextprotocol/protocolVersion" in params["_meta"]) == (era == "stateless")


def test_unknown_fields_survive_and_the_envelope_does_not(server):
    with session_of(server()) as session:
        schema = next(tool for tool in session.tools() if tool.name == "extras")
        response = session.execute_tool("extras")
        hologram = session.execute_tool("unknown_content")
    assert schema.extra == {"_meta": {"example.com/tool": 1}, "x-tool": 1}
    assert schema.annotations == {"readOnlyHint": True, "x-annotation": 1}
    assert response.data == {"null": None, "huge": 2**70}
    assert response.metadata == {"example.com/result": 1}
    assert response.extra == {"x-result": 1}
    assert response.content[0]["x-block"] == 1
    assert hologram.content == [{"type": "hologram", "data": "..."}]


def test_errors_and_off_schema_results_are_passed_on_whole(server):
    with session_of(server()) as session:
        rpc, tool = session.execute_tool("rpc_error"), session.execute_tool("tool_error")
        assert session.execute_tool("wrong_output").data == {"n": "one"}
    assert (rpc.error, rpc.extra) == ("custom failure", {"code": 4242, "data": {"retryAfter": 7}})
    assert (tool.error_kind, tool.data, len(tool.content)) == ("tool", {"reason": "asked to"}, 2)


def test_noise_floods_and_stray_replies_lose_nothing(server, journal):
    with session_of(server("--banner")) as session:
        assert session.execute_tool("noise").text == "after the noise"
        assert session.execute_tool("flood_stderr").text == "flooded"
        assert session.execute_tool("stray_replies").text == "first"
        assert "no valid result or error" in session.execute_tool("malformed").error
        assert len(session.execute_tool("big").text) == 20_000_000
    assert len(journal.events("start")) == 1


@pytest.mark.parametrize(
    "line",
    ["\ufeff" + OK, "Working..." + OK, OK + "\r", f"[{OK}]", OK.replace("$ID", '"$ID"')],
    ids=["byte order mark", "unended print", "CRLF", "batch", "id as text"],
)
def test_an_untidy_reply_is_understood(line):
    with session_of(scripted()) as session:
        assert session.execute_tool("say", {"line": line}).text == "ok"


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ('"result":7}', "no valid result or error"),
        ('"error":"broken"}', "no valid result or error"),
        ('"result":{"content":7}}', "malformed"),
        ('"result":{"content":[', "not valid JSON"),
        ('"result":{"resultType":"task"}}', "not understood"),
        ('"result":{"structuredContent":' + "[" * 100_000 + "]" * 100_000 + "}}", "too deeply"),
    ],
    ids=["result", "error", "content", "cut short", "result type", "nesting"],
)
def test_a_bad_reply_fails_its_own_call_alone(rest, complaint):
    with session_of(scripted()) as session:
        response = session.execute_tool("say", {"line": '{"jsonrpc":"2.0","id":$ID,' + rest})
        assert complaint in response.error
        assert session.execute_tool("say", {"line": OK}).text == "ok"


def test_half_a_character_or_a_nan_does_not_cost_the_reply():
    result = '{"structuredContent":{"cut":"\\ud83d","ratio":NaN}}'
    with session_of(scripted()) as session:
        line = f'{{"jsonrpc":"2.0","id":$ID,"result":{result}}}'
        data = session.execute_tool("say", {"line": line}).data
    assert data["cut"] == "\ud83d"
    assert math.isnan(data["ratio"])


def test_no_depth_of_nesting_escapes_as_an_exception():
    with session_of(scripted()) as session:
        for depth in range(100, 1100, 30):
            result = '{"structuredContent":' + "[" * depth + "]" * depth + "}"
            line = f'{{"jsonrpc":"2.0","id":$ID,"result":{result}}}'
            response = session.execute_tool("say", {"line": line})
            assert response.text.startswith("[") or "too deeply" in response.error, depth


@pytest.mark.parametrize("line", [OK, ID_LAST], ids=["id first", "id last"])
def test_a_message_over_the_limit_fails_its_own_call_alone(line, caplog):
    with session_of(scripted(), limits=Limits(message_bytes=100_000)) as session:
        response = session.execute_tool("say", {"line": line, "pad": 1_000_000})
        assert "100,000 bytes (Limits.message_bytes)" in response.error
        assert session.execute_tool("say", {"line": line, "pad": 99_000}).successful
    assert "restarting" not in caplog.text


async def test_concurrent_calls_each_get_their_own_reply(server):
    async with Toolbox([server()]) as toolbox:
        call = toolbox.session().aexecute_tool
        calls = [call("sleep", {"seconds": (50 - n) / 500, "text": f"#{n}"}) for n in range(50)]
        assert [r.text for r in await asyncio.gather(*calls)] == [f"#{n}" for n in range(50)]


def test_a_call_that_times_out_is_cancelled_on_the_server(server, journal):
    with session_of(server(call_timeout=0.3)) as session:
        assert session.execute_tool("sleep", {"seconds": 60}).error_kind == "timeout"
        [cancelled] = eventually(lambda: journal.events("cancelled"))
    assert [call["id"] for call in journal.received("tools/call")] == [cancelled["id"]]


async def test_cancelling_a_call_tells_the_server(server, journal):
    async with Toolbox([server()]) as toolbox:
        session = toolbox.session()
        call = asyncio.create_task(session.aexecute_tool("sleep", {"seconds": 60}))
        await asyncio.to_thread(eventually, lambda: journal.received("tools/call"))
        call.cancel()
        await asyncio.to_thread(eventually, lambda: journal.events("cancelled"))
        assert (await session.aexecute_tool("echo", {"text": "on"})).text == "on"


def test_a_question_with_nobody_to_answer_is_refused(server, era):
    with session_of(server()) as session:
        response = session.execute_tool("elicit")
    # A handshake server gets the refusal, and this one returns it as its result.
    refusal = response.error if era == "stateless" else response.data["error"]["message"]
    assert "Nobody is here to answer elicitation/create" in refusal


def test_a_new_tool_is_in_the_very_next_listing(server):
    with session_of(server()) as session:
        assert "fresh" not in names(session)
        session.execute_tool("add_tool", {"name": "fresh"})
        assert "fresh" in names(session)
        assert session.execute_tool("fresh", {"text": "hi"}).text == "hi"


@pytest.mark.parametrize(
    ("flag", "warning"),
    [("--endless-pages", "100 pages without a new tool"), ("--invalid-tool", "no_schema")],
)
def test_a_faulty_paged_list_gives_each_valid_tool_once(server, flag, warning, caplog):
    with session_of(server("--page-size", 4, flag)) as session:
        assert len(names(session)) == len(set(names(session))) == 19
    assert warning in caplog.text


def test_nameless_and_repeated_tools_are_skipped(caplog):
    more = json.dumps([7, {"name": 7}, {"name": "say", "inputSchema": {}}])
    with session_of(scripted(env={"MORE_TOOLS": more})) as session:
        assert sorted(names(session)) == ["environment", "say"]
    assert "2 tool(s) without a name" in caplog.text
    assert "a second tool named 'say'" in caplog.text


def test_the_depth_of_a_message_is_a_limit_that_can_be_raised():
    nested = '{"a":' * 220 + "1" + "}" * 220
    reply = {"line": '{"jsonrpc":"2.0","id":$ID,"result":{"structuredContent":' + nested + "}}"}
    with session_of(scripted()) as session:
        assert "200 levels (Limits.message_depth)" in session.execute_tool("say", reply).error
    with session_of(scripted(), limits=Limits(message_depth=230)) as session:
        assert session.execute_tool("say", reply).successful
