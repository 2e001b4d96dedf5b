"""Tools to and from Pydantic AI."""

try:
    import pydantic_ai  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "This module needs the `pydantic-ai` extra. "
        "In a clone of toolmod, run: pip install '.[pydantic-ai]'"
    ) from error

from toolmod.integrations.pydantic_ai._capability import export_capability
from toolmod.integrations.pydantic_ai._export import export_tools
from toolmod.integrations.pydantic_ai._import import import_tools
from toolmod.integrations.pydantic_ai._messages import result_extensions

__all__ = ["export_capability", "export_tools", "import_tools", "result_extensions"]
