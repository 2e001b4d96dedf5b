"""Modifiers written for Composio's SDK, unchanged, on a local tool. It needs no network."""

from composio import after_execute, before_execute, schema_modifier
from composio.core.models._modifiers import before_execute_meta

from toolmod import Tool, Toolbox, ToolSchema
from toolmod.integrations.composio import import_modifiers


@schema_modifier(toolkits=["github"])
def advise(tool, toolkit, schema):
    schema.description += " Look for a duplicate first."
    return schema


@before_execute(tools=["GITHUB_CREATE_ISSUE"])
def label(tool, toolkit, params):
    params["arguments"]["labels"] = ["agent"]
    return params


@after_execute(tools=["GITHUB_CREATE_ISSUE"])
def trim(tool, toolkit, response):
    response["data"].pop("node_id", None)
    return response


@before_execute_meta(tools=["COMPOSIO_MULTI_EXECUTE_TOOL"])
def announce(tool, toolkit, session_id, params):
    print(session_id, "runs", [call["tool_slug"] for call in params["tools"]])
    return params


# With an account: tools = import_tools(Composio(), user_id="u-1", toolkits=["github"])
schema = ToolSchema(
    slug="GITHUB_CREATE_ISSUE",
    toolkit="github",
    description="Open an issue.",
    input_parameters={"type": "object", "properties": {"title": {"type": "string"}}},
)
tools = [Tool(schema, lambda params: {"node_id": "I_kw", **params.arguments})]
toolbox = Toolbox(tools, [import_modifiers([advise, label, trim, announce])])

session = toolbox.session()
print(session.tools()[0].description)
print(session.execute_tool("GITHUB_CREATE_ISSUE", {"title": "Slow start"}).data)

batch = {"calls": [{"name": "GITHUB_CREATE_ISSUE", "arguments": {"title": "Typo"}}]}
print(toolbox.session("support-17", meta_tools=True).execute_tool("call_tools", batch).data)
