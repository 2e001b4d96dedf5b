import json

import pytest

from tests.support.results import ITEMS, SHAPES, respond, text
from toolmod import ConfigurationError
from toolmod.modifiers import select


@pytest.mark.parametrize("result", SHAPES.values(), ids=SHAPES)
def test_only_the_selection_is_left_of_any_shape(result):
    response = respond(result, select("[*].id"))
    assert response.data == [1, 2]
    assert response.to_mcp() == {"content": [text("[1, 2]")]}


@pytest.mark.parametrize("shape", ["wrapped text", "wrapped list"])
def test_the_wrapper_may_be_named(shape):
    assert respond(SHAPES[shape], select("result[0].id")).data == 1


@pytest.mark.parametrize("expression", ["missing", "[*].missing", "{a: missing}", "[?id > `9`]"])
@pytest.mark.parametrize("result", [*SHAPES.values(), {"content": [text("ada wrote this")]}])
def test_no_match_is_said_and_passes_nothing(expression, result):
    response = respond(result, select(expression))
    assert response.successful
    assert "nothing in its result matched" in response.text
    assert "ada" not in json.dumps(response.to_mcp())


@pytest.mark.parametrize("value", [0, False, ""])
def test_a_falsy_value_is_a_match(value):
    assert respond({"structuredContent": {"a": value}}, select("a")).data == value


def test_a_lone_block_is_an_object_or_a_list_of_one():
    result = {"content": [text(ITEMS[0])]}
    assert respond(result, select("id")).data == 1
    assert respond(result, select("[*].id")).data == [1]


def test_an_image_stays_and_an_embedded_copy_goes():
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    copy = {"type": "resource", "resource": {"uri": "a:b", "text": json.dumps(ITEMS)}}
    response = respond({"content": [text(ITEMS), image, copy]}, select("[0].id"))
    assert response.to_mcp()["content"] == [text("1"), image]


def test_a_failure_is_left_alone():
    result = {"content": [text(ITEMS)], "isError": True}
    assert respond(result, select("[*].id")).to_mcp() == result


def test_a_type_error_fails_the_call_without_quoting_the_result():
    response = respond(SHAPES["text"], select("abs([0].user)"))
    assert "doesn't have the types" in response.error
    assert "ada" not in response.text


@pytest.mark.parametrize("expression", ["", "a[", "a[:2].lenght(@)", None])
def test_a_bad_expression_is_refused_when_the_modifier_is_made(expression):
    with pytest.raises(ConfigurationError, match="select's `expression`"):
        select(expression)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [("length()", "needs 1"), ("a[?contains(a, b, c)]", "needs 2"), ("(" * 5000, "too deeply")],
    ids=["too few", "too many", "deep"],
)
def test_an_expression_that_could_never_run_is_refused_at_once(expression, cause):
    with pytest.raises(ConfigurationError, match=cause):
        select(expression)
    select("not_null(a, b, c)")
