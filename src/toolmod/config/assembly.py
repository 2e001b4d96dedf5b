"""A toolbox and its caller, from a module and at most one server."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from toolmod.config.module import load_module
from toolmod.core.errors import ConfigurationError
from toolmod.core.extensions import ToolCallExtensions
from toolmod.core.sources import ToolSource
from toolmod.runtime.toolbox import Toolbox

_TOOLKIT = "server"


class Assembly(NamedTuple):
    """An unopened toolbox, and the context of whoever runs the command."""

    toolbox: Toolbox
    extensions: ToolCallExtensions


def assemble(module: Path | None, url: str | None, command: Sequence[str]) -> Assembly:
    """Put the module's modifiers in front of the server's tools and its own. Starts nothing."""
    servers = _servers(url, command)
    names = _settings_in(module) if module else {}
    tools = names.get("tools", [])
    if not servers and not tools:
        raise ConfigurationError(
            "There are no tools. End the command with `-- COMMAND ...`, give --url URL, "
            "or give -m a module that has a `tools` list."
        )
    try:
        toolbox = Toolbox([servers, tools], modifiers=names.get("modifiers", []))
        return Assembly(toolbox, ToolCallExtensions(names.get("extensions", [])))
    except (ConfigurationError, TypeError) as error:
        raise ConfigurationError(f"{module}: {error}") from error


def _servers(url: str | None, command: Sequence[str]) -> list[ToolSource]:
    if url is None and not command:
        return []
    if url is not None and command:
        raise ConfigurationError("Give either --url or `-- COMMAND`, not both.")
    from toolmod.mcp import MCPSource

    if url is not None:
        return [MCPSource(_TOOLKIT, url=url)]
    return [MCPSource(_TOOLKIT, command=command[0], args=command[1:], env=os.environ)]


def _settings_in(path: Path) -> dict[str, Any]:
    names = vars(load_module(path))
    # Required even when empty: a misspelt list of rules must not leave a server unguarded.
    if names.get("modifiers") is None:
        raise ConfigurationError(f"{path} has no `modifiers` list. Add one, even if it is empty.")
    return names
