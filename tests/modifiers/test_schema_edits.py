"""What holds for every schema edit, on random schemas and on real ones."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema_rs import validator_for

from tests.schemas.test_random import ARGUMENTS, SCHEMAS, valid
from tests.support.schemas import dangling
from toolmod import (
    ConfigurationError,
    Tool,
    Toolbox,
    ToolDenied,
    ToolSchema,
    before_execute,
    from_extension,
)
from toolmod import modifiers as built_in
from toolmod.schemas import parameter_names, set_argument, simplify_schema

EDITS = {
    "describe": lambda name: built_in.describe(parameters={name: "Edited."}),
    "simplify": lambda name: built_in.simplify(),
    "constrain": lambda name: built_in.constrain({name: {"not": {"enum": [1, "x", [[{}]]]}}}),
    "require": lambda name: built_in.require_parameters([name]),
    "defaults": lambda name: built_in.defaults({name: from_extension(ToolSchema, "slug")}),
    "rename": lambda name: built_in.rename(parameters={name: "alias"}),
    "hide": lambda name: built_in.hide_parameters([name]),
    "bind": lambda name: built_in.bind({name: 1}),
}
WITHDRAW_THE_NAME = ("hide", "bind", "rename")
BY_TYPE = {"string": "y", "integer": 2, "number": 2, "boolean": True, "array": []}


@before_execute
def stop(tool, toolkit, params):
    raise ToolDenied("The arguments were accepted.")


def edited(own, modifier):
    """The schema that is shown, and a test of whether arguments are accepted."""
    before = copy.deepcopy(own)
    tool = Tool(ToolSchema(slug="t", input_parameters=own), lambda params: None)
    session = Toolbox([tool], [stop, modifier]).session()
    shown = session.tools()[0].input_parameters
    assert own == tool.schema.input_parameters == before
    assert not dangling(shown)
    return shown, lambda arguments: session.execute_tool("t", arguments).error_kind == "denied"


@pytest.mark.parametrize("edit", EDITS)
@settings(max_examples=25)
@given(SCHEMAS, ARGUMENTS, st.data())
def test_on_random_schemas_what_is_shown_is_enforced(edit, own, calls, data):
    name = data.draw(st.sampled_from(parameter_names(own)))
    try:
        shown, accepts = edited(own, EDITS[edit](name))
    except ConfigurationError as error:
        assert "no value satisfies" in str(error)
        return
    for arguments in calls:
        was, now = valid(own, arguments), valid(shown, arguments)
        # Text, null and whole floats may be repaired, and then pass although they are invalid.
        if now or not any(mark in repr(list(arguments.values())) for mark in ("'", "None", ".")):
            assert accepts(arguments) == now
        if edit in ("describe", "simplify"):
            assert now == was
        elif edit in ("constrain", "require"):
            assert now <= was
        if edit in ("constrain", *WITHDRAW_THE_NAME):
            forged = {key: value for key, value in arguments.items() if key != name.split(".")[0]}
            set_argument(forged, name, "x")
            assert not accepts(forged)


@given(SCHEMAS, ARGUMENTS, st.data())
def test_a_bound_only_narrows_and_no_other_type_slips_past(own, calls, data):
    name = data.draw(st.sampled_from(parameter_names(own)))
    try:
        shown, _ = edited(own, built_in.constrain({name: {"maximum": 1}}))
    except ConfigurationError as error:
        assert "no value satisfies" in str(error)
    else:
        for arguments in calls:
            assert valid(shown, arguments) <= valid(own, arguments)
            arguments.pop(name.split(".")[0], None)
            for value in (2, None, "x"):
                set_argument(arguments, name, value)
                assert not valid(shown, arguments)


@given(SCHEMAS, ARGUMENTS, st.data())
def test_a_constant_default_is_shown_and_refuses_no_call(own, calls, data):
    name = data.draw(st.sampled_from(parameter_names(own)))
    value = data.draw(st.sampled_from([1, "x"]))
    try:
        shown, accepts = edited(own, built_in.defaults({name: value}))
    except ConfigurationError as error:
        assert "not a value that the parameter takes" in str(error)
        return
    assert f"'default': {value!r}" in repr(shown)
    for arguments in calls:
        assert valid(own, arguments) <= valid(shown, arguments) <= accepts(arguments)


def plausible(schema):
    """A guess at the least that a call needs, so that a refusal is not for a missing argument."""
    arguments = {}
    for name in schema.get("required", ()):
        node = schema.get("properties", {}).get(name, {})
        arguments[name] = node.get("enum", [BY_TYPE.get(str(node.get("type")), {})])[0]
    return copy.deepcopy(arguments)


@pytest.mark.filterwarnings("ignore::toolmod.InvalidSchemaWarning")
@pytest.mark.parametrize("edit", EDITS)
def test_on_the_catalog_what_is_shown_is_enforced(edit, catalog):
    verdicts = []
    for tool in {repr(tool["inputSchema"]): tool for tool in catalog}.values():
        own = tool["inputSchema"]
        for name in parameter_names(own)[-1:]:
            shown, accepts = edited(own, EDITS[edit](name))
            try:
                judge = validator_for(shown, offline=True, validate_formats=False)
            except ValueError:
                with pytest.raises(ValueError):
                    validator_for(own, offline=True)
                continue
            honest, forged = plausible(shown), plausible(shown)
            forged.pop(name.split(".")[0], None)
            set_argument(forged, name, [[{}]], own)
            verdicts.append(accepts(honest))
            assert verdicts[-1] == judge.is_valid(honest), tool["name"]
            allowed = judge.is_valid(forged) and edit not in ("constrain", *WITHDRAW_THE_NAME)
            assert accepts(forged) == allowed, tool["name"]
    assert sum(verdicts) > len(verdicts) / 2


def test_simplified_real_schemas_judge_values_alike(catalog):
    for tool in catalog:
        own = tool["inputSchema"]
        try:
            before = validator_for(own, offline=True, validate_formats=False)
        except ValueError:
            continue
        after = validator_for(simplify_schema(own), offline=True, validate_formats=False)
        for value in (None, "x", 1, [{}], {}):
            arguments = dict.fromkeys(own.get("properties", ()), value)
            faults = [
                {tuple(error.instance_path[:1]) for error in judge.iter_errors(arguments)}
                for judge in (before, after)
            ]
            assert faults[0] == faults[1], tool["name"]
