"""Tools that live in MCP servers, and a toolbox as an MCP server."""

import importlib
from typing import TYPE_CHECKING

from toolmod.mcp.oauth import OAuth
from toolmod.mcp.proxy.caller import Caller, from_caller
from toolmod.mcp.proxy.stdio import serve_stdio
from toolmod.mcp.source import MCPSource

if TYPE_CHECKING:
    from toolmod.mcp.proxy.app import create_app
    from toolmod.mcp.proxy.jwts import JWTVerifier
    from toolmod.mcp.proxy.tokens import BearerTokens

__all__ = [
    "BearerTokens",
    "Caller",
    "JWTVerifier",
    "MCPSource",
    "OAuth",
    "create_app",
    "from_caller",
    "serve_stdio",
]

# Only those who serve HTTP pay for its imports.
_FOR_HTTP = {"BearerTokens": "tokens", "JWTVerifier": "jwts", "create_app": "app"}


def __getattr__(name: str) -> object:
    if name in _FOR_HTTP:
        return getattr(importlib.import_module(f"toolmod.mcp.proxy.{_FOR_HTTP[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
