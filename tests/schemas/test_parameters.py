import pytest

from tests.support.schemas import INTEGER, NULL, STRING, defs, obj, ref
from toolmod.schemas import get_parameter, has_parameter, parameter_names, set_argument

TREE = obj(tree=ref("Node")) | defs(Node=obj(name=STRING, left={"anyOf": [ref("Node"), NULL]}))


def test_recursion_is_listed_once_and_reached_at_any_depth():
    assert parameter_names(TREE) == ["tree", "tree.name", "tree.left"]
    assert has_parameter(TREE, "tree.left.left.name")
    assert not has_parameter(TREE, "tree.left.age")


def test_definitions_that_multiply_give_a_bounded_list():
    levels = {f"D{n}": obj(a=ref(f"D{n + 1}"), b=ref(f"D{n + 1}")) for n in range(60)}
    assert len(parameter_names(ref("D0") | defs(**levels))) < 10_100


def test_keywords_are_not_parameters():
    schema = obj(properties=obj(title=STRING), **{"$ref": STRING}) | {"title": "Tool"}
    assert parameter_names(schema) == ["properties", "$ref", "properties.title"]
    assert not has_parameter(schema, "title")


def test_a_view_folds_references_and_is_a_copy():
    schema = obj(n={"allOf": [ref("N"), {"minimum": 1}], "title": "Outer"})
    schema |= defs(N={"enum": [1], "title": "Inner"})
    view = get_parameter(schema, "n")
    assert view == {"title": "Outer", "minimum": 1, "enum": [1]}
    view["enum"].clear()
    assert schema["$defs"]["N"]["enum"] == [1]
    assert get_parameter(schema, "m") is None


def test_a_view_of_alternatives_is_a_union():
    schema = {"oneOf": [obj(id=STRING), obj(id=INTEGER), obj(id=STRING)]}
    assert get_parameter(schema, "id") == {"anyOf": [STRING, INTEGER]}


def test_a_name_with_dots_wins_over_splitting():
    schema = obj(a=obj(b=INTEGER, **{"c.d": STRING}), **{"a.b": STRING})
    arguments = {"a": None}
    set_argument(arguments, "a.b", 1, schema)
    set_argument(arguments, "a.c.d", 2, schema)
    set_argument(arguments, "x.y", 3)
    assert arguments == {"a.b": 1, "a": {"c.d": 2}, "x": {"y": 3}}


def test_what_is_there_stays_without_overwrite():
    arguments = {"a": None, "b": "text"}
    for name in ("a", "b.c", "d"):
        set_argument(arguments, name, 1, overwrite=False)
    assert arguments == {"a": None, "b": "text", "d": 1}
    with pytest.raises(TypeError, match="'b' is not an object"):
        set_argument(arguments, "b.c", 1)
