import pytest

from tests.support.schemas import DRAFT_4, INTEGER, NULL, STRING, defs, obj, ref
from tests.support.tools import Recorder, session_of
from toolmod import ConfigurationError
from toolmod.modifiers import constrain


def passes(session, **arguments):
    return session.execute_tool("echo", arguments).successful


@pytest.mark.parametrize(
    ("own", "constraint", "good", "bad"),
    [
        (INTEGER | {"maximum": 10}, {"maximum": 50}, 10, [11]),
        (ref("Small"), {"maximum": 50, "minimum": 2}, 10, [11, 1]),
        ({"anyOf": [ref("Small"), NULL]}, {"maximum": 5}, 5, [6, None]),
        ({}, {"pattern": "^a"}, "a", ["b", None, ["b"]]),
        (STRING | {"pattern": "z$"}, {"pattern": "^a"}, "az", ["a", "z"]),
        ({"enum": ["a", "b"]}, {"enum": ["b", "c"]}, "b", ["a", "c"]),
        (INTEGER | {"multipleOf": 2}, {"multipleOf": 3}, 6, [2, 3]),
        ({"type": "array", "items": {}}, {"items": {"maximum": 3}}, [3], [[4], [None]]),
        ({"anyOf": [STRING, NULL]}, {"type": ["string", "null"], "maxLength": 1}, None, ["ab"]),
    ],
)
def test_both_the_constraint_and_the_tools_own_keywords_hold(own, constraint, good, bad):
    tool = Recorder(properties={"x": own}, **defs(Small=INTEGER | {"maximum": 10}))
    session = session_of(tool, constrain({"x": constraint}))
    assert passes(session, x=good)
    assert not any(passes(session, x=value) for value in bad)


@pytest.mark.parametrize(
    ("default", "optional"),
    [({"default": 5}, True), ({"default": 6}, False), ({"default": None}, False), ({}, False)],
)
def test_it_stays_optional_only_if_its_default_fits(default, optional):
    flat = session_of(Recorder(properties={"x": default}), constrain({"x": {"maximum": 5}}))
    page = Recorder(properties={"page": {"anyOf": [obj(x=default), NULL]}})
    nested = session_of(page, constrain({"page.x": {"maximum": 5}}))
    calls = [passes(flat), passes(nested), passes(nested, page={}), passes(nested, page=None)]
    assert calls == [optional] * 4


def test_a_parents_default_cannot_bring_a_value_from_outside():
    tool = Recorder(properties={"page": obj(x={"default": 1}) | {"default": {"x": 9}}})
    session = session_of(tool, constrain({"page.x": {"maximum": 5}}))
    assert not passes(session) and passes(session, page={})


def test_another_alternative_is_no_way_round():
    tool = Recorder(properties={}, anyOf=[obj("x", x=INTEGER), obj("y", y=INTEGER)])
    session = session_of(tool, constrain({"x": {"maximum": 5}}))
    assert passes(session, y=1) and not passes(session, y=1, x=6)


def test_draft_4_enforces_later_keywords_too():
    tool = Recorder(properties={"x": INTEGER, "y": STRING}, **{"$schema": DRAFT_4})
    session = session_of(tool, constrain({"x": {"exclusiveMaximum": 5}, "y": {"const": "a"}}))
    assert passes(session, x=4, y="a")
    assert not passes(session, x=5, y="a") and not passes(session, x=4, y="b")


@pytest.mark.parametrize(
    "constraint", [{"minimum": 11}, {"exclusiveMinimum": 10}, {"enum": [11]}, {"pattern": "a"}]
)
def test_an_impossible_result_is_an_error(constraint):
    tool = Recorder(properties={"x": {"anyOf": [INTEGER | {"maximum": 10}, NULL]}})
    with pytest.raises(ConfigurationError, match="'x' of the tool 'local/echo': no value"):
        session_of(tool, constrain({"x": constraint})).tools()


@pytest.mark.parametrize(
    "constraint",
    [{}, "hush", {"maximun": 1}, {"format": "hush"}, {"pattern": "(hush"}, {"items": {"max": 1}}],
)
def test_a_wrong_constraint_is_refused_at_once_without_its_value(constraint):
    with pytest.raises(ConfigurationError, match="entry for 'x'") as caught:
        constrain({"x": constraint})
    assert "hush" not in str(caught.value)


def test_a_misspelt_parameter_is_an_error():
    with pytest.raises(ConfigurationError, match="Did you mean 'text'"):
        session_of(Recorder(), constrain({"txet": {"maxLength": 1}})).tools()
