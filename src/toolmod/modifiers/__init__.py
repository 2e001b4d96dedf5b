"""The built-in modifiers. Each takes `tools=` and `toolkits=` as its scope."""

from toolmod.modifiers.allow import allow
from toolmod.modifiers.approve import approve
from toolmod.modifiers.audit import audit
from toolmod.modifiers.bind import bind
from toolmod.modifiers.cache import cache
from toolmod.modifiers.deny import deny
from toolmod.modifiers.drop_fields import drop_fields
from toolmod.modifiers.headers import headers
from toolmod.modifiers.rate_limit import rate_limit
from toolmod.modifiers.read_only import read_only
from toolmod.modifiers.redact import redact
from toolmod.modifiers.rename import rename
from toolmod.modifiers.retry import retry
from toolmod.modifiers.select import select
from toolmod.modifiers.timeout import timeout
from toolmod.modifiers.trace import trace

__all__ = [
    "allow",
    "approve",
    "audit",
    "bind",
    "cache",
    "deny",
    "drop_fields",
    "headers",
    "rate_limit",
    "read_only",
    "redact",
    "rename",
    "retry",
    "select",
    "timeout",
    "trace",
]
