import pytest

from tests.support.schemas import INTEGER, NULL, STRING, obj
from tests.support.tools import Recorder, Tenant, session_of
from toolmod import ConfigurationError, from_extension
from toolmod.modifiers import constrain, defaults, hide_parameters


def counter():
    return Recorder(properties={"n": {"anyOf": [INTEGER, NULL]}}, required=["n"])


def test_only_what_is_left_out_is_filled_and_the_default_is_shown():
    session = session_of(counter(), defaults({"n": 5}))
    assert session.tools()[0].input_parameters["properties"]["n"]["default"] == 5
    assert session.execute_tool("echo").data == {"n": 5}
    for sent in ({"n": 0}, {"n": None}):
        assert session.execute_tool("echo", sent).data == sent


def test_a_callers_value_is_never_shown_and_read_only_when_needed():
    tool = Recorder(properties={"id": STRING | {"default": "own"}})
    session = session_of(tool, defaults({"id": from_extension(Tenant, "id")}))
    assert session.execute_tool("echo", {"id": "a"}).data == {"id": "a"}
    session = session.with_extensions([Tenant("acme")])
    assert session.tools()[0].input_parameters["properties"] == {"id": STRING}
    assert session.execute_tool("echo").data == {"id": "acme"}


def test_a_missing_parent_is_made_only_if_it_would_be_complete():
    tool = Recorder(properties={"a": obj("n", n=INTEGER), "b": obj("id", id=STRING, n=INTEGER)})
    session = session_of(tool, defaults({"a.n": 1, "b.n": 2}))
    assert session.execute_tool("echo").data == {"a": {"n": 1}}
    assert session.execute_tool("echo", {"b": {"id": "x"}}).data["b"] == {"id": "x", "n": 2}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", [hide_parameters("n"), constrain({"n": {"maximum": 5}})])
def test_it_combines_in_either_order(other, order):
    session = session_of(counter(), *[defaults({"n": 5}), other][::order])
    assert session.execute_tool("echo").data == {"n": 5}
    assert session.execute_tool("echo", {"n": 6}).error_kind == "invalid_arguments"


def test_a_default_outside_a_constraint_never_reaches_the_tool():
    pair = [defaults({"n": 9}), constrain({"n": {"maximum": 5}})]
    assert session_of(counter(), *pair).execute_tool("echo").error_kind == "invalid_arguments"
    with pytest.raises(ConfigurationError, match="default is not a value"):
        session_of(counter(), *pair[::-1]).tools()
