"""Tools that live in MCP servers."""

from toolmod.mcp.source import MCPSource

__all__ = ["MCPSource"]
