import pytest

from tests.support.tools import Recorder, session_of
from toolmod import ToolDenied, ToolExecuteParams, apply_before_execute_modifiers, schema_modifier
from toolmod.modifiers import read_only

TOOLS = [
    Recorder("reads", annotations={"readOnlyHint": True}),
    Recorder("writes", annotations={"readOnlyHint": "false"}),
    Recorder("silent"),
]


@schema_modifier(tools="silent")
def vouch(tool, toolkit, schema):
    schema.annotations["readOnlyHint"] = True
    return schema


@pytest.mark.parametrize(
    ("modifiers", "left"),
    [
        ([read_only()], ["reads"]),
        ([read_only(also="wri*")], ["reads", "writes"]),
        ([vouch, read_only()], ["reads", "silent"]),
    ],
)
def test_a_tool_that_does_not_say_that_it_only_reads_is_blocked(modifiers, left):
    session = session_of(TOOLS, *modifiers)
    assert [schema.name for schema in session.tools()] == left
    assert [n for n in ("reads", "writes", "silent") if session.execute_tool(n).successful] == left


def test_the_before_phase_alone_blocks_a_writer():
    def apply(recorder):
        schema, params = recorder.tool.schema, ToolExecuteParams()
        return apply_before_execute_modifiers(
            [read_only()], schema.slug, "k", params, schema=schema
        )

    assert apply(TOOLS[0]) == ToolExecuteParams()
    with pytest.raises(ToolDenied):
        apply(TOOLS[2])
