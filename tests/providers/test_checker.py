"""The checker that judges the exporters does refuse what the providers would."""

import pytest

from tests.support import provider_rules, result_rules

TEXT = {"type": "string"}


def closed(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return schema | {"additionalProperties": False}


def nested(depth):
    return closed(a=nested(depth - 1)) if depth else TEXT


def problems(provider, schema, names=("f",), strict=False):
    flat = [{"name": name, "parameters": schema, "strict": strict} for name in names]
    declarations = [{"name": name, "parameters_json_schema": schema} for name in names]
    tools = {
        "openai_chat": [{"type": "function", "function": function} for function in flat],
        "openai_responses": [{"type": "function", **function} for function in flat],
        "anthropic_messages": [
            {"name": n, "input_schema": schema, "strict": strict} for n in names
        ],
        "gemini": [{"function_declarations": declarations}],
    }
    return "\n".join(provider_rules.CHECKS[provider](tools[provider]))


def numbered(count):
    return [f"f{number}" for number in range(count)]


@pytest.mark.parametrize("provider", provider_rules.CHECKS)
def test_bad_names_and_schemas_are_refused_and_good_ones_pass(provider):
    assert problems(provider, closed(a=TEXT), strict=True) == ""
    for name in ("a b", "", "a" * 129, "a\n"):
        assert "name is illegal" in problems(provider, closed(), [name])
    assert "not unique" in problems(provider, closed(), ["f", "f"])
    assert "not an object" in problems(provider, TEXT)
    assert "root has anyOf" in problems(provider, closed() | {"anyOf": [{}]})
    assert "not valid" in problems(provider, closed(a={"type": "text"}))
    assert "leads nowhere" in problems(provider, closed(a={"$ref": "#/$defs/gone"}))


def test_each_providers_own_limits_hold():
    assert "128 tools" in problems("openai_chat", closed(), numbered(129))
    assert "512 tools" in problems("gemini", closed(), numbered(513))
    assert "no items" in problems("openai_responses", closed(a={"type": "array"}))
    assert "is illegal" in problems("anthropic_messages", closed(**{"a[]": TEXT}))
    for schema, count, message in (
        (closed(), 21, "20 strict"),
        (closed(a=TEXT, b=TEXT) | {"required": []}, 13, "24 optional"),
        (closed(a={"type": ["string", "null"]}), 17, "16 unions"),
    ):
        assert message in problems("anthropic_messages", schema, numbered(count), strict=True)
        assert not problems("anthropic_messages", schema, numbered(count - 1), strict=True)


@pytest.mark.parametrize(
    ("parameter", "openai", "anthropic"),
    [
        ({"type": "object"}, False, False),
        ({"oneOf": [TEXT]}, False, False),
        ({"type": "array", "items": {}}, False, False),
        (TEXT | {"pattern": "(?=a)"}, False, False),
        ({"type": "array", "items": TEXT, "uniqueItems": True}, False, False),
        (closed(b=TEXT) | {"required": []}, False, True),
        (TEXT | {"format": "uri"}, False, True),
        (TEXT | {"default": "a"}, False, True),
        ({"allOf": [TEXT]}, False, True),
        (TEXT | {"enum": numbered(1001)}, False, True),
        (nested(10), False, True),
        (nested(9), True, True),
        ({"$ref": "#", "description": "More."}, False, False),
        ({"$ref": "#"}, True, False),
        ({"type": "integer", "minimum": 1}, True, False),
        ({"type": "array", "items": TEXT, "minItems": 2}, True, False),
        (TEXT | {"pattern": r"\bword"}, True, False),
        (TEXT | {"anyOf": [TEXT]}, True, False),
    ],
)
def test_strict_mode_has_each_providers_own_rules(parameter, openai, anthropic):
    for provider, allowed in (("openai_chat", openai), ("anthropic_messages", anthropic)):
        assert (problems(provider, closed(a=parameter), strict=True) == "") == allowed
        assert problems(provider, closed(a=parameter)) == ""


def history(provider, result):
    turns = {
        "openai_chat": [
            {"role": "assistant", "tool_calls": [{"id": "1"}]},
            {"role": "tool", "tool_call_id": "1", "content": "ok"} | result,
        ],
        "openai_responses": [
            {"type": "function_call", "call_id": "1"},
            {"type": "function_call_output", "call_id": "1", "output": "ok"} | result,
        ],
        "anthropic_messages": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1"}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1"} | result]},
        ],
        "gemini": [
            {"parts": [{"functionCall": {"name": "f"}, "thoughtSignature": "c2ln"}]},
            {"parts": [{"functionResponse": {"name": "f", "response": {"output": 1}} | result}]},
        ],
    }
    return turns[provider]


@pytest.mark.parametrize(
    ("provider", "result"),
    [
        ("openai_chat", {"tool_call_id": "2"}),
        ("openai_chat", {"content": [{"type": "image_url"}]}),
        ("openai_responses", {"call_id": None}),
        ("openai_responses", {"output": {"a": 1}}),
        ("anthropic_messages", {"is_error": True, "content": ""}),
        ("anthropic_messages", {"content": [{"type": "text", "text": ""}]}),
        ("anthropic_messages", {"content": [{"type": "audio"}]}),
        (
            "anthropic_messages",
            {
                "is_error": True,
                "content": [{"type": "image", "source": {"media_type": "image/png"}}],
            },
        ),
        ("gemini", {"id": "invented"}),
        ("gemini", {"response": {"result": 1}}),
        ("gemini", {"response": {"output": [{"$ref": "#"}]}}),
        ("gemini", {"parts": [{"inline_data": {"mime_type": "audio/wav"}}]}),
    ],
)
def test_a_bad_or_missing_result_is_refused(provider, result):
    check = result_rules.CHECKS[provider]
    assert not list(check(history(provider, {})))
    assert list(check(history(provider, result)))
    assert list(check(history(provider, {})[:1]))
