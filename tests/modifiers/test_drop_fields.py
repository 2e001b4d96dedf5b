import json

import pytest

from tests.support.results import ITEMS, SHAPES, respond, text
from toolmod import ConfigurationError
from toolmod.modifiers import drop_fields


@pytest.mark.parametrize("result", SHAPES.values(), ids=SHAPES)
def test_a_field_is_gone_from_every_copy(result):
    sent = json.dumps(respond(result, drop_fields("user.email")).to_mcp())
    assert not any(gone in sent for gone in ("ada", "Email", "REDACTED"))
    assert "team" in sent


def test_a_name_matches_at_any_depth_and_in_any_case():
    response = respond(SHAPES["text"], drop_fields(["EMAIL"]))
    assert response.data == json.loads(response.text) == [{"id": 1, "user": {"id": 7}}, {"id": 2}]


@pytest.mark.parametrize("result", SHAPES.values(), ids=SHAPES)
def test_a_result_without_the_field_is_unchanged(result):
    assert respond(result, drop_fields("type")).to_mcp() == result


def test_json_among_words_and_in_a_resource_loses_the_field():
    resource = {"type": "resource", "resource": {"uri": "a:b", "text": '{"uri": 1, "b": 2}'}}
    result = {"content": [text('Found {"uri": 1, "b": 2}.'), resource]}
    words, kept = respond(result, drop_fields("uri")).content
    assert words == text('Found {"b": 2}.')
    assert kept["resource"] == {"uri": "a:b", "text": '{"b": 2}'}


def test_in_json_that_is_cut_off_the_value_is_masked():
    response = respond({"content": [text('{"email": "ada", "id')]}, drop_fields("email"))
    assert response.text == '{"email": "[REDACTED]", "id'


def test_a_failure_is_left_alone():
    result = {"content": [text(ITEMS)], "isError": True}
    assert respond(result, drop_fields("email")).to_mcp() == result


@pytest.mark.parametrize("fields", [[], "", "user.", [1], {"a": 1}])
def test_bad_names_are_refused_when_the_modifier_is_made(fields):
    with pytest.raises(ConfigurationError, match="drop_fields's `fields`"):
        drop_fields(fields)
