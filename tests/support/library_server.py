"""A server on the official SDK, of both eras, with resources and prompts. Its argument names it."""

import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import Completion

NAME = sys.argv[1]
server = MCPServer(NAME, instructions=f"Ask {NAME}.")


@server.resource(f"{NAME}://index")
def index() -> str:
    return f"The index of {NAME}"


@server.resource(f"{NAME}://pages/{{number}}")
def page(number: str) -> str:
    return f"Page {number} of {NAME}"


@server.prompt()
def summary(topic: str) -> str:
    return f"Sum up {topic} from {NAME}"


@server.completion()
async def complete(ref, argument, context):
    return Completion(values=[f"{argument.value} in {NAME}"])


@server.tool()
async def revise(ctx: Context) -> str:
    await ctx.debug("thinking")
    await ctx.warning("revising")
    await ctx.notify_resource_updated(f"{NAME}://index")
    await ctx.notify_prompts_changed()
    return "revised"


server.run()
