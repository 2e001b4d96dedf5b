import asyncio
import os
import signal
import subprocess
import sys

import pytest

from tests.support.mcp_sources import (
    eventually,
    is_running,
    names,
    scripted,
    session_of,
    source_of,
)
from toolmod import Limits, Toolbox
from toolmod.core.errors import SourceError

pytestmark = pytest.mark.anyio


def start_error(source, **options):
    with pytest.raises(SourceError) as caught, session_of(source, **options) as session:
        session.tools()
    return str(caught.value)


@pytest.mark.parametrize("mode", ["reject", "ignore", "die", "sulk", "only"])
def test_a_server_is_reached_however_it_takes_discovery(mode):
    with session_of(scripted(mode)) as session:
        assert "PATH" in session.execute_tool("environment").data


def test_a_server_that_starts_slowly_is_started_once(server, journal):
    with session_of(server("--start-delay", 2.2)) as session:
        session.execute_tool("add_tool")
        assert "added" in names(session)
    assert len(journal.events("start")) == 1


def test_a_missing_command_is_named_with_the_cause():
    message = start_error(source_of(["no-such-server", "--flag"]))
    assert "'server' (no-such-server --flag)" in message
    assert "No such file" in message


def test_a_failed_start_shows_the_end_of_stderr_made_safe():
    code = (
        "import os, sys; print('.' * 99999, file=sys.stderr);"
        "sys.exit(chr(27) + '[2J bad key ' + os.environ['KEY'])"
    )
    message = start_error(source_of([sys.executable, "-c", code], env={"KEY": "hunter2"}))
    assert "exited with status 1" in message
    assert message.endswith(r"\x1b[2J bad key ***")
    assert len(message) < 3000


def test_a_server_that_hangs_at_start_times_out_and_is_ended(server, journal):
    assert "within 1 s (start_timeout)" in start_error(server("--hang-at-start", start_timeout=1))
    assert not is_running(journal.events("start")[0]["pid"])


def test_too_many_tools_are_refused_by_the_limits_name(server):
    assert "(Limits.tools)" in start_error(server("--page-size", 2), limits=Limits(tools=5))


async def test_cancelling_a_start_leaves_no_process(server, journal):
    async def use():
        async with Toolbox([server("--hang-at-start")]) as toolbox:
            await toolbox.session().atools()

    opening = asyncio.create_task(use())
    [start] = await asyncio.to_thread(eventually, lambda: journal.events("start"))
    opening.cancel()
    await asyncio.wait([opening])
    assert await asyncio.to_thread(eventually, lambda: not is_running(start["pid"]))


@pytest.mark.parametrize("mid_line", [False, True])
def test_a_crash_fails_the_call_once_and_the_next_call_restarts(server, journal, mid_line):
    with session_of(server()) as session:
        session.execute_tool("add_tool")
        child = int(session.execute_tool("spawn_child").text)
        response = session.execute_tool("crash", {"mid_line": mid_line})
        assert response.error_kind == "unavailable"
        assert sys.executable not in response.error
        assert session.execute_tool("count").text == "1"
        assert "added" not in names(session)
        eventually(lambda: not is_running(child))
    assert [call["params"]["name"] for call in journal.received("tools/call")].count("crash") == 1


async def test_callers_share_the_restart_of_a_server_killed_while_idle(server, journal):
    async with Toolbox([server()]) as toolbox:
        call = toolbox.session().aexecute_tool
        pid = (await call("whoami")).data["pid"]
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not is_running(pid))
        responses = await asyncio.gather(*(call("count") for _ in range(5)))
    assert sorted(response.text for response in responses) == list("12345")
    assert len(journal.events("start")) == 2


def test_restarts_back_off_and_the_server_comes_back(unruly, tmp_path, caplog):
    launcher = 'if [ -e broken ]; then echo "disk full" >&2; exit 3; fi; exec "$@"'
    source = source_of(["sh", "-c", launcher, "sh", *unruly()], cwd=tmp_path)
    with session_of(source) as session:
        (tmp_path / "broken").touch()
        session.execute_tool("crash")
        responses = [session.execute_tool("count") for _ in range(30)]
        assert {response.error_kind for response in responses} == {"unavailable"}
        assert "disk full" not in responses[0].error
        tries = [r for r in caplog.records if r.name == "toolmod.mcp" and "disk" in r.getMessage()]
        assert 2 <= len(tries) < 10
        (tmp_path / "broken").unlink()
        eventually(lambda: session.execute_tool("count").successful)


def test_closing_ends_a_stubborn_server_its_launcher_and_its_child(unruly, journal):
    argv = unruly("--ignore-eof", "--ignore-sigterm", "--journal", journal.path)
    with session_of(source_of(["sh", "-c", '"$@"; true', "sh", *argv])) as session:
        pids = [
            session.execute_tool("whoami").data["pid"],
            session.execute_tool("spawn_child").text,
        ]
    assert journal.events("eof")
    assert journal.events("sigterm")
    eventually(lambda: not any(map(is_running, pids)))


def test_a_polite_server_gets_no_signal_and_can_be_opened_again(server, journal):
    toolbox = Toolbox([server()])
    for _ in range(2):
        with toolbox:
            assert toolbox.session().execute_tool("count").text == "1"
    assert len(journal.events("eof")) == 2
    assert not journal.events("sigterm")


def test_a_program_that_forgets_to_close_leaves_no_server(unruly, journal):
    code = (
        "import sys; from toolmod import Toolbox; from toolmod.mcp import MCPSource;"
        "toolbox = Toolbox([MCPSource('s', command=sys.argv[1], args=sys.argv[2:])]).__enter__();"
        "toolbox.session().tools()"
    )
    argv = unruly("--ignore-eof", "--journal", journal.path)
    subprocess.run([sys.executable, "-c", code, *argv], check=True)
    eventually(lambda: not is_running(journal.events("start")[0]["pid"]))
