"""FastMCP's proxy for the command in `sys.argv`, over one connection that stays open."""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server.providers.proxy import FastMCPProxy


async def serve(command, *arguments):
    async with Client(StdioTransport(command, list(arguments)), mode="legacy") as client:
        proxy = FastMCPProxy(client_factory=lambda: client)
        await proxy.run_stdio_async(show_banner=False, log_level="ERROR")


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
