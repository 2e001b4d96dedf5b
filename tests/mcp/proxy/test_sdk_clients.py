"""The official clients use the real git, filesystem and memory servers through one proxy."""

import asyncio
import json
import os
import subprocess
from functools import partial
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

from tests.support.proxy import proxy_command, write_config

RULES = """
[[modifiers]]
use = "bind"
toolkits = ["git"]
arguments = {{ repo_path = {repo} }}
[[modifiers]]
use = "deny"
names = ["write_file"]
[[modifiers]]
use = "approve"
tools = ["create_entities"]
[[modifiers]]
use = "redact"
[[modifiers]]
use = "select"
tools = ["read_graph"]
expression = "entities[].name"
"""


def python_client(mode, command, calls, node):
    async def accept(context, params):
        return ElicitResult(action="accept", content={})

    async def run():
        server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
        async with Client(server, mode=mode, elicitation_callback=accept) as client:
            outcome = (await client.list_tools()).model_dump(by_alias=True)
            results = [await client.call_tool(name, arguments) for name, arguments in calls]
        return outcome | {"results": [result.model_dump(by_alias=True) for result in results]}

    return asyncio.run(run())


def typescript_client(command, calls, node):
    script = Path(__file__).parents[2] / "support" / "typescript_client.mjs"
    job = json.dumps({"command": command, "calls": calls})
    return json.loads(subprocess.check_output([node, script], input=job, text=True))


@pytest.mark.parametrize(
    "client",
    [partial(python_client, "auto"), partial(python_client, "legacy"), typescript_client],
    ids=["python stateless", "python handshake", "typescript"],
)
def test_modifiers_hold_for_real_servers(client, git_server, git_repo, node_server, tmp_path):
    repo = git_repo()
    (repo / ".env").write_text("DB_PASSWORD=correct-horse-battery\n")
    memory = ["env", f"MEMORY_FILE_PATH={tmp_path / 'memory.jsonl'}", *node_server("memory")]
    servers = {"git": git_server, "files": [*node_server("filesystem"), repo], "memory": memory}
    rules = RULES.format(repo=json.dumps(str(repo)))
    config = write_config(tmp_path / "toolmod.toml", servers, rules)
    entity = {"name": "toolmod", "entityType": "library", "observations": []}
    calls = [
        ["git_log", {}],
        ["git_log", {"repo_path": str(tmp_path)}],
        ["files_read_text_file", {"path": str(repo / ".env")}],
        ["memory_create_entities", {"entities": [entity]}],
        ["memory_read_graph", {}],
    ]

    outcome = client(proxy_command("-c", config), calls, node_server("memory")[0])

    tools = {tool["name"]: tool for tool in outcome["tools"]}
    assert "files_write_file" not in tools and "files_read_text_file" in tools
    assert "repo_path" not in tools["git_log"]["inputSchema"]["properties"]
    log, forged, secret, _, graph = outcome["results"]
    assert "Start repo" in log["content"][0]["text"]
    assert forged["isError"]
    assert "DB_PASSWORD" in str(secret) and "correct-horse" not in str(secret)
    assert json.loads(graph["content"][0]["text"]) == ["toolmod"]
