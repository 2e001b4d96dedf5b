"""`deny`: block tools by name."""

from toolmod import Modifier
from toolmod.modifiers._blocking import blocker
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
