"""`toolmod.toml`: what it holds, and the toolbox that it gives."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import toolmod.modifiers
from toolmod.config.document import read_document
from toolmod.config.entries import modifier_from
from toolmod.config.module import Modules
from toolmod.config.tables import arguments_for, checked, located, path_from, respell
from toolmod.core.errors import ConfigurationError
from toolmod.core.limits import Limits
from toolmod.core.modifier import Modifier, Modifiers, flatten
from toolmod.core.sources import ToolSource
from toolmod.runtime.toolbox import Toolbox

_VERSION = 1
_KEYS = ("version", "prefix", "servers", "modifiers", "limits")
_SERVER_TYPES = {"command": str, "args": list[str]} | dict.fromkeys(
    ("env", "headers"), dict[str, str]
)


@dataclass(frozen=True, kw_only=True)
class Config:
    """A file's settings, checked. Nothing in it has been started."""

    servers: Sequence[ToolSource] = ()
    modifiers: Sequence[Modifier] = ()
    limits: Limits = field(default_factory=Limits)
    prefix: bool | None = None

    def toolbox(
        self, servers: Sequence[ToolSource] = (), tools: Any = (), modifiers: Modifiers = ()
    ) -> Toolbox:
        """A toolbox of these settings, and after them the given servers, tools and modifiers."""
        servers = [*self.servers, *servers]
        stack = [*self.modifiers, *flatten(modifiers)]
        if len(servers) > 1 if self.prefix is None else self.prefix:
            toolkits = {server.toolkit for server in servers}
            prefix = toolmod.modifiers.rename(prefix=True)
            # First, so that a name which the user chose replaces it.
            stack.insert(0, prefix.when(lambda tool, toolkit: toolkit in toolkits))
        return Toolbox([servers, tools], modifiers=stack, limits=self.limits)


def load(path: str | os.PathLike[str]) -> Toolbox:
    """The unopened toolbox that a `toolmod.toml` describes.

    Python files that it names are run; no server is started. A mistake raises
    `ConfigurationError`, which names the file and the entry, and shows no setting's value.
    """
    config = read_config(Path(path), Modules())
    if not config.servers:
        raise ConfigurationError(f"{path}: it has no servers. Add a [servers.NAME] table.")
    return config.toolbox()


def read_config(path: Path, modules: Modules) -> Config:
    """The file's settings. Raises `ConfigurationError`."""
    with located(path):
        path = Path(os.path.expanduser(path))
        folder = path.absolute().parent
        document = respell(read_document(path), _KEYS, others=True)
        # Before the keys are checked, since a later version will have more.
        _check_version(checked("version", document.get("version", _VERSION), int, folder))
        document = respell(document, _KEYS)
        prefix = document.get("prefix")
        with located("[limits]"):
            limits = Limits(**arguments_for(Limits, document.get("limits", {}), folder))
        return Config(
            prefix=None if prefix is None else checked("prefix", prefix, bool, folder),
            limits=limits,
            servers=_servers(document.get("servers", {}), folder),
            modifiers=_modifiers(document.get("modifiers", []), folder, modules),
        )


def _check_version(version: int) -> None:
    if version > _VERSION:
        raise ConfigurationError(
            f"its 'version' is for a newer toolmod. This one reads version {_VERSION}: upgrade it."
        )
    if version < _VERSION:
        raise ConfigurationError(f"'version' must be {_VERSION}.")


def _servers(tables: object, folder: Path) -> list[ToolSource]:
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise ConfigurationError("start each server with [servers.NAME], in single brackets.")
    servers: dict[str, ToolSource] = {}
    for name, table in tables.items():
        with located(f"[servers.{name if name.isprintable() else repr(name)}]"):
            if name.casefold() in servers:
                raise ConfigurationError("another server has this name, in other letter case.")
            servers[name.casefold()] = _server(name, table, folder)
    return list(servers.values())


def _server(name: str, table: dict[str, Any], folder: Path) -> ToolSource:
    from toolmod.mcp import MCPSource

    if misplaced := table.keys() & {"version", "prefix"}:
        raise ConfigurationError(f"put {min(misplaced)!r} at the top of the file, above any table.")
    settings = arguments_for(MCPSource, table, folder, skip=["toolkit"], extra=_SERVER_TYPES)
    if command := settings.get("command"):
        program = path_from(folder, command, "command")
        if os.path.dirname(command):
            settings["command"] = str(program)
        settings.setdefault("cwd", folder)
    for timeout in ("start_timeout", "call_timeout"):
        if settings.get(timeout) == math.inf:  # TOML has no None
            settings[timeout] = None
    try:
        return MCPSource(name, **settings)
    except ConfigurationError as error:
        reason = str(error).removeprefix(f"MCP server {name!r}: ").replace("or None", "or inf")
        raise ConfigurationError(reason) from None


def _modifiers(entries: object, folder: Path, modules: Modules) -> list[Modifier]:
    if not isinstance(entries, list):
        raise ConfigurationError("start each modifier with [[modifiers]], in two brackets.")
    return [modifier_from(entry, n, folder, modules) for n, entry in enumerate(entries, 1)]
