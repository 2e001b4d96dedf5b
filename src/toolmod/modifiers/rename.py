"""`rename`: show tools and parameters under other names."""

import re
from collections.abc import Mapping

from toolmod import ConfigurationError, Modifier, Scope, ToolSchema, schema_modifier
from toolmod.modifiers._settings import Names, mapping_of

_ILLEGAL_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")


def rename(
    tool: str | Mapping[str, str] | None = None,
    parameters: Mapping[str, str] | None = None,
    prefix: bool | str = False,
    *,
    tools: Names = (),
    toolkits: Names = (),
) -> Modifier:
    """Change the names that the model sees. Tools, scopes and other modifiers keep their own.

    `tool` is the name for the one tool in scope, or maps slugs to names. `parameters` maps own
    names to shown ones. `prefix` is text to put before the name as shown so far; `True` puts
    `toolkit_` there, unless the name already starts so.
    """
    if not isinstance(prefix, (bool, str)):
        raise ConfigurationError("rename's `prefix` must be true, false or text.")
    if tool is None and parameters is None and not prefix:
        raise ConfigurationError("rename needs `tool`, `parameters` or `prefix`.")
    modifier = Modifier()
    if isinstance(tool, Mapping):
        for slug, name in mapping_of(tool, "rename's `tool`").items():
            modifier = modifier.and_then(_show_as(name).within(slug))
    elif tool is not None:
        modifier = _show_as(tool)
    if prefix:
        modifier = modifier.and_then(_prefix(prefix))
    aliases = {} if parameters is None else mapping_of(parameters, "rename's `parameters`")
    scope = Scope(tools, toolkits)
    modifier = modifier.within(scope.tools, scope.toolkits)
    for own, shown in aliases.items():
        alias = _alias(own, shown).within(scope.tools, scope.toolkits, parameter=own)
        modifier = modifier.and_then(alias)
    return modifier


def _show_as(name: str) -> Modifier:
    _check(name, "tool")

    @schema_modifier(name="rename")
    def show_as(tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
        schema.shown_as = name
        return schema

    return show_as


def _prefix(prefix: bool | str) -> Modifier:
    @schema_modifier(name="rename")
    def add_prefix(tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
        start = prefix if isinstance(prefix, str) else _ILLEGAL_IN_NAMES.sub("_", toolkit) + "_"
        if isinstance(prefix, str) or not schema.name.casefold().startswith(start.casefold()):
            schema.shown_as = start + schema.name
        return schema

    return add_prefix


def _alias(own: str, shown: str) -> Modifier:
    _check(shown, "parameters")

    @schema_modifier(name="rename")
    def alias(tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
        schema.aliases[own] = shown
        return schema

    return alias


def _check(name: object, setting: str) -> None:
    if not isinstance(name, str) or not name.strip():
        raise ConfigurationError(f"Each new name in rename's `{setting}` must be text, not blank.")
