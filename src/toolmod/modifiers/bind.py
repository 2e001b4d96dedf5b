"""`bind`: hide parameters from the model, and fill them."""

from collections.abc import Mapping
from typing import Any

from toolmod import (
    Modifier,
    ToolExecuteParams,
    ToolSchema,
    before_execute,
    resolve_setting,
    schema_modifier,
)
from toolmod.modifiers._settings import Names, mapping_of
from toolmod.schemas import remove_parameter, set_argument


def bind(arguments: Mapping[str, Any], *, tools: Names = (), toolkits: Names = ()) -> Modifier:
    """Take each parameter out of the schema, and give the tool this value for it.

    A value may be, or hold, a `from_extension`. A model that sends the parameter is refused as
    for any unknown key. A parameter that no tool in scope has is a `ConfigurationError`.
    """
    modifier = Modifier()
    for name, value in mapping_of(arguments, "bind's `arguments`").items():
        modifier = modifier.and_then(
            _bind_one(name, value).within(tools, toolkits, parameter=name, must_match=True)
        )
    return modifier


def _bind_one(name: str, value: Any) -> Modifier:
    @schema_modifier(name="bind")
    def hide(tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
        schema.input_parameters = remove_parameter(schema.input_parameters, name)
        return schema

    @before_execute(name="bind")
    def fill(
        tool: str, toolkit: str, params: ToolExecuteParams, schema: ToolSchema | None
    ) -> ToolExecuteParams:
        own = schema.input_parameters if schema else None
        set_argument(params.arguments, name, resolve_setting(value, params.extensions), own)
        return params

    return hide.and_then(fill)
