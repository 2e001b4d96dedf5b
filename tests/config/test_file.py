import json
import sys
from pathlib import Path

import pytest

from tests.support.http_servers import Site, serve
from tests.support.mcp_sources import names
from toolmod import Limits
from toolmod.config import load

SERVER = '[servers.a]\ncommand = "a"\n'
GIT = '[servers.repo]\ncommand = "mcp-server-git"\n'
TWO = GIT + '[servers.git]\ncommand = "mcp-server-git"\n'


def test_a_real_server_runs_beside_the_file_under_its_modifiers(write, git_repo, git_server):
    git_repo("project")
    rules = """
        [[modifiers]]
        use = "bind"
        arguments = { repo_path = "${TOOLMOD_UNSET:-project}" }
        [[modifiers]]
        use = "deny"
        names = ["git_reset"]
    """
    with load(str(write(GIT + rules))) as toolbox:
        session = toolbox.session()
        assert "git_reset" not in names(session)
        assert "Start project" in session.execute_tool("git_log", {}).text


def test_a_remote_server_gets_a_header_from_the_environment(write, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    with serve(Site("stateless")) as site:
        table = f'[servers.a]\nurl = "{site.url}"\nheaders.Authorization = "Bearer ${{TOKEN}}"'
        with load(write(table)) as toolbox:
            assert toolbox.session().execute_tool("echo", {"text": "hi"}).successful
    assert site.received("tools/call")[0]["authorization"] == "Bearer hunter2"


def test_several_servers_are_prefixed_and_a_chosen_name_wins(write, git_server):
    rule = '[[modifiers]]\nuse = "rename"\ntools = ["repo/git_log"]\ntool = "history"'
    with load(write(TWO + rule)) as toolbox:
        shown = set(names(toolbox.session()))
    assert {"repo_git_status", "git_status", "history", "git_log"} <= shown
    assert "repo_git_log" not in shown


def test_prefix_can_be_forced(write, git_server):
    with load(write("prefix = true\n" + GIT)) as toolbox:
        assert "repo_git_log" in names(toolbox.session())


def test_prefix_can_be_turned_off(write, git_server):
    script = Path(__file__).parents[1] / "support/scripted_server.py"
    other = f"[servers.b]\ncommand = '{sys.executable}'\nargs = ['{script}', 'reject']"
    with load(write("prefix = false\n" + GIT + other)) as toolbox:
        assert "git_log" in names(toolbox.session())


def test_paths_are_relative_to_the_file(read, tmp_path):
    bare, near, home, remote = read("""
        servers.bare = { command = "git" }
        servers.near = { command = "./bin/serve", cwd = "data" }
        servers.home = { command = "~/serve", cwd = "~" }
        servers.remote = { url = "http://127.0.0.1/mcp", call_timeout = inf }
    """).servers
    assert (bare.command, bare.cwd) == ("git", tmp_path)
    assert (Path(near.command), near.cwd) == (tmp_path / "bin/serve", tmp_path / "data")
    assert (Path(home.command), home.cwd) == (Path.home() / "serve", Path.home())
    assert (remote.cwd, remote.call_timeout) == (None, None)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a ${SET} b", 'a "x\\ ${SET} b'),
        ("${EMPTY}", ""),
        ("${EMPTY:-d}${TOOLMOD_UNSET:-e:-f}${TOOLMOD_UNSET:-}", "de:-f"),
        ("$${SET} $SET $$", "${SET} $SET $$"),
    ],
)
def test_variables_are_read_once_in_values_only(read, monkeypatch, written, meant):
    monkeypatch.setenv("SET", '"x\\ ${SET}')
    monkeypatch.setenv("EMPTY", "")
    [server] = read(SERVER + f'env = {{ "${{SET}}" = {json.dumps(written)} }}').servers
    assert server.env == {"${SET}": meant}


def test_a_number_can_come_from_a_variable(read, monkeypatch):
    monkeypatch.setenv("COUNT", "7")
    config = read(SERVER + 'start_timeout = "${COUNT}"\n[limits]\ntools = "${COUNT}"')
    assert (config.servers[0].start_timeout, config.limits) == (7, Limits(tools=7))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no settings"),
        ("version = 1", "no servers"),
        ("version = 2\nnovelty = 1", "newer toolmod"),
        ("version = 0", "'version' must be 1"),
        ("[server.a]", "unknown key 'server'. Did you mean 'servers'?"),
        ('prefix = "hunter2"', "'prefix' must be true or false"),
        (SERVER + "prefix = false", "top of the file"),
        (SERVER + 'arg = ["hunter2"]', "[servers.a]: unknown key 'arg'. Did you mean 'args'?"),
        (SERVER + 'Command = "hunter2"', "'command' is given twice"),
        (SERVER + 'args = "hunter2"', "'args' must be a list of strings"),
        (SERVER + "env = { PORT = 1 }", "'env' must be a table of strings"),
        (SERVER + 'start_timeout = "${TOKEN}"', "'start_timeout' must be a number"),
        (SERVER + "start_timeout = true", "'start_timeout' must be a number"),
        (SERVER + 'per = "hunter2"', "'everyone' or 'session'"),
        (SERVER + 'env.A = "hunter2${TOOLMOD_UNSET}"', "variable TOOLMOD_UNSET"),
        (SERVER + 'cwd = "${hunter2"', "Write $${"),
        (SERVER + 'cwd = "${A:-${B}}"', "Write $${"),
        (SERVER + '[servers.A]\ncommand = "a"', "other letter case"),
        ('[servers.a]\nurl = "${TOKEN}"', "[servers.a]: url must be a valid URL"),
        ("[servers.a]", "either command or url"),
        ("[limits]\ntool = 1", "[limits]: unknown key 'tool'. Did you mean 'tools'?"),
        ("[limits]\ntools = 0", "positive"),
    ],
)
def test_a_mistake_is_named_without_its_value(refusal, monkeypatch, content, message):
    monkeypatch.setenv("TOKEN", "hunter2")
    assert message in refusal(content)
    assert "hunter2" not in refusal(content)


def test_forward_limits_what_a_server_passes_on(read, refusal):
    table = '[servers.a]\ncommand = "x"\nforward = '
    assert read(table + '["prompts"]').servers[0].forward == ["prompts"]
    assert read(table + "[]").servers[0].forward == []
    assert "'resources' or 'prompts'" in refusal(table + '["resource"]')
