"""The built-in modifiers. Each takes `tools=` and `toolkits=` as its scope."""

from toolmod.modifiers.allow import allow
from toolmod.modifiers.approve import approve
from toolmod.modifiers.bind import bind
from toolmod.modifiers.cache import cache
from toolmod.modifiers.deny import deny
from toolmod.modifiers.headers import headers
from toolmod.modifiers.rate_limit import rate_limit
from toolmod.modifiers.read_only import read_only
from toolmod.modifiers.redact import redact
from toolmod.modifiers.rename import rename
from toolmod.modifiers.retry import retry
from toolmod.modifiers.timeout import timeout

__all__ = [
    "allow",
    "approve",
    "bind",
    "cache",
    "deny",
    "headers",
    "rate_limit",
    "read_only",
    "redact",
    "rename",
    "retry",
    "timeout",
]
