"""Tools to and from the OpenAI Agents SDK."""

try:
    import agents  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "This module needs the `openai-agents` extra. "
        "In a clone of toolmod, run: pip install '.[openai-agents]'"
    ) from error

from toolmod.integrations.openai_agents._export import SessionAgent, export_tools
from toolmod.integrations.openai_agents._import import import_tools
from toolmod.integrations.openai_agents._records import approval_requests, result_extensions

__all__ = ["SessionAgent", "approval_requests", "export_tools", "import_tools", "result_extensions"]
