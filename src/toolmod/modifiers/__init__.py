"""The built-in modifiers. Each takes `tools=` and `toolkits=` as its scope."""

from toolmod.modifiers.approve import approve
from toolmod.modifiers.bind import bind
from toolmod.modifiers.cache import cache
from toolmod.modifiers.deny import deny
from toolmod.modifiers.rate_limit import rate_limit
from toolmod.modifiers.redact import redact
from toolmod.modifiers.rename import rename

__all__ = ["approve", "bind", "cache", "deny", "rate_limit", "redact", "rename"]
