"""`describe`: change the words that explain a tool to the model."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from toolmod import ConfigurationError, Modifier, Scope, ToolSchema, schema_modifier
from toolmod.modifiers._parameters import parameter_edit
from toolmod.modifiers._settings import Names, mapping_of
from toolmod.schemas import edit_parameter


def describe(
    text: str | None = None,
    append: str | None = None,
    parameters: Mapping[str, str] | None = None,
    examples: Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]] | None = None,
    *,
    tools: Names = (),
    toolkits: Names = (),
) -> Modifier:
    """Replace a tool's description with `text`, and add the paragraph `append` to it.

    `parameters` maps names to their descriptions. `examples` is a list of whole sets of arguments,
    or maps names to lists of values.
    """
    if all(setting is None for setting in (text, append, parameters, examples)):
        raise ConfigurationError("describe needs `text`, `append`, `parameters` or `examples`.")
    texts = {} if parameters is None else mapping_of(parameters, "describe's `parameters`")
    given = [setting for setting in (text, append) if setting is not None]
    if not all(isinstance(words, str) for words in (*given, *texts.values())):
        raise ConfigurationError("describe's `text`, `append` and `parameters` take text.")
    calls, values = _split(examples)
    scope = Scope(tools, toolkits)

    @schema_modifier(name="describe", tools=scope.tools, toolkits=scope.toolkits)
    def reword(tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
        if text is not None:
            schema.description = text
        if append:
            schema.description = f"{schema.description.rstrip()}\n\n{append}".lstrip()
        if calls:
            schema.input_parameters["examples"] = calls
        return schema

    modifier = reword if given or calls else Modifier()
    for keyword, settings in (("description", texts), ("examples", values)):
        for name, value in settings.items():
            modifier = modifier.and_then(_annotate(name, {keyword: value}, scope))
    return modifier


def _annotate(name: str, keywords: dict[str, Any], scope: Scope) -> Modifier:
    def edit(schema: dict[str, Any], name: str) -> dict[str, Any]:
        return edit_parameter(schema, name, lambda node: node.update(keywords))

    return parameter_edit("describe", name, edit, scope)


def _split(examples: object) -> tuple[list[Any], dict[str, Any]]:
    """A copy of the examples: those of whole calls, and those of single parameters."""
    try:
        copy = json.loads(json.dumps([] if examples is None else examples, allow_nan=False))
    except (TypeError, ValueError):
        copy = None
    if isinstance(copy, list) and all(isinstance(call, dict) for call in copy):
        return copy, {}
    if isinstance(copy, dict) and all(isinstance(values, list) for values in copy.values()):
        return [], copy
    raise ConfigurationError(
        "describe's `examples` must be plain JSON: a list of sets of arguments, "
        "or a mapping from parameters to lists of values."
    )
