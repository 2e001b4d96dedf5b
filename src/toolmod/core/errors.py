"""What toolmod raises and warns of, and what tools and modifiers raise to it."""

from collections.abc import Sequence
from typing import Literal

ErrorKind = Literal[
    "unknown_tool", "invalid_arguments", "denied", "tool", "timeout", "unavailable", "internal"
]


class ToolmodError(Exception):
    """The base of toolmod's errors. `tool_ran` says whether the call's tool had been started."""

    tool_ran: bool = False


class ConfigurationError(ToolmodError):
    """A toolbox, tool, modifier or setting is wrong, whatever the model does."""


class SourceError(ConfigurationError):
    """A source of tools, such as an MCP server, could not be started or listed."""


class MissingExtension(ToolmodError, LookupError):
    """The caller's context lacks a value that a tool, modifier or setting requires."""


class ModifierError(ToolmodError):
    """A modifier raised, returned the wrong type or left the call unfit to run."""

    def __init__(self, message: str, modifier: str = "", kind: str = "", tool: str = "") -> None:
        super().__init__(message)
        self.modifier = modifier
        self.kind = kind
        self.tool = tool


class ToolError(ToolmodError):
    """Raised by a tool or modifier to fail the call. The model reads the message."""

    def __init__(self, message: str = "The tool failed.", kind: ErrorKind = "tool") -> None:
        super().__init__(message)
        self.kind = kind


class ToolDenied(ToolError):
    """Raised by a tool or modifier to refuse the call. The model reads the message."""

    def __init__(self, message: str = "This call is not allowed.") -> None:
        super().__init__(message, "denied")


class CallPaused(Exception):
    """Raised by a host that will stop here and replay the call. The pipeline lets it through."""


class ArgumentsRejected(Exception):
    """A function refused arguments that its schema allowed: (own path, reason) for each."""

    def __init__(self, problems: Sequence[tuple[tuple[str | int, ...], str]]) -> None:
        super().__init__(problems)
        self.problems = problems


class ToolmodWarning(UserWarning):
    """The base of toolmod's warnings."""


class UnmatchedScopeWarning(ToolmodWarning):
    """A modifier names a tool, toolkit or parameter that does not exist."""


class InvalidSchemaWarning(ToolmodWarning):
    """A tool's own schema is not valid JSON Schema, so only its valid parts are checked."""
