"""One call, on its way to a tool."""

from dataclasses import dataclass, field
from typing import Any

from toolmod.core.extensions import ToolCallExtensions
from toolmod.core.json_values import copy_json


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
