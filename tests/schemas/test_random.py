"""Random schemas and arguments, judged by a second validator."""

import copy

from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.support.schemas import INTEGER, NULL, STRING, contract, dangling, ref
from toolmod.schemas import (
    edit_parameter,
    get_parameter,
    has_parameter,
    parameter_names,
    remove_parameter,
    set_argument,
    set_required,
)
from toolmod.schemas.contract import InvalidArguments

NAMES = st.sampled_from(["a", "b", "title", "properties"])
SCALARS = st.sampled_from([STRING, INTEGER, {"type": "boolean"}, {"enum": [1, "x"]}, {}])
REFERENCES = st.sampled_from([ref("A"), ref("B"), {"$ref": "#"}])


def objects(children):
    return st.builds(
        lambda properties, count, extra: {
            "type": "object",
            "properties": properties,
            "required": list(properties)[:count],
            **extra,
        },
        st.dictionaries(NAMES, children, min_size=1, max_size=3),
        st.integers(0, 1),
        st.sampled_from([{}, {}, {"additionalProperties": False}, {"additionalProperties": True}]),
    )


def containers(children):
    pairs = st.lists(objects(children) | REFERENCES, min_size=2, max_size=2)
    return st.one_of(
        objects(children),
        children.map(lambda child: {"anyOf": [child, NULL]}),
        children.map(lambda child: {"type": "array", "items": child}),
        st.builds(lambda word, pair: {word: pair}, st.sampled_from(["allOf", "anyOf"]), pairs),
    )


OBJECTS = objects(st.recursive(SCALARS | REFERENCES, containers, max_leaves=3))
SCHEMAS = st.builds(lambda root, a, b: root | {"$defs": {"A": a, "B": b}}, *[OBJECTS] * 3)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2.0, "x", "1", "true", "[1]", '{"a": 1}']),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(NAMES, values, max_size=2),
    max_leaves=4,
)
ARGUMENTS = st.lists(st.dictionaries(NAMES, VALUES, max_size=3), min_size=3, max_size=6)


def valid(schema, value):
    return Draft202012Validator(schema).is_valid(value)


def accepted(terms, arguments):
    try:
        return terms.accept(arguments)
    except InvalidArguments:
        return None


@given(SCHEMAS, st.data())
def test_a_removal_takes_one_parameter_and_only_that(schema, data):
    before, names = copy.deepcopy(schema), parameter_names(schema)
    name = data.draw(st.sampled_from(names))
    terms = contract(schema, remove_parameter(schema, name))
    assert schema == before
    assert not dangling(terms.shown)
    for other in names:
        gone = other == name or other.startswith(f"{name}.")
        assert has_parameter(terms.shown, other) != gone
    for arguments in data.draw(ARGUMENTS):
        if valid(terms.shown, arguments):
            assert accepted(terms, arguments) == arguments
        forged = {key: value for key, value in arguments.items() if key != name.split(".")[0]}
        set_argument(forged, name, 1)
        assert accepted(terms, forged) is None


@given(SCHEMAS, ARGUMENTS, st.data())
def test_an_edit_changes_no_meaning_but_its_own(schema, calls, data):
    name = data.draw(st.sampled_from(parameter_names(schema)))
    edited = edit_parameter(schema, name, lambda node: node.update(description="Edited"))
    assert not dangling(edited)
    assert "Edited" in repr(get_parameter(edited, name))
    stricter, looser = set_required(schema, name, True), set_required(schema, name, False)
    for arguments in calls:
        verdict = valid(schema, arguments)
        assert valid(edited, arguments) == verdict
        assert valid(stricter, arguments) <= verdict <= valid(looser, arguments)


@given(SCHEMAS, ARGUMENTS, st.data())
def test_what_is_accepted_under_an_alias_is_valid_for_the_tool(schema, calls, data):
    name = data.draw(st.sampled_from(parameter_names(schema)))
    terms = contract(schema, aliases={name: "alias"})
    *parents, own = name.split(".")
    assert not dangling(terms.shown)
    assert not has_parameter(terms.shown, name)
    assert has_parameter(terms.shown, ".".join([*parents, "alias"]))
    for arguments in calls:
        if not parents and own in arguments:
            assert accepted(terms, arguments) is None
            arguments["alias"] = arguments.pop(own)
        if (result := accepted(terms, arguments)) is not None:
            assert valid(schema, result)


@settings(max_examples=100)
@given(SCHEMAS, ARGUMENTS)
def test_repair_leaves_valid_arguments_alone_and_returns_only_valid_ones(schema, calls):
    terms = contract(schema)
    for arguments in calls:
        before = repr(arguments)
        result = accepted(terms, arguments)
        assert repr(arguments) == before
        if valid(schema, arguments):
            assert result == arguments
        elif result is not None:
            assert valid(schema, result)
