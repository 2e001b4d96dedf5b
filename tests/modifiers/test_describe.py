import pytest

from tests.support.schemas import STRING, defs, ref
from tests.support.tools import Recorder, session_of
from toolmod import ConfigurationError
from toolmod.modifiers import describe, rename


def test_text_replaces_and_append_adds_a_paragraph():
    session = session_of(Recorder(), describe("Old."), describe("New."), describe(append="More."))
    assert session.tools()[0].description == "New.\n\nMore."


def test_a_parameter_that_shares_a_definition_is_described_alone():
    tool = Recorder(properties={"a": ref("S"), "b": ref("S")}, **defs(S=STRING))
    modifier = describe(parameters={"a": "First."}, examples={"a": ["x"]})
    shown = session_of(tool, modifier).tools()[0].input_parameters
    assert shown["properties"]["a"] == STRING | {"description": "First.", "examples": ["x"]}
    assert shown["$defs"] == {"S": STRING}


def test_examples_of_calls_are_shown_under_the_shown_names():
    modifiers = describe(examples=[{"text": "hi"}]), rename(parameters={"text": "say"})
    shown = session_of(Recorder(), *modifiers).tools()[0].input_parameters
    assert shown["examples"] == [{"say": "hi"}]


@pytest.mark.parametrize(
    "settings", [{}, {"text": 1}, {"parameters": {"a": 1}}, {"examples": {"a": "x"}}]
)
def test_wrong_settings_are_refused_at_once(settings):
    with pytest.raises(ConfigurationError, match="describe"):
        describe(**settings)
