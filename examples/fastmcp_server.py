"""A FastMCP server's tool, served again with a bound parameter and an approval, all in memory."""

import asyncio

from fastmcp import Client, FastMCP

from toolmod import Toolbox
from toolmod.integrations.fastmcp import export_tools, import_tools
from toolmod.modifiers import approve, bind

shop = FastMCP("shop")


@shop.tool
def refund(account: str, amount: int) -> str:
    """Pay money back."""
    return f"Refunded {amount} to {account}."


toolbox = Toolbox(
    [import_tools(shop, toolkit="shop")], [bind({"account": "acme"}), approve(tools="refund")]
)
server = FastMCP("clerk", providers=[export_tools(toolbox.session())])


async def answer(question, response_type, params, context):
    print(question, "Yes.")
    return {"approve": True}


async def main():
    async with Client(server, elicitation_handler=answer) as client:
        print((await client.call_tool("refund", {"amount": 30})).data)


asyncio.run(main())
