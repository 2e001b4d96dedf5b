import pytest

from tests.support.schemas import DRAFT_7, NULL, STRING, defs, obj, ref
from tests.support.tools import Recorder, session_of
from toolmod.modifiers import simplify


def shown(properties, **keywords):
    tool = Recorder(properties=properties, **keywords)
    return session_of(tool, simplify()).tools()[0].input_parameters


def test_noise_goes_and_a_parameter_named_title_stays():
    title = STRING | {"title": "Title", "description": "", "default": ""}
    result = shown({"title": title}, title="Echo", required=[], **{"$schema": DRAFT_7})
    assert result == obj(title=STRING | {"default": ""})


def test_only_a_definition_used_once_is_inlined():
    properties = {"a": {"anyOf": [ref("Once"), NULL]}, "b": ref("Twice"), "c": ref("Twice")}
    result = shown(properties, **defs(Once=STRING | {"enum": ["x"]}, Twice=STRING, Never=STRING))
    assert result["properties"]["a"] == {"type": ["string", "null"], "enum": ["x", None]}
    assert result["$defs"] == {"Twice": STRING}


@pytest.mark.parametrize(
    "properties",
    [
        {"a": {"anyOf": [STRING | {"const": "x"}, NULL]}},
        {"a": {"anyOf": [STRING, NULL]}, "b": {"$ref": "#/properties/a/anyOf/0"}},
    ],
)
def test_a_union_stays_where_folding_would_change_a_meaning(properties):
    assert shown(properties)["properties"] == properties


def test_the_draft_stays_where_the_meaning_depends_on_it():
    assert shown({"pair": {"items": [STRING]}}, **{"$schema": DRAFT_7})["$schema"] == DRAFT_7
