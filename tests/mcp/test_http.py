import asyncio
import json
import socket

import pytest
from starlette.responses import RedirectResponse, Response

from tests.support.http_servers import Site, serve
from tests.support.mcp_sources import eventually, names, session_of
from toolmod import Limits, Toolbox, ToolExecuteParams
from toolmod.core.errors import SourceError
from toolmod.mcp import MCPSource

pytestmark = pytest.mark.anyio

STREAM = "text/event-stream"


def only(*kinds):
    return pytest.mark.parametrize("site", kinds, indirect=True)


@pytest.fixture(params=["stateless", "handshake", "json", "sse"])
def site(request):
    with serve(Site(request.param)) as site:
        yield site


def source(site, **settings):
    return MCPSource("site", url=site.url, **settings)


def on_calls(site, respond):
    site.intercept = lambda _, m: respond(m) if m.get("method") == "tools/call" else None


def test_the_transport_and_era_are_found_and_large_results_arrive(site):
    with session_of(source(site)) as session:
        assert session.execute_tool("echo", {"text": "é\u2028\n"}).text == "é\u2028\n"
        assert len(session.execute_tool("big", {"size": 3_000_000}).text) == 3_000_000
    assert bool(site.received("initialize")) == (site.kind != "stateless")
    assert bool(site.received("DELETE")) == (site.kind in ("handshake", "json"))


def test_a_message_over_the_limit_is_refused_by_its_name(site):
    with session_of(source(site), limits=Limits(message_bytes=50_000)) as session:
        assert "Limits.message_bytes" in session.execute_tool("big", {"size": 60_000}).error
        assert session.execute_tool("big", {"size": 40_000}).successful


async def test_overlapping_calls_on_one_connection_each_send_their_own_headers(site):
    async with Toolbox([source(site, headers={"X-User": "default"})]) as toolbox:

        async def call(**headers):
            params = ToolExecuteParams(arguments={"name": "x-user"}, headers=headers)
            return (await toolbox.session().aexecute_tool("header", params)).text

        users = [f"user{n}" for n in range(10)]
        assert await asyncio.gather(*(call(**{"x-user": user}) for user in users)) == users
        assert await call() == "default"
        assert "line break" in await call(**{"x-user": "a\r\nX-Admin: 1"})
    assert len(site.received("tools/call")) == 11


@only("stateless")
def test_marked_arguments_are_mirrored_in_headers(site):
    with session_of(source(site)) as session:
        assert session.execute_tool("locate", {"region": "eu"}).text == "eu"
        assert session.execute_tool("locate", {"region": "Zürich\n"}).text == "Zürich\n"
    headers = site.received("tools/call")[0]
    assert (headers["mcp-name"], headers["mcp-param-region"]) == ("locate", "eu")


async def test_cancelling_a_call_stops_the_tool(site):
    async with Toolbox([source(site)]) as toolbox:
        call = asyncio.create_task(toolbox.session().aexecute_tool("wait"))
        assert await asyncio.to_thread(site.running.wait, 20)
        call.cancel()
        assert await asyncio.to_thread(site.cancelled.wait, 20)


def test_a_list_change_is_followed(site):
    with session_of(source(site)) as session:
        assert "grown" not in names(session)
        assert session.execute_tool("grow").successful
        eventually(lambda: "grown" in names(session))


@pytest.mark.parametrize("kind", ["stateless", "handshake", "sse"])
def test_a_server_that_comes_back_is_used_again(kind):
    with serve(Site(kind)) as site:
        toolbox = Toolbox([source(site)]).__enter__()
        session = toolbox.session()
        assert session.execute_tool("echo", {"text": "one"}).successful
    try:
        assert session.execute_tool("echo", {"text": "two"}).error_kind == "unavailable"
        with serve(Site(kind), site.port):
            eventually(lambda: session.execute_tool("echo", {"text": "three"}).successful)
    finally:
        toolbox.__exit__(None, None, None)


@only("handshake")
@pytest.mark.parametrize("status", [404, 400])
async def test_calls_turned_away_by_an_expired_session_run_once_in_a_new_one(site, status):
    async with Toolbox([source(site)]) as toolbox:
        session = toolbox.session()
        await session.atools()
        old = site.received("tools/list")[0]["mcp-session-id"].encode()
        gone = Response("No valid session ID", status)
        site.intercept = lambda scope, _: gone if old in dict(scope["headers"]).values() else None
        calls = [session.aexecute_tool("echo", {"text": text}) for text in "abc"]
        assert [response.text for response in await asyncio.gather(*calls)] == list("abc")
    assert len(site.received("initialize")) == 2
    assert sum(h["mcp-session-id"] != old.decode() for h in site.received("tools/call")) == 3


@only("stateless", "handshake")
def test_a_bad_answer_fails_the_call_which_is_not_sent_again(site):
    answers = {
        "HTTP 502 Bad Gateway": Response("<html>", 502),
        "not valid JSON": Response("<html>", media_type="text/html"),
        "no reply": Response('{"jsonrpc":"2.0","id":"other","result":{}}'),
        "without a reply": Response(": bye\n\n", media_type=STREAM),
        "nested too deeply": Response("[" * 100_000),
        "custom": Response('{"id":null,"error":{"code":1,"message":"custom"}}', 400),
    }
    with session_of(source(site)) as session:
        for complaint, answer in answers.items():
            on_calls(site, lambda _, answer=answer: answer)
            assert complaint in session.execute_tool("echo", {"text": ""}).error
    assert len(site.received("tools/call")) == len(answers)


@only("handshake")
def test_a_stream_that_ends_early_is_resumed(site):
    reply = {"jsonrpc": "2.0", "result": {"content": [{"type": "text", "text": "late"}]}}

    def intercept(scope, message):
        if message.get("method") == "tools/call":
            reply["id"] = message["id"]
            return Response("id: 7\nretry: 10\ndata:\n\n", media_type=STREAM)
        if (b"last-event-id", b"7") in scope["headers"]:
            return Response(f"data: {json.dumps(reply)}\n\n", media_type=STREAM)
        return None

    site.intercept = intercept
    with session_of(source(site)) as session:
        assert session.execute_tool("echo", {"text": ""}).text == "late"
    assert len(site.received("tools/call")) == 1


@only("stateless")
def test_a_cookie_is_not_sent_with_later_calls(site):
    with session_of(source(site)) as session:
        on_calls(site, lambda _: Response(status_code=500, headers={"set-cookie": "user=ann"}))
        session.execute_tool("echo", {"text": ""})
        on_calls(site, lambda _: None)
        assert session.execute_tool("header", {"name": "cookie"}).text == "absent"


@only("stateless")
def test_a_refused_start_gives_the_status_and_no_secret(site):
    site.intercept = lambda *_: Response("bad key hunter2", 401)
    url = site.url.replace("//", "//me:hunter2@") + "?key=hunter2"
    with pytest.raises(SourceError) as caught, session_of(MCPSource("site", url=url)) as session:
        session.tools()
    assert f"({site.url}) failed to start: it answered HTTP 401 Unauthorized" in str(caught.value)
    assert "hunter2" not in str(caught.value)


@only("stateless")
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_headers_never_go_to_another_origin(site, transport):
    with serve(Site("stateless")) as other:
        endpoint = Response(f"event: endpoint\ndata: {other.url}\n\n", media_type=STREAM)
        site.intercept = lambda *_: endpoint if transport == "sse" else RedirectResponse(other.url)
        with pytest.raises(SourceError), session_of(source(site, transport=transport)) as session:
            session.tools()
    assert not other.requests


def test_a_closed_port_fails_the_start():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        remote = MCPSource("site", url=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with (
            pytest.raises(SourceError, match="could not be reached"),
            session_of(remote) as session,
        ):
            session.tools()
