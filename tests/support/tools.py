"""Small tools and callers for tests of the pipeline."""

import asyncio
from dataclasses import dataclass

from toolmod import Tool, Toolbox, ToolExecutionResponse, ToolSchema


@dataclass(frozen=True)
class Tenant:
    id: str


class Recorder:
    """A tool that keeps the params of its calls, and returns `result` or else its arguments."""

    def __init__(self, slug="echo", toolkit="local", properties=None, result=None, **schema):
        self.calls = []
        self.result = result
        properties = {"text": {"type": "string"}} if properties is None else properties
        definition = ToolSchema(
            slug=slug,
            toolkit=toolkit,
            annotations=schema.pop("annotations", {}),
            output_parameters=schema.pop("output", None),
            input_parameters={"type": "object", "properties": properties, **schema},
        )
        self.tool = Tool(definition, self._handle)

    def _handle(self, params):
        self.calls.append(params)
        return params.arguments if self.result is None else self.result

    @property
    def arguments(self):
        return [params.arguments for params in self.calls]


def session_of(tools, *modifiers, **options):
    """A session over one tool or several, any of which may be a `Recorder`."""
    tools = tools if isinstance(tools, list) else [tools]
    tools = [tool.tool if isinstance(tool, Recorder) else tool for tool in tools]
    return Toolbox(tools, modifiers).session(**options)


def call_sync(session, *args, **kwargs):
    return session.execute_tool(*args, **kwargs)


def call_async(session, *args, **kwargs):
    return asyncio.run(session.aexecute_tool(*args, **kwargs))


def mcp_result(*texts, **fields):
    """A response as an MCP server would have sent it."""
    content = [{"type": "text", "text": text} for text in texts] + fields.pop("blocks", [])
    return ToolExecutionResponse.from_mcp({"content": content, **fields})
