"""A scripted model finds and calls tools among all of the catalog's."""

import sys
from pathlib import Path

import pytest

from tests.support.catalog_tools import toolbox_of
from tests.support.proxy import Wire

pytestmark = pytest.mark.filterwarnings("ignore::toolmod.InvalidSchemaWarning")

TASKS = {
    "take a screenshot of the browser page": "screenshot",
    "send a message to a slack channel": "message",
    "获取所有菜谱": "allrecipes",
}


def sample(schema):
    if schema.get("type") != "object":
        return "2026-01-01"
    return {name: sample(schema["properties"][name]) for name in schema.get("required", [])}


def work(call):
    """Search, read the schemas of what is found, and call all of that."""
    for task, expected in TASKS.items():
        names = [tool["name"] for tool in call("search_tools", {"query": task})["tools"]]
        tools = call("get_tool_schemas", {"names": names})["tools"]
        calls = [{"name": t["name"], "arguments": sample(t["input_schema"])} for t in tools]
        results = call("call_tools", {"calls": calls})["results"]
        answers = [result["data"] for result in results if result["successful"]]
        assert any(expected in answer["ran"].casefold() for answer in answers), results


def test_in_process(shared):
    toolbox = toolbox_of(shared / "data" / "catalog.jsonl")
    session = toolbox.session(meta_tools=True)
    assert (len(toolbox.session().tools()), len(session.tools())) == (1575, 3)
    work(lambda name, arguments: session.execute_tool(name, arguments).data)


def test_through_the_proxy(shared):
    command = [sys.executable, "-m", "tests.support.catalog_tools", shared / "data/catalog.jsonl"]
    with Wire(command, "stateless", cwd=Path(__file__).parents[2]) as wire:
        wire.greet()
        assert wire.tools() == ["search_tools", "get_tool_schemas", "call_tools"]
        work(lambda name, arguments: wire.call(name, arguments)["result"]["structuredContent"])
