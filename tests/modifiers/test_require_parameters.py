from tests.support.schemas import INTEGER, NULL, obj
from tests.support.tools import Recorder, session_of
from toolmod.modifiers import require_parameters


def test_a_call_needs_the_parameter_and_the_objects_above_it():
    page = {"anyOf": [obj(size=INTEGER | {"default": 1}), NULL], "default": None}
    session = session_of(Recorder(properties={"page": page}), require_parameters("page.size"))
    assert "default" not in repr(session.tools()[0].input_parameters)
    for arguments in ({}, {"page": None}, {"page": {}}):
        assert session.execute_tool("echo", arguments).error_kind == "invalid_arguments"
    assert session.execute_tool("echo", {"page": {"size": 2}}).successful
