"""One list, in each of the shapes that MCP servers give it."""

import json

from toolmod import Tool, Toolbox, ToolExecutionResponse, ToolSchema

ITEMS = [{"id": 1, "user": {"Email": "ada", "id": 7}}, {"id": 2, "email": "team"}]


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}


SHAPES = {
    "text": {"content": [text(ITEMS)]},
    "a block per item": {"content": [*map(text, ITEMS)]},
    "wrapped text": {"content": [text(ITEMS)], "structuredContent": {"result": json.dumps(ITEMS)}},
    "wrapped list": {"content": [*map(text, ITEMS)], "structuredContent": {"result": ITEMS}},
    "prose beside": {"content": [text("ada has one")], "structuredContent": {"result": ITEMS}},
}


def respond(result, *modifiers):
    """The response of a tool that gives this MCP result."""
    tool = Tool(ToolSchema(slug="get"), lambda params: ToolExecutionResponse.from_mcp(result))
    return Toolbox([tool], modifiers=modifiers).session().execute_tool("get")
