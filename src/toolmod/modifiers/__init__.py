"""The built-in modifiers. Each takes `tools=` and `toolkits=` as its scope."""

from toolmod.modifiers.bind import bind
from toolmod.modifiers.deny import deny
from toolmod.modifiers.redact import redact

__all__ = ["bind", "deny", "redact"]
