"""Composio's tools in a toolbox, and modifiers written for its SDK on any tool."""

try:
    import composio  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "This module needs the `composio` extra. "
        "In a clone of toolmod, run: pip install '.[composio]'"
    ) from error

from toolmod.integrations.composio._modifiers import import_modifiers
from toolmod.integrations.composio._tools import import_tools

__all__ = ["import_modifiers", "import_tools"]
