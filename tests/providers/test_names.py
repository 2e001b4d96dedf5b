import json
import re

import pytest

from toolmod import Tool, Toolbox, ToolSchema
from toolmod.providers import AnthropicTools, GeminiTools, OpenAIChatTools

ODD = ["files.read", "files read", "files/read", "x" * 70, "x" * 71, "天気", "1st", "a\n"]
LINKED = {
    "type": "object",
    "properties": {"@type": {"type": "string"}, "nodes": {"items": {"$ref": "#"}}, "free": {}},
    "required": ["@type"],
}


def session_of(names, parameters=None, **options):
    def make(name):
        schema = ToolSchema(slug=name, input_parameters=parameters or {"type": "object"})
        return Tool(schema, lambda params: {"ran": name, "with": params.arguments})

    return Toolbox(map(make, names)).session(**options)


def shown(names):
    return [tool["function"]["name"] for tool in OpenAIChatTools(session_of(names)).tools()]


def chat(session, name, arguments="{}"):
    call = {"id": "1", "function": {"name": name, "arguments": arguments}}
    return OpenAIChatTools(session).handle({"tool_calls": [call]})[0]["content"]


def claude(arguments):
    call = {"type": "tool_use", "id": "1", "name": "t", "input": arguments}
    return AnthropicTools(session_of(["t"], LINKED)).handle([call])[0]["content"][0]["content"]


@pytest.fixture
def alias():
    return AnthropicTools(session_of(["t"], LINKED)).tools()[0]["input_schema"]["required"][0]


def test_aliases_are_legal_distinct_and_map_back_without_a_listing():
    aliases = shown(ODD)
    assert all(re.fullmatch("[A-Za-z0-9_-]{1,64}", alias) for alias in aliases)
    assert sorted(json.loads(chat(session_of(ODD), a))["ran"] for a in aliases) == sorted(ODD)


def test_an_alias_depends_on_the_name_alone():
    assert shown(["files.read"]) == ["files_read__601e4eb608"]
    assert "files_read__601e4eb608" in shown([*ODD, "files_read"])


def test_a_tool_named_as_the_alias_of_another_stays_distinct():
    names = ["a.b", *shown(["a.b"])]
    assert {json.loads(chat(session_of(names), a))["ran"] for a in shown(names)} == set(names)


def test_gemini_keeps_dots_and_needs_a_letter_first():
    [tool] = GeminiTools(session_of(["1st", "a.b"])).tools()
    assert {f["name"][:4] for f in tool["function_declarations"]} == {"_1st", "a.b"}


def test_an_unknown_tool_is_answered_with_aliases():
    message = chat(session_of(["files.read"]), "files_read")
    assert "files.read" not in message
    assert message.count(shown(["files.read"])[0]) == 2


def test_an_unlisted_tool_is_called_by_its_own_name():
    assert json.loads(chat(session_of(["a.b"], meta_tools=True), "a.b"))["ran"] == "a.b"


def test_parameters_map_back_through_references_and_arrays_but_not_in_free_data(alias):
    sent = {alias: "a", "nodes": [{alias: "b"}], "free": {alias: 1}}
    own = {"@type": "a", "nodes": [{"@type": "b"}], "free": {alias: 1}}
    assert json.loads(claude(sent))["with"] == own
    assert alias in sent


def test_errors_name_parameters_as_the_model_knows_them(alias):
    assert f'"nodes[0].{alias}" is required' in claude({alias: "a", "nodes": [{}]})


def test_a_parameter_sent_under_both_names_is_refused(alias):
    assert "the same parameter" in claude({alias: "a", "@type": "b"})


def nested(inner, arguments):
    session = session_of(["t"], {"type": "object", "properties": {"n": inner}})
    call = {"type": "tool_use", "id": "1", "name": "t", "input": arguments}
    return json.loads(AnthropicTools(session).handle([call])[0]["content"][0]["content"])["with"]


TYPED = {"type": "object", "properties": {"@type": {"type": "string"}}}


def test_parameters_map_back_inside_a_value_sent_as_json_text(alias):
    sent = json.dumps([json.dumps({alias: "{}"})])
    assert nested({"type": "array", "items": TYPED}, {"n": sent}) == {"n": [{"@type": "{}"}]}


@pytest.mark.parametrize("other", [{"type": "string"}, {}])
def test_json_text_stays_text_where_text_is_taken(alias, other):
    sent = {"n": json.dumps({alias: "a"})}
    assert nested({"anyOf": [TYPED, other]}, sent) == sent


def test_a_parameter_named_as_the_alias_of_another_stays_distinct(alias):
    inner = {"type": "object", "properties": {"@type": {}, alias: {}}}
    [tool] = AnthropicTools(session_of(["t"], inner)).tools()
    sent = dict(zip(tool["input_schema"]["properties"], "ab", strict=True))
    assert nested(inner, {"n": sent}) == {"n": {"@type": "a", alias: "b"}}


def test_a_forced_null_is_removed_inside_a_value_sent_as_json_text():
    inner = {"type": "object", "properties": {"a": {"type": ["string", "null"]}}}
    session = session_of(["t"], {"type": "object", "properties": {"n": inner}})
    function = {"name": "t", "arguments": json.dumps({"n": '{"a": null}'})}
    [answer] = OpenAIChatTools(session, True).handle({"tool_calls": [{"function": function}]})
    assert json.loads(answer["content"])["with"] == {"n": {}}
