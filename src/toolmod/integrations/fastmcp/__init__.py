"""Tools to and from FastMCP."""

try:
    import fastmcp  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "This module needs the `fastmcp` extra. "
        "In a clone of toolmod, run: pip install '.[fastmcp]'"
    ) from error

from toolmod.integrations.fastmcp._export import export_tools, result_extensions
from toolmod.integrations.fastmcp._import import import_tools

__all__ = ["export_tools", "import_tools", "result_extensions"]
