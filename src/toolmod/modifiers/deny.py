"""`deny`: block tools by name."""

from toolmod import (
    Modifier,
    ToolDenied,
    ToolExecuteParams,
    ToolSchema,
    before_execute,
    schema_modifier,
)
from toolmod.modifiers._settings import Names, names_of


def deny(names: Names, *, tools: Names = (), toolkits: Names = ()) -> Modifier:
    """Hide the tools in scope that `names` matches. A call to one fails as an unknown tool's does.

    A name that matches no tool is a `ConfigurationError`, so a typo can't leave a tool open.
    """
    denied = names_of(names, "deny's `names`")
    if not denied:  # as a scope, no names would mean every tool
        return Modifier()
    blocked = blocker("deny").within(denied, must_match=True)
    return blocked.within(tools, toolkits, must_match=True)


def blocker(name: str) -> Modifier:
    """Hides every tool, and refuses its calls for a host that runs only the before phase."""

    @schema_modifier(name=name)
    def hide(tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
        schema.hidden = True
        return schema

    @before_execute(name=name)
    def refuse(tool: str, toolkit: str, params: ToolExecuteParams) -> ToolExecuteParams:
        raise ToolDenied(f"The tool {tool!r} is not available.")

    return hide.and_then(refuse)
