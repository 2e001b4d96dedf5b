"""Every tool of the catalog, in each provider's form, before a checker that is not the exporter."""

from functools import cache

import pytest

from tests.support.catalog_tools import toolbox_of
from tests.support.provider_rules import CHECKS, either
from toolmod import Tool, Toolbox, ToolSchema
from toolmod.providers import AnthropicTools, GeminiTools, OpenAIChatTools, OpenAIResponsesTools

pytestmark = pytest.mark.filterwarnings("ignore::toolmod.InvalidSchemaWarning")

EXPORTERS = {
    "openai_chat": OpenAIChatTools,
    "openai_responses": OpenAIResponsesTools,
    "anthropic_messages": AnthropicTools,
    "gemini": GeminiTools,
}


@pytest.fixture(scope="module")
def sessions(shared):
    """The catalog in sessions of `size` tools."""
    schemas = toolbox_of(shared / "data/catalog.jsonl").session().tools()
    tools = [Tool(ToolSchema.from_mcp(each.to_mcp(), each.toolkit), print) for each in schemas]
    return cache(
        lambda size: [Toolbox(tools[at : at + size]).session() for at in range(0, len(tools), size)]
    )


def exported(provider, sessions, **options):
    definitions, problems = [], []
    for session in sessions:
        tools = EXPORTERS[provider](session, **options).tools()
        problems += CHECKS[provider](tools)
        for tool in tools:
            definitions += either(tool, "function_declarations") or [tool.get("function", tool)]
    assert problems == []
    assert len(definitions) == 1575
    return definitions


def strict_share(definitions):
    count = sum(bool(definition.get("strict")) for definition in definitions)
    print(f"{count} of {len(definitions)} are strict")
    return count / len(definitions)


@pytest.mark.parametrize("provider", EXPORTERS)
def test_every_tool_exports(provider, sessions):
    assert strict_share(exported(provider, sessions(128))) == 0


@pytest.mark.parametrize("provider", ["openai_chat", "openai_responses"])
def test_nine_in_ten_stay_strict_for_openai(provider, sessions):
    assert strict_share(exported(provider, sessions(128), strict=True)) >= 0.9


@pytest.mark.parametrize(("size", "least"), [(128, 0.05), (1, 0.8)])
def test_strict_tools_keep_within_anthropics_limits_for_a_request(sessions, size, least):
    assert strict_share(exported("anthropic_messages", sessions(size), strict=True)) >= least
