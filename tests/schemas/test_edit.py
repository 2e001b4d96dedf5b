import pytest
from jsonschema import Draft4Validator, Draft202012Validator

from tests.support.schemas import (
    DRAFT_4,
    INTEGER,
    NULL,
    STRING,
    contract,
    dangling,
    defs,
    obj,
    ref,
    refusal,
)
from toolmod.schemas import (
    edit_parameter,
    get_parameter,
    has_parameter,
    narrow_parameter,
    remove_parameter,
    set_required,
)
from toolmod.schemas.errors import SchemaConflict

ADDRESS = obj("zip", zip=STRING, city=STRING)
SHARED = obj(home={"anyOf": [ref("A"), NULL]}, work=ref("A")) | defs(A=ADDRESS)


def valid(schema, value):
    return Draft202012Validator(schema).is_valid(value)


def test_a_shared_definition_is_left_alone():
    for edited in (
        remove_parameter(SHARED, "home.zip"),
        set_required(SHARED, "home.zip", False),
    ):
        assert edited["$defs"] == {"A": ADDRESS}
        assert valid(edited, {"home": {}})
        assert not valid(edited, {"work": {}})


def test_one_python_object_used_twice_is_edited_once():
    edited = edit_parameter(obj(a=STRING, b=STRING), "a", lambda node: node.update(maxLength=1))
    assert edited == obj(a={"type": "string", "maxLength": 1}, b={"type": "string"})


def test_an_edit_sees_through_a_reference():
    schema = obj(a={"allOf": [ref("E")], "title": "A"}, b=ref("E")) | defs(E={"enum": [1, 2]})
    edited = edit_parameter(schema, "a", lambda node: node["enum"].remove(2))
    assert edited["properties"]["a"] == {"title": "A", "enum": [1]}
    assert get_parameter(edited, "b") == {"enum": [1, 2]}


@pytest.mark.parametrize("section", ["$defs", "definitions"])
def test_only_definitions_orphaned_by_the_edit_go(section):
    auth, key = ({"$ref": f"#/{section}/{name}"} for name in ("Auth", "Key"))
    schema = obj(auth=auth) | {section: {"Auth": obj(key=key, up=auth), "Key": {}, "Spare": {}}}
    assert remove_parameter(schema, "auth") == obj() | {section: {"Spare": {}}}


def test_a_reference_to_another_parameter_keeps_its_meaning():
    schema = obj(a=ADDRESS, b={"$ref": "#/properties/a"})
    for name in ("a", "a.zip"):
        edited = remove_parameter(schema, name)
        assert get_parameter(edited, "b") == ADDRESS


def test_a_reference_to_the_root_keeps_its_meaning():
    edited = remove_parameter(obj(name=STRING, child={"$ref": "#"}), "name")
    assert not has_parameter(edited, "name")
    assert has_parameter(edited, "child.child.name")
    assert not dangling(edited)


def test_every_mention_of_a_removed_parameter_goes():
    inner = obj("key", "q", key=STRING, q=STRING) | {
        "dependentRequired": {"key": ["q"], "q": ["key"]},
        "default": {"key": "k", "q": "x"},
    }
    schema = obj(auth=inner) | {"examples": [{"auth": {"key": "k", "q": "x"}}]}
    edited = remove_parameter(schema, "auth.key")
    assert "key" not in repr(edited)
    assert edited["examples"] == [{"auth": {"q": "x"}}]


@pytest.mark.parametrize(
    "rule",
    [
        {"not": {"required": ["a", "b"]}},
        {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"if": {"required": ["a"]}, "then": {"required": ["c"]}},
        {"minProperties": 2},
    ],
)
def test_a_rule_about_a_removed_parameter_does_not_block_the_others(rule):
    assert valid(remove_parameter(obj(a=STRING, b=STRING, c=STRING) | rule, "a"), {"b": "x"})


def test_a_discriminator_never_names_a_dropped_definition():
    tags = {"propertyName": "kind", "mapping": {"cat": "#/$defs/Cat"}}
    schema = obj(pet={"anyOf": [ref("Cat")], "discriminator": tags})
    edited = remove_parameter(schema | defs(Cat=obj(kind=STRING, age=INTEGER)), "pet.age")
    assert "Cat" not in repr(edited)


def test_requiring_reaches_the_branch_that_declares():
    edited = set_required({"anyOf": [obj(a=STRING), NULL]}, "a", True)
    assert edited == {"anyOf": [obj("a", a=STRING), NULL]}


def test_alternatives_may_overlap_once_a_parameter_is_optional():
    schema = {"oneOf": [obj("a", a=STRING), obj("b", b=STRING)]}
    assert valid(set_required(schema, "a", False), {"b": "x"})


def test_draft_4_gets_no_empty_list():
    edited = remove_parameter(obj("a", a=STRING) | {"$schema": DRAFT_4}, "a")
    Draft4Validator.check_schema(edited)


def test_an_unknown_name_is_an_error_with_a_hint():
    with pytest.raises(KeyError, match=r"Did you mean 'home\.zip'"):
        remove_parameter(SHARED, "home.zap")


def test_references_that_multiply_are_refused():
    levels = {f"D{n}": {"allOf": [ref(f"D{n + 1}"), ref(f"D{n + 1}")]} for n in range(40)}
    with pytest.raises(SchemaConflict, match="references lead to it"):
        remove_parameter(ref("D0") | defs(**levels, D40=obj(a=STRING)), "a")


@pytest.mark.parametrize(
    "odd",
    [{"minimum": float("inf")}, {"exclusiveMinimum": float("nan")}, {"default": "\ud800"}],
    ids=ascii,
)
def test_a_keyword_that_is_not_json_does_not_stop_a_narrowing(odd):
    schema = obj(a={"type": "integer"} | odd)
    terms = contract(schema, narrow_parameter(schema, "a", {"enum": [1, "x"], "maximum": 1}))
    assert terms.accept({"a": 1}) == {"a": 1}
    assert "must be" in refusal(terms, {"a": 2})
