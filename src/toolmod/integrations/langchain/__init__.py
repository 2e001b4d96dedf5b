"""Tools to and from LangChain and LangGraph."""

try:
    import langchain.agents  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "This module needs the `langchain` extra. "
        "In a clone of toolmod, run: pip install '.[langchain]'"
    ) from error

from toolmod.integrations.langchain._export import export_tools
from toolmod.integrations.langchain._import import import_tools
from toolmod.integrations.langchain._messages import result_extensions
from toolmod.integrations.langchain._middleware import export_middleware

__all__ = ["export_middleware", "export_tools", "import_tools", "result_extensions"]
