import dataclasses
import json

import pytest

from tests.support.tools import Recorder, mcp_result, session_of
from toolmod import ToolExecutionResponse, ToolSchema, after_execute, around_execute

IMAGE = {"type": "image", "data": "c2VjcmV0secret", "mimeType": "image/png"}


def through(response, change):
    @after_execute
    def modify(tool, toolkit, response):
        return change(response) or response

    return session_of(Recorder(result=response), modify).execute_tool("echo")


@pytest.mark.parametrize(
    ("texts", "fields", "data"),
    [
        (["plain"], {}, "plain"),
        (["12"], {}, "12"),
        (['{"a": 1}'], {}, {"a": 1}),
        (['{"a": NaN}'], {}, '{"a": NaN}'),
        (['{"a": 1}', "[2]"], {}, [{"a": 1}, [2]]),
        (["one", "two"], {}, "one\ntwo"),
        (["prose"], {"structuredContent": {"a": 1}}, {"a": 1}),
        (["[" * 100_000], {}, "[" * 100_000),
        ([], {}, None),
    ],
    ids=range(9),
)
def test_data_is_the_structured_content_or_else_the_text(texts, fields, data):
    assert mcp_result(*texts, **fields).data == data


@pytest.mark.parametrize(
    "result",
    [
        {"content": [{"type": "text", "text": '{ "a":1 }', "x": 1}], "isError": False, "x": 2},
        {"content": [], "structuredContent": {"a": None}, "_meta": {}},
        {"content": [IMAGE], "isError": True, "structuredContent": {"why": 1}, "_meta": {"k": 1}},
        {"content": [{"type": "hologram"}], "structuredContent": None},
        {"content": [], "structuredContent": {}},
        {"content": [], "isError": True},
    ],
)
def test_a_result_that_no_modifier_changes_goes_out_as_it_came(result):
    response = through(ToolExecutionResponse.from_mcp(result), lambda r: r.map_text(str))
    assert response.to_mcp() == result


def test_a_definition_goes_out_as_it_came():
    definition = {"name": "t", "inputSchema": {}, "description": "", "title": None, "icons": []}
    assert ToolSchema.from_mcp(definition, "k").copy().to_mcp() == definition


def test_structured_content_alone_is_json_text_for_a_text_only_model():
    assert json.loads(mcp_result(structuredContent={"a": 1}).text) == {"a": 1}


@pytest.mark.parametrize(
    "change",
    [
        lambda r: r.data.update(a=True),
        lambda r: setattr(r, "data", {"a": True}),
        lambda r: dataclasses.replace(r, data={"a": True}),
        lambda r: ToolExecutionResponse(data={"a": True}, content=r.content),
    ],
)
def test_text_is_written_again_however_the_data_was_changed(change):
    response = through(mcp_result('{"a":1}', structuredContent={"a": 1}, blocks=[IMAGE]), change)
    assert response.content == [{"type": "text", "text": '{"a": true}'}, IMAGE]
    assert response.to_mcp()["structuredContent"] == {"a": True}


def test_an_around_modifier_leaves_no_stale_text_either():
    @around_execute
    async def shrink(tool, toolkit, params, call_next):
        response = await call_next(params)
        del response.data["b"]
        return response

    session = session_of(Recorder(result=mcp_result('{"a": 1, "b": 2}')), shrink)
    assert session.execute_tool("echo").content == [{"type": "text", "text": '{"a": 1}'}]


def test_text_that_was_the_one_string_in_the_data_stays_plain():
    response = mcp_result("hello", structuredContent={"result": "hello"})
    assert through(response, lambda r: r.data.update(result="bye")).text == "bye"


def test_editing_the_text_leaves_no_unedited_data():
    response = mcp_result("hello", structuredContent={"result": "hello"})
    assert through(response, lambda r: r.content[0].update(text="bye")).data == {"result": "bye"}


@pytest.mark.parametrize(
    "change", [lambda r: ToolExecutionResponse(data=r.data), lambda r: r.content.clear()]
)
def test_dropping_the_text_keeps_the_data(change):
    response = through(mcp_result('{"a":1}'), change)
    assert (response.data, response.text) == ({"a": 1}, '{"a": 1}')


def test_a_call_that_a_modifier_fails_sends_only_the_message():
    response = mcp_result('{"a": 1}', structuredContent={"a": 1})
    failed = through(response, lambda r: setattr(r, "error", "withheld"))
    assert failed.error_kind == "tool"
    assert failed.to_mcp() == {"content": [{"type": "text", "text": "withheld"}], "isError": True}


def test_map_text_reaches_every_string_but_base64():
    resource = {"type": "resource", "resource": {"uri": "x://secret", "text": "a secret"}}
    response = mcp_result(
        "secret failure",
        json.dumps({"k": "secret"}).replace("s", "\\u0073"),
        isError=True,
        structuredContent={"secret": ["secret"], "copy": IMAGE["data"]},
        blocks=[resource, IMAGE],
        _meta={"m": "secret"},
        unknown="secret",
    )
    assert response.map_text(lambda text: text.replace("secret", "*")) is response
    assert response.content[-1] == IMAGE
    assert response.content[1]["text"] == '{"k": "*"}'
    assert "secret" not in (json.dumps(response.to_mcp()) + response.error).replace(
        IMAGE["data"], ""
    )
    assert response.data == {"*": ["*"], "copy": IMAGE["data"]}


def test_map_text_loses_no_value_when_keys_become_equal():
    response = ToolExecutionResponse(data={"a": 1, "b": 2}).map_text(lambda text: "*")
    assert sorted(response.data.values()) == [1, 2]


def test_map_text_sees_a_value_under_a_repeated_key():
    response = mcp_result('{"a": "secret", "a": "x"}').map_text(lambda t: t.replace("secret", "*"))
    assert "secret" not in response.text


def test_what_is_for_the_host_is_in_no_rendering():
    response = ToolExecutionResponse(error="no", log_id="L0G", exception=ValueError("pa55"))
    assert not {"L0G", "pa55"} & set(f"{response!r} {response.text} {response.to_mcp()}".split("'"))
