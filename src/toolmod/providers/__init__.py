"""A session's tools in the form that each model provider takes. No provider's SDK is imported."""

from toolmod.providers.anthropic import AnthropicTools
from toolmod.providers.gemini import GeminiTools
from toolmod.providers.openai_chat import OpenAIChatTools
from toolmod.providers.openai_responses import OpenAIResponsesTools
from toolmod.providers.turns import ToolCall

__all__ = ["AnthropicTools", "GeminiTools", "OpenAIChatTools", "OpenAIResponsesTools", "ToolCall"]
