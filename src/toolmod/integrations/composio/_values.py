"""One of Composio's modifiers as a step of each kind: values go out in its shapes, and back."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from composio.client.types import Tool as TheirTool
from composio.client.types import ToolkitMinimal

from toolmod.core.json_values import copy_json, dump_json, to_json
from toolmod.core.params import ToolExecuteParams
from toolmod.core.response import ToolExecutionResponse
from toolmod.core.scope import META_TOOLKIT
from toolmod.core.tool_schema import ToolSchema
from toolmod.integrations.composio._meta import META_TOOLS, TOOLKIT, MetaTool
from toolmod.integrations.composio._tools import (
    EXECUTION_KEYS,
    ImportedSchema,
    Keys,
    error_in,
    keys_for,
)

Theirs: TypeAlias = Callable[..., Any]
_ENVELOPE = ("data", "error", "successful")


def on_schema(theirs: Theirs, tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
    slug, kit = _their_names(tool, toolkit)
    original = schema.original if isinstance(schema, ImportedSchema) else _stand_in(schema, kit)
    title = schema.title or slug
    shown = {"description": schema.description, "input_parameters": schema.input_parameters}
    given = original.model_copy(update={"slug": slug, "name": title, **shown}).model_copy(deep=True)
    result = _checked(theirs(slug, kit, given), TheirTool)
    if result.slug != slug:
        raise ValueError("a slug can't change; to show another name, use `rename`")
    return replace(
        schema,
        title=schema.title if result.name == title else result.name,
        description=result.description,
        input_parameters=result.input_parameters,
    )


def before(
    theirs: Theirs, tool: str, toolkit: str, params: ToolExecuteParams, schema: ToolSchema | None
) -> ToolExecuteParams:
    meta, earlier = _meta(tool, toolkit), keys_for(schema, params.extensions)
    arguments = meta.arguments.to_theirs(params.arguments) if meta else params.arguments
    given = {"arguments": arguments, **copy_json(earlier)}
    keys = dict(_checked(theirs(*_their_names(tool, toolkit), given), dict))
    if "arguments" not in keys:
        raise TypeError('it must return its params, with their "arguments"')
    arguments = to_json(keys.pop("arguments"))
    params.arguments = meta.arguments.to_ours(arguments) if meta else arguments
    changed = {key: value for key, value in keys.items() if value != earlier.get(key)}
    if not (meta or isinstance(schema, ImportedSchema)) and (lost := EXECUTION_KEYS & {*changed}):
        raise ValueError(
            f"it set {min(lost)!r}, which only a tool from Composio can use; "
            "narrow its scope, or use `import_modifiers(...).within(toolkits=...)`"
        )
    if keys != earlier:
        params.extensions.insert(Keys(keys))
    return params


def after(
    theirs: Theirs, tool: str, toolkit: str, response: ToolExecutionResponse
) -> ToolExecutionResponse:
    # In the SDK, other failures raise past these modifiers, which so count on a tool's answer.
    if response.error_kind not in (None, "tool"):
        return response
    meta, data = _meta(tool, toolkit), response.data
    is_wrapped = data is not None and not isinstance(data, dict)
    data = {"result": data} if is_wrapped else data or {}
    data = meta.data.to_theirs(data) if meta else data
    given = {"data": copy_json(data), "error": response.error, "successful": response.successful}
    result = to_json(_checked(theirs(*_their_names(tool, toolkit), given), dict))
    added = {key: value for key, value in result.items() if key not in _ENVELOPE}
    if error_in(result) is None and result.get("error") not in (None, response.error):
        added["error"] = result["error"]  # the SDK would show it to the model, beside the data
    response.error, left = error_in(result), result.get("data", {})
    if added:
        left = (left if isinstance(left, dict) else {"result": left}) | added
    if dump_json(left) != dump_json(data):  # `==` would miss a change from 1 to True
        if is_wrapped and isinstance(left, dict) and list(left) == ["result"]:
            left = left["result"]
        response.data = meta.data.to_ours(left) if meta else left
    return response


def before_meta(
    theirs: Theirs, tool: str, toolkit: str, session_id: str, params: dict[str, Any]
) -> Any:
    slug, arguments, _ = META_TOOLS[tool]
    result = _checked(theirs(slug, TOOLKIT, session_id, arguments.to_theirs(params)), dict)
    return arguments.to_ours(to_json(result))


def after_meta(
    theirs: Theirs, tool: str, toolkit: str, session_id: str, response: ToolExecutionResponse
) -> ToolExecutionResponse:
    def in_session(slug: str, kit: str, value: Any) -> Any:
        return theirs(slug, kit, session_id, value)

    return after(in_session, tool, toolkit, response)


def _meta(tool: str, toolkit: str) -> MetaTool | None:
    return META_TOOLS[tool] if toolkit == META_TOOLKIT else None


def _their_names(tool: str, toolkit: str) -> tuple[str, str]:
    meta = _meta(tool, toolkit)
    return (meta.slug, TOOLKIT) if meta else (tool, toolkit)


def _stand_in(schema: ToolSchema, toolkit: str) -> TheirTool:
    """The rest of a definition, for a tool that is not Composio's."""
    return TheirTool.model_construct(
        toolkit=ToolkitMinimal(slug=toolkit, name=toolkit, logo=""),
        output_parameters=schema.output_parameters or {},
        tags=[hint for hint, holds in schema.annotations.items() if holds is True],
        scopes=[],
        version="latest",
        available_versions=[],
        no_auth=True,
        is_deprecated=False,
    )


def _checked(result: Any, kind: type) -> Any:
    if not isinstance(result, kind):
        found = "None (is a `return` missing?)" if result is None else type(result).__name__
        raise TypeError(f"it must return what it was given, changed or not, but returned {found}")
    return result
