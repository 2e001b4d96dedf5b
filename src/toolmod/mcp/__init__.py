"""Tools that live in MCP servers, and a toolbox as an MCP server."""

from typing import TYPE_CHECKING

from toolmod.mcp.proxy.stdio import serve_stdio
from toolmod.mcp.source import MCPSource

if TYPE_CHECKING:
    from toolmod.mcp.proxy.app import create_app

__all__ = ["MCPSource", "create_app", "serve_stdio"]


def __getattr__(name: str) -> object:
    if name == "create_app":  # Only those who serve HTTP pay for its imports.
        from toolmod.mcp.proxy.app import create_app

        return create_app
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
