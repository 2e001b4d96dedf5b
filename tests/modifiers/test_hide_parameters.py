import pytest

from tests.support.tools import Recorder, session_of
from toolmod import ConfigurationError, ModifierError
from toolmod.modifiers import hide_parameters


def test_a_hidden_parameter_is_neither_shown_nor_taken():
    session = session_of(Recorder(), hide_parameters("text"), hide_parameters("text"))
    assert session.tools()[0].input_parameters["properties"] == {}
    assert session.execute_tool("echo", {"text": "a"}).error_kind == "invalid_arguments"


def test_a_required_one_that_nothing_fills_is_the_hosts_mistake():
    with pytest.raises(ModifierError, match="no modifier filled"):
        session_of(Recorder(required=["text"]), hide_parameters("text")).execute_tool("echo")


def test_a_tool_that_lacks_it_is_skipped_unless_named():
    tools = [Recorder(), Recorder("bare", properties={})]
    assert len(session_of(tools, hide_parameters("text")).tools()) == 2
    with pytest.raises(ConfigurationError, match="'bare' lacks"):
        session_of(tools, hide_parameters("text", tools="bare")).tools()
