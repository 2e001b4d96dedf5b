"""One call, on its way to a tool."""

import itertools
import os
from dataclasses import dataclass, field
from typing import Any

from toolmod.core.extensions import ToolCallExtensions
from toolmod.core.json_values import copy_json

# Every call makes params, and the constructors would take a tenth of its time.
_new = object.__new__
_call_numbers = map(hex, itertools.count(int.from_bytes(os.urandom(7))))


@dataclass(slots=True, kw_only=True)
class ToolExecuteParams:
    """The arguments of one call and what travels beside them. The call owns all of it.

    `headers` go to a remote tool over HTTP, and `metadata` is MCP's `_meta`.
    """

    arguments: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    metadata: dict[str, Any] = field(default_factory=dict)
    call_id: str | None = None
    session_id: str | None = None
    extensions: ToolCallExtensions = field(default_factory=ToolCallExtensions)

    def __post_init__(self) -> None:
        if not isinstance(self.extensions, ToolCallExtensions):
            self.extensions = ToolCallExtensions(self.extensions)

    def _copy(self, extensions: ToolCallExtensions) -> "ToolExecuteParams":
        twin = _new(ToolExecuteParams)
        twin.arguments, twin.headers = copy_json(self.arguments), dict(self.headers)
        twin.metadata = copy_json(self.metadata) if self.metadata else {}
        twin.call_id, twin.session_id, twin.extensions = self.call_id, self.session_id, extensions
        return twin


def new_call(session_id: str, context: ToolCallExtensions) -> ToolExecuteParams:
    """Params with a new id and a clone of `context`, and no arguments."""
    params = _new(ToolExecuteParams)
    params.arguments, params.headers, params.metadata = {}, {}, {}
    params.call_id, params.session_id = "call_" + next(_call_numbers), session_id
    clone = params.extensions = _new(ToolCallExtensions)
    clone._values = clone._shared = context._shared = context._values
    return params


def follow(params: ToolExecuteParams, earlier: ToolExecuteParams) -> ToolExecuteParams:
    """Params that a modifier built in place of `earlier`, still part of the same call."""
    if params is earlier:
        return params
    if params.extensions is not earlier.extensions:
        earlier.extensions._add(params.extensions)
    params = params._copy(earlier.extensions)
    params.call_id = params.call_id or earlier.call_id
    params.session_id = params.session_id or earlier.session_id
    return params
