"""One call, on its way to a tool."""

import itertools
import os
from dataclasses import dataclass, field
from typing import Any

from toolmod.core.extensions import ToolCallExtensions
from toolmod.core.json_values import copy_json

_call_ids = map("call_{:x}".format, itertools.count(int.from_bytes(os.urandom(7))))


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
        return ToolExecuteParams(
            arguments=copy_json(self.arguments),
            headers=dict(self.headers),
            metadata=copy_json(self.metadata) if self.metadata else {},
            call_id=self.call_id,
            session_id=self.session_id,
            extensions=extensions,
        )


def new_call(session_id: str, context: ToolCallExtensions) -> ToolExecuteParams:
    """Params with a new id and a clone of `context`, and no arguments.

    Every call makes these, and the constructors would take a tenth of its time.
    """
    params = object.__new__(ToolExecuteParams)
    params.arguments, params.headers, params.metadata = {}, {}, {}
    params.call_id, params.session_id = next(_call_ids), session_id
    clone = params.extensions = object.__new__(ToolCallExtensions)
    clone._values = clone._shared = context._shared = context._values
    return params
